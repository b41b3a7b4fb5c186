/* The I/O calls that a trace names. Variants such as open64 and __read_chk share a row. */
#pragma once

#include <stdint.h>

#include "base/util.h"

/**
 * What a call means to the writer, and what its struct io_record holds besides the descriptor, the
 * path and the result. Every call is a region, which names its path or else its descriptor's file.
 */
enum io_effect {
	EFFECT_NONE,
	EFFECT_READ,   /**< value at the begin: the bytes asked for. offset. */
	EFFECT_WRITE,  /**< The same. */
	EFFECT_EITHER, /**< A read or a write, as the descriptor allows. */
	EFFECT_FLUSH,
	/** As a read. flags: the descriptor written to. In place of a path: the offset in that. */
	EFFECT_COPY,
	EFFECT_SEEK,	  /**< offset and flags: lseek's arguments. */
	EFFECT_DUPLICATE, /**< flags: O_CLOEXEC or 0. */
	EFFECT_CONTROL,	  /**< flags and offset: fcntl's command and argument. */
	EFFECT_CLOSE,
	EFFECT_CLOSE_RANGE, /**< offset: the last descriptor. flags: those of close_range. */
	EFFECT_DELETE,
	EFFECT_RENAME, /**< The end has the new path, and its folder. */
	EFFECT_CHANGE_FOLDER,
};

/** In place of an offset: this write appends, whatever its descriptor's flags. */
#define OFFSET_AT_END INT64_MIN

/* X(name, effect) */
// clang-format off
#define IO_CALLS(X)                                                                                \
	X(open, NONE) X(openat, NONE) X(creat, NONE) X(open_by_handle_at, NONE) X(mkstemp, NONE)   \
	X(tmpfile, NONE) X(fopen, NONE) X(freopen, NONE) X(popen, NONE) X(shm_open, NONE)          \
	X(memfd_create, NONE) X(pipe, NONE) X(socket, NONE) X(socketpair, NONE) X(accept, NONE)    \
	X(connect, NONE) X(eventfd, NONE) X(timerfd_create, NONE) X(signalfd, NONE)                \
	X(inotify_init, NONE) X(posix_openpt, NONE)                                                \
                                                                                                   \
	X(read, READ) X(pread, READ) X(readv, READ) X(preadv, READ) X(recv, READ)                  \
	X(recvfrom, READ) X(recvmsg, READ) X(recvmmsg, READ)                                       \
	X(write, WRITE) X(pwrite, WRITE) X(writev, WRITE) X(pwritev, WRITE) X(send, WRITE)         \
	X(sendto, WRITE) X(sendmsg, WRITE) X(sendmmsg, WRITE) X(vmsplice, EITHER)                  \
	X(sendfile, COPY) X(splice, COPY) X(tee, COPY) X(copy_file_range, COPY)                    \
	X(aio_read, NONE) X(aio_write, NONE) X(aio_fsync, NONE) X(lio_listio, NONE)                \
	X(aio_suspend, NONE)                                                                       \
                                                                                                   \
	X(lseek, SEEK) X(fsync, FLUSH) X(fdatasync, FLUSH) X(sync_file_range, FLUSH)               \
	X(syncfs, FLUSH) X(sync, NONE) X(msync, NONE) X(mmap, NONE) X(fallocate, NONE)             \
	X(posix_fallocate, NONE) X(posix_fadvise, NONE) X(readahead, NONE) X(truncate, NONE)       \
	X(ftruncate, NONE) X(flock, NONE) X(lockf, NONE)                                           \
	X(dup, DUPLICATE) X(dup2, DUPLICATE) X(dup3, DUPLICATE) X(fcntl, CONTROL)                  \
	X(close, CLOSE) X(closedir, CLOSE) X(close_range, CLOSE_RANGE) X(closefrom, CLOSE_RANGE)   \
                                                                                                   \
	X(unlink, DELETE) X(unlinkat, DELETE) X(remove, DELETE) X(rmdir, DELETE)                   \
	X(rename, RENAME) X(renameat, RENAME) X(chdir, CHANGE_FOLDER) X(fchdir, CHANGE_FOLDER)     \
	X(stat, NONE) X(lstat, NONE) X(fstat, NONE) X(fstatat, NONE) X(statx, NONE)                \
	X(statfs, NONE) X(fstatfs, NONE) X(statvfs, NONE) X(fstatvfs, NONE) X(access, NONE)        \
	X(faccessat, NONE) X(readlink, NONE) X(readlinkat, NONE) X(realpath, NONE)                 \
	X(opendir, NONE) X(readdir, NONE) X(scandir, NONE) X(getdents, NONE) X(mkdir, NONE)        \
	X(mkdirat, NONE) X(mkdtemp, NONE) X(link, NONE) X(symlink, NONE) X(mkfifo, NONE)           \
	X(chmod, NONE) X(chown, NONE) X(utimensat, NONE) X(getxattr, NONE) X(setxattr, NONE)       \
	X(listxattr, NONE) X(removexattr, NONE) X(mknod, NONE) X(nftw, NONE) X(glob, NONE)         \
	X(fts_read, NONE)
// clang-format on

#define IO_CALL_ENUMERATOR(name, effect) CALL_##name,
enum io_call {
	IO_CALLS(IO_CALL_ENUMERATOR) IO_CALL_COUNT
};

static inline enum io_effect io_effect_of(enum io_call call)
{
#define IO_CALL_EFFECT(name, effect) EFFECT_##effect,
	static const uint8_t effects[] = { IO_CALLS(IO_CALL_EFFECT) };
	return effects[call];
}

/** The writer must see each call that changes a descriptor table or a folder, and each copy. */
static inline bool effect_can_be_folded(enum io_effect effect)
{
	return effect == EFFECT_NONE || effect == EFFECT_READ || effect == EFFECT_WRITE ||
	       effect == EFFECT_FLUSH || effect == EFFECT_SEEK;
}
