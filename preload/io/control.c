/* Wrappers of the calls on an open file that move no bytes. */
#include <dirent.h>

#include "preload/interpose/versions.h"
#include "preload/io/call.h"

WITH_64(WRAP_ON_FD, off_t, lseek, 3, lseek, .fd = (int)a, .offset = b, .flags = (int)c)
WRAP_ON_FD(off_t, __lseek, 3, lseek, .fd = (int)a, .offset = b, .flags = (int)c)

#define WRAP_PLAIN(type, symbol, arity, name)                                                      \
	WRAP_ON_FD(type, symbol, arity, name, .fd = (int)a, .offset = NO_OFFSET)

WRAP_PLAIN(int, fsync, 1, fsync)
WRAP_PLAIN(int, fdatasync, 1, fdatasync)
WRAP_PLAIN(int, syncfs, 1, syncfs)
WRAP_PLAIN(int, sync_file_range, 4, sync_file_range)
WITH_64(WRAP_PLAIN, int, fallocate, 4, fallocate)
WITH_64(WRAP_PLAIN, int, ftruncate, 2, ftruncate)
WITH_64(WRAP_PLAIN, int, lockf, 3, lockf)
WRAP_PLAIN(int, flock, 2, flock)
WRAP_PLAIN(ssize_t, readahead, 3, readahead)
WRAP_PLAIN(int, connect, 3, connect)
WRAP_PLAIN(int, __connect, 3, connect)
WRAP_ON_FD(int, msync, 3, msync, .fd = NO_FD)
WRAP_IO(long, sync, 0, call_begin(&call), call_end(&call, 0), sync, .fd = NO_FD)

#define WRAP_RETURNING_ERROR(type, symbol, arity, name)                                            \
	WRAP_IO(type, symbol, arity, call_begin(&call), call_end_with(&call, -result), name,       \
		.fd = (int)a)

WITH_64(WRAP_RETURNING_ERROR, int, posix_fallocate, 3, posix_fallocate)
WITH_64(WRAP_RETURNING_ERROR, int, posix_fadvise, 4, posix_fadvise)

static void end_duplication(const struct call *call, int fd, bool duplicates)
{
	call_end(call, fd);
	if (duplicates && fd >= 0)
		descriptor_duplicated(call->fd, fd);
}

#define WRAP_DUP(symbol, arity, name, open_flags)                                                  \
	WRAP_IO(int, symbol, arity, call_begin(&call), end_duplication(&call, result, true), name, \
		.fd = (int)a, .flags = (int)(open_flags))

WRAP_DUP(dup, 1, dup, 0)
WRAP_DUP(dup2, 2, dup2, 0)
WRAP_DUP(__dup2, 2, dup2, 0)
WRAP_DUP(dup3, 3, dup3, c)

/* Only -1 is a failure: F_GETOWN gives a process group as a negative number. */
#define WRAP_FCNTL(symbol)                                                                         \
	WRAP_IO(int, symbol, 3, call_begin(&call),                                                 \
		end_duplication(&call, result < -1 ? 0 : result,                                   \
				call.flags == F_DUPFD || call.flags == F_DUPFD_CLOEXEC),           \
		fcntl, .fd = (int)a, .flags = (int)b, .offset = (int)c)

WRAP_FCNTL(fcntl)
WRAP_FCNTL(fcntl64)
WRAP_FCNTL(__fcntl)

#define WRAP_CLOSE(symbol, name, descriptor)                                                       \
	WRAP_IO(int, symbol, 1, call_begin_closing(&call), call_end(&call, result), name,          \
		.fd = (descriptor))

WRAP_CLOSE(close, close, (int)a)
WRAP_CLOSE(__close, close, (int)a)
WRAP_CLOSE(mq_close, close, (int)a)
WRAP_CLOSE(closedir, closedir, a ? dirfd((DIR *)a) : NO_FD)

static void begin_closing_range(struct call *call)
{
	call_begin(call);
	descriptors_invalidate();
}

WRAP_IO(int, close_range, 3, begin_closing_range(&call), call_end(&call, result), close_range,
	.fd = (int)a, .offset = (unsigned)b, .flags = (int)c)
WRAP_IO(long, closefrom, 1, begin_closing_range(&call), call_end(&call, 0), closefrom,
	.fd = (int)a > 0 ? (int)a : 0, .offset = INT_MAX)

/* It replaces the standard descriptors and closes its own, all inside libc. */
DEFINE_WRAPPER(int, login_tty, (int fd))
{
	int result = WRAPPED(login_tty)(fd);
	if (recording(DOMAIN_IO))
		descriptors_invalidate();
	return result;
}

/* Allocators map memory before anything else works, so that must not start the library. */
#define WRAP_MMAP(symbol)                                                                          \
	DEFINE_WRAPPER(void *, symbol, (PARAMS_3, int flags, int fd, off_t offset))                \
	{                                                                                          \
		if (flags & MAP_ANONYMOUS || !recording(DOMAIN_IO))                                \
			return WRAPPED(symbol)(ARGS_3, flags, fd, offset);                         \
		return RECORDED(WRAPPED(symbol)(ARGS_3, flags, fd, offset), call_begin(&call),     \
				call_end(&call, result == MAP_FAILED ? -1 : 0), mmap, .fd = fd);   \
	}

WRAP_MMAP(mmap)
WRAP_MMAP(mmap64)

ONLY_IN_VERSION(close_range, "GLIBC_2.34");
ONLY_IN_VERSION(closefrom, "GLIBC_2.34");
MOVED_TO_LIBC(login_tty, "2.2.5");
MOVED_TO_LIBC(mq_close, "2.3.4");
