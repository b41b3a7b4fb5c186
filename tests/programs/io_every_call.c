/* Calls every I/O wrapper by name, and prints what the trace must say of each call. */
// build: -Wl,--no-as-needed -lrt -lutil
#include "check.h"

#include <aio.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define SUCCESS 1000000 /* Any descriptor or count. */
#define POINTER 1000001
#define ANYTHING 1000002 /* The file system or the kernel decides. */
#define BAD ((void *)8)
/* What programs for glibc before 2.33 pass to the functions behind stat. */
#ifdef __x86_64__
#define STAT_VERSION 1
#else
#define STAT_VERSION 0
#endif
#define HERE AT_FDCWD

typedef long function();

static char report[1 << 16], symbol[64], bytes[4096] __attribute__((aligned(16)));
static size_t report_size;
static long last;
static int variant, data, folder;
static struct iovec parts[] = { { bytes, 1 }, { bytes, 3 } };

static function *next_variant(const char **symbols)
{
	int length;
	function *found = NULL;
	/* The test knows which of them a libc may lack. */
	for (; !found && sscanf(*symbols, "%63s%n", symbol, &length) == 1; *symbols += length)
		found = (function *)dlsym(RTLD_DEFAULT, symbol);
	return found;
}

static void note(int line, const char *claim, int expected)
{
	int result = (int)last, error = expected != POINTER && result == -1 ? errno : 0;
	bool right = expected == POINTER   ? last != 0
		     : expected == SUCCESS ? result >= 0
		     : expected < 0	   ? error == -expected
					   : expected == ANYTHING || result == expected;
	if (!right) {
		fprintf(stderr, "line %d: %s gives %d, errno %d\n", line, symbol, result, error);
		exit(1);
	}
	report_size += (size_t)snprintf(report + report_size, sizeof(report) - report_size,
					"%d %s %d %d %s\n", line, symbol, variant, error, claim);
}

/*
 * Calls each of the symbols. A negative result to expect is an errno. The claim is the region's
 * name, then any of path=FILE, new_path=FILE and MODE:FILE:MOVED/REQUESTED@OFFSET, where an offset
 * of N+ grows with each variant.
 */
#define TRY(symbols, claim, expected, ...)                                                         \
	do {                                                                                       \
		const char *rest = symbols;                                                        \
		function *call;                                                                    \
		for (variant = 0; (call = next_variant(&rest)); variant++) {                       \
			last = call(__VA_ARGS__);                                                  \
			note(__LINE__, claim, expected);                                           \
		}                                                                                  \
	} while (0)

static char *fresh(const char *pattern)
{
	return memcpy(bytes, pattern, strlen(pattern) + 1);
}

static void opening(void)
{
	TRY("creat creat64", "creat path=a", SUCCESS, "a", 0600);
	TRY("open open64 __open __open64 __open_2 __open64_2", "open path=a", SUCCESS, "a", O_RDWR);
	data = (int)last;
	TRY("mkdir", "mkdir path=d", 0, "d", 0700);
	folder = open("d", O_RDONLY);
	TRY("openat openat64", "openat path=d/b", SUCCESS, folder, "b", O_CREAT, 0600);
	TRY("__openat_2 __openat64_2", "openat path=a", SUCCESS, folder, "../a", 0);
	TRY("open", "open path=absent", -ENOENT, "absent", 0);
	TRY("mkstemp mkstemp64 mkstemps mkstemps64", "mkstemp path=tXXXXXX", SUCCESS,
	    fresh("tXXXXXX"), 0);
	TRY("mkostemp mkostemp64 mkostemps mkostemps64", "mkstemp path=tXXXXXX", SUCCESS,
	    fresh("tXXXXXX"), 0, 0);
	TRY("mkdtemp", "mkdtemp path=tXXXXXX", POINTER, fresh("tXXXXXX"));
	TRY("tmpfile tmpfile64", "tmpfile", POINTER);
	TRY("fopen fopen64 _IO_fopen", "fopen path=a", POINTER, "a", "a");
	TRY("freopen freopen64", "freopen path=d/b", POINTER, "d/b", "a", last);
	TRY("fclose _IO_fclose", "close", 0, fopen("a", "r"));
	TRY("popen _IO_popen", "popen", POINTER, "true", "r");
	TRY("pclose", "close", 0, last);
	TRY("open_by_handle_at", "open_by_handle_at", ANYTHING, -1, BAD, 0);
	TRY("shm_open", "shm_open", -EINVAL, "/no/such", 0, 0);
	TRY("memfd_create", "memfd_create", SUCCESS, "m", 0);
	TRY("posix_openpt", "posix_openpt", ANYTHING, O_RDWR | O_NOCTTY);
	TRY("timerfd_create", "timerfd_create", SUCCESS, CLOCK_MONOTONIC, 0);
	TRY("signalfd", "signalfd", SUCCESS, -1, &(sigset_t){ 0 }, 0);
	TRY("inotify_init inotify_init1", "inotify_init", ANYTHING, 0);
	TRY("eventfd", "eventfd", SUCCESS, 0, 0);
	int counter = (int)last;
	TRY("eventfd_write", "write write:anon_inode:8/8", 0, counter, 1L);
	TRY("eventfd_read", "read read:anon_inode:8/8", 0, counter, bytes);
}

static void transfers(void)
{
	TRY("write __write", "write write:a:50/50@0+", 50, data, bytes, 50L);
	TRY("writev", "writev write:a:4/4@100", 4, data, parts, 2);
	TRY("pwrite pwrite64 __pwrite64", "pwrite write:a:5/5@7", 5, data, bytes, 5L, 7L);
	TRY("pwritev pwritev64 pwritev2 pwritev64v2", "pwritev write:a:4/4@9", 4, data, parts, 2,
	    9L, 0);
	TRY("pwritev2", "pwritev write:a:4/4@104", 4, data, parts, 2, -1L, 0);
	TRY("pwritev2 pwritev64v2", "pwritev write:a:4/4", 4, data, parts, 2, 0L, RWF_APPEND);
	TRY("lseek lseek64 __lseek", "lseek", 10, data, 10L, SEEK_SET);
	TRY("read __read __read_chk", "read read:a:6/6@10+", 6, data, bytes, 6L, 6L);
	TRY("readv", "readv read:a:4/4@28", 4, data, parts, 2);
	TRY("pread pread64 __pread64 __pread_chk __pread64_chk", "pread read:a:16/99@100", 16, data,
	    bytes, 99L, 100L, 99L);
	TRY("preadv preadv64 preadv2 preadv64v2", "preadv read:a:4/4@3", 4, data, parts, 2, 3L, 0);
	TRY("fsync", "fsync flush:a:0/0", 0, data);
	TRY("fdatasync", "fdatasync flush:a:0/0", 0, data);
	TRY("sync_file_range", "sync_file_range flush:a:0/0", ANYTHING, data, 0L, 0L, 0);
	/* A real one would wait for all that other programs have written. */
	TRY("syncfs", "syncfs", -EBADF, -1);

	int out = open("c", O_WRONLY | O_CREAT, 0600), ends[2] = { 0 }, more[2] = { 0 };
	TRY("sendfile sendfile64", "sendfile read:a:5/5@32+ write:c:5/5@0+", 5, out, data, NULL,
	    5L);
	TRY("copy_file_range", "copy_file_range read:a:7/7@1 write:c:7/7@20", 7, data,
	    &(off_t){ 1 }, out, &(off_t){ 20 }, 7L, 0);
	TRY("pipe __pipe", "pipe", 0, ends);
	TRY("pipe2", "pipe", 0, more, O_CLOEXEC);
	TRY("splice", "splice read:a:8/8@42 write:pipe:8/8", 8, data, NULL, ends[1], NULL, 8L, 0);
	TRY("tee", "tee read:pipe:8/9 write:pipe:8/9", 8, ends[0], more[1], 9L, 0);
	TRY("vmsplice", "vmsplice write:pipe:4/4", 4, ends[1], parts, 2L, 0);
	TRY("vmsplice", "vmsplice read:pipe:4/4", 4, ends[0], parts, 2L, 0);
	TRY("dprintf vdprintf", "write write:c:3/3@10+", 3, out, "abc", bytes);
	TRY("__dprintf_chk __vdprintf_chk", "write write:c:3/3@16+", 3, out, 1, "abc", bytes);
}

static void sockets(void)
{
	int ends[2] = { 0 };
	struct mmsghdr two[2] = { { { .msg_iov = parts, .msg_iovlen = 2 }, 0 } };
	two[1] = two[0];
	TRY("socketpair", "socketpair", 0, AF_UNIX, SOCK_STREAM, 0, ends);
	TRY("send __send", "send write:socket:20/20", 20, ends[0], bytes, 20L, 0);
	TRY("sendto", "sendto write:socket:20/20", 20, ends[0], bytes, 20L, 0, NULL, 0);
	TRY("sendmsg", "sendmsg write:socket:4/4", 4, ends[0], two, 0);
	TRY("sendmmsg", "sendmmsg write:socket:8/8", 2, ends[0], two, 2, 0);
	TRY("recv", "recv read:socket:2/2", 2, ends[1], bytes, 2L, 0);
	TRY("__recv_chk", "recv read:socket:2/2", 2, ends[1], bytes, 2L, 2L, 0);
	TRY("recvfrom", "recvfrom read:socket:3/3", 3, ends[1], bytes, 3L, 0, NULL, NULL);
	TRY("__recvfrom_chk", "recvfrom read:socket:3/3", 3, ends[1], bytes, 3L, 3L, 0, NULL, NULL);
	TRY("recvmsg", "recvmsg read:socket:4/4", 4, ends[1], two, 0);
	TRY("recvmmsg", "recvmmsg read:socket:8/8", 2, ends[1], two, 2, 0, NULL);
	TRY("sendmsg", "sendmsg write:socket:0/0", -EFAULT, ends[0], BAD, 0);
	TRY("recvmmsg", "recvmmsg read:socket:0/0", -EFAULT, ends[1], BAD, 2, 0, NULL);
	TRY("socket", "socket", SUCCESS, AF_UNIX, SOCK_STREAM, 0);
	int idle = (int)last;
	TRY("connect __connect", "connect path=socket", -EFAULT, idle, BAD, 16);
	TRY("accept accept4", "accept path=socket", -EINVAL, idle, NULL, NULL, 0);
}

static struct aiocb request;

static void await(void)
{
	const struct aiocb *list[] = { &request };
	TRY("aio_suspend aio_suspend64", "aio_suspend", 0, list, 1, NULL);
	TRY("aio_error aio_error64", "-", 0, &request);
	TRY("aio_return aio_return64", "-", SUCCESS, &request);
}

static void asynchronous(void)
{
	request = (struct aiocb){ .aio_fildes = data,
				  .aio_lio_opcode = LIO_READ,
				  .aio_buf = bytes,
				  .aio_nbytes = 9,
				  .aio_offset = 2,
				  .aio_sigevent.sigev_notify = SIGEV_NONE };
	struct aiocb *list[] = { &request, NULL };
	TRY("aio_write", "aio_write path=a write:a:9/9@2", 0, &request);
	await();
	TRY("aio_write64", "aio_write path=a write:a:9/9@2", 0, &request);
	await();
	TRY("aio_read", "aio_read path=a read:a:9/9@2", 0, &request);
	await();
	TRY("aio_read64", "aio_read path=a read:a:9/9@2", 0, &request);
	await();
	TRY("aio_fsync", "aio_fsync path=a flush:a:0/0", 0, O_SYNC, &request);
	await();
	TRY("aio_fsync64", "aio_fsync path=a flush:a:0/0", 0, O_SYNC, &request);
	await();
	request.aio_lio_opcode = LIO_READ;
	TRY("lio_listio lio_listio64", "lio_listio read:a:9/9@2", 0, LIO_WAIT, list, 2, NULL);
}

static void on_descriptors(void)
{
	TRY("fallocate fallocate64", "fallocate path=a", ANYTHING, data, 0, 0L, 10L);
	TRY("posix_fallocate posix_fallocate64", "posix_fallocate path=a", 0, data, 0L, 10L);
	TRY("posix_fadvise posix_fadvise64", "posix_fadvise path=a", 0, data, 0L, 0L, 0);
	TRY("readahead", "readahead path=a", ANYTHING, data, 0L, 1L);
	TRY("ftruncate ftruncate64", "ftruncate path=a", 0, data, 200L);
	TRY("flock", "flock path=a", 0, data, LOCK_EX);
	TRY("lockf lockf64", "lockf path=a", 0, data, F_LOCK, 0L);
	TRY("mmap mmap64", "mmap path=a", POINTER, NULL, 9L, PROT_READ, MAP_SHARED, data, 0L);
	TRY("msync", "msync", 0, last, 9L, MS_ASYNC);
	TRY("dup", "dup", SUCCESS, data);
	TRY("dup2 __dup2", "dup2", 200, data, 200);
	TRY("dup3", "dup3", 201, data, 201, O_CLOEXEC);
	TRY("fcntl fcntl64 __fcntl", "fcntl path=a", SUCCESS, data, F_DUPFD, 202);
	TRY("read", "read read:a:1/1@50+", 1, 204, bytes, 1L);
	TRY("close __close mq_close", "close", 0, 200 + variant);
	TRY("close_range", "close_range", 0, 203, 203, 0);
	TRY("closefrom", "closefrom", ANYTHING, 204);
	TRY("read", "read", -EBADF, 200, bytes, 1L);
	if (dlsym(RTLD_DEFAULT, "closefrom"))
		TRY("read", "read", -EBADF, 204, bytes, 1L);
	TRY("login_tty", "-", -EBADF, -1);
}

static int visit(const char *path, const struct stat *status, int type)
{
	(void)path, (void)status, (void)type;
	return 0;
}

static void folders(void)
{
	TRY("opendir", "opendir path=d", POINTER, "d");
	long stream = last;
	void *entry;
	TRY("readdir readdir64", "readdir path=d", POINTER, stream);
	TRY("readdir_r readdir64_r", "readdir path=d", 0, stream, bytes, &entry);
	TRY("closedir", "closedir", 0, stream);
	TRY("scandir scandir64", "scandir path=d", 3, "d", &entry, NULL, NULL);
	TRY("scandirat scandirat64", "scandir path=d", 3, folder, ".", &entry, NULL, NULL);
	TRY("getdents64 getdirentries getdirentries64", "getdents path=d", SUCCESS, folder, bytes,
	    999L, &entry);
	TRY("glob glob64", "glob path=d/*", 0, "d/*", 0, NULL, &(glob_t){ 0 });
	TRY("ftw ftw64 nftw nftw64", "nftw path=d", 0, "d", visit, 4, 0);
	FTS *walk = fts_open((char *[]){ "d", NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	TRY("fts_children fts64_children fts_read fts64_read", "fts_read", POINTER, walk, 0);
	TRY("fchdir", "fchdir path=d", 0, folder);
	TRY("chdir", "chdir path=.", 0, "..");
}

static void attributes(void)
{
	TRY("stat stat64", "stat path=a", 0, "a", bytes);
	TRY("lstat lstat64", "lstat path=a", 0, "a", bytes);
	TRY("fstat fstat64", "fstat path=a", 0, data, bytes);
	TRY("fstatat fstatat64", "fstatat path=d/b", 0, folder, "b", bytes, 0);
	TRY("statx", "statx path=a", 0, data, "", AT_EMPTY_PATH, 0, bytes);
	TRY("__xstat __xstat64", "stat path=a", 0, STAT_VERSION, "a", bytes);
	TRY("__lxstat __lxstat64", "lstat path=a", 0, STAT_VERSION, "a", bytes);
	TRY("__fxstat __fxstat64", "fstat path=a", 0, STAT_VERSION, data, bytes);
	TRY("__fxstatat __fxstatat64", "fstatat path=d/b", 0, STAT_VERSION, folder, "b", bytes, 0);
	TRY("statfs statfs64 __statfs", "statfs path=a", 0, "a", bytes);
	TRY("fstatfs fstatfs64", "fstatfs path=a", 0, data, bytes);
	TRY("statvfs statvfs64", "statvfs path=a", 0, "a", bytes);
	TRY("fstatvfs fstatvfs64", "fstatvfs path=a", 0, data, bytes);
	TRY("access eaccess euidaccess", "access path=a", 0, "a", R_OK);
	TRY("faccessat", "faccessat path=d/x", -ENOENT, folder, "x", R_OK, 0);
	TRY("chmod lchmod", "chmod path=a", ANYTHING, "a", 0600);
	TRY("fchmod", "chmod path=a", 0, data, 0600);
	TRY("fchmodat", "chmod path=d/b", 0, folder, "b", 0600, 0);
	TRY("chown lchown", "chown path=a", 0, "a", -1, -1);
	TRY("fchown", "chown path=a", 0, data, -1, -1);
	TRY("fchownat", "chown path=d/b", 0, folder, "b", -1, -1, 0);
	TRY("utime utimes lutimes", "utimensat path=a", 0, "a", NULL);
	TRY("futimens futimes", "utimensat path=a", 0, data, NULL);
	TRY("utimensat futimesat", "utimensat path=d/b", 0, folder, "b", NULL, 0);
	TRY("setxattr lsetxattr", "setxattr path=a", ANYTHING, "a", "user.x", "1", 1L, 0);
	TRY("fsetxattr", "setxattr path=a", ANYTHING, data, "user.x", "1", 1L, 0);
	TRY("getxattr lgetxattr", "getxattr path=a", ANYTHING, "a", "user.x", bytes, 9L);
	TRY("fgetxattr", "getxattr path=a", ANYTHING, data, "user.x", bytes, 9L);
	TRY("listxattr llistxattr", "listxattr path=a", ANYTHING, "a", bytes, 99L);
	TRY("flistxattr", "listxattr path=a", ANYTHING, data, bytes, 99L);
	TRY("removexattr lremovexattr", "removexattr path=a", ANYTHING, "a", "user.x");
	TRY("fremovexattr", "removexattr path=a", ANYTHING, data, "user.x");
}

static void names(void)
{
	TRY("truncate truncate64", "truncate path=a", 0, "a", 100L);
	TRY("symlink", "symlink path=s", 0, "a", "s");
	TRY("symlinkat", "symlink path=d/s", 0, "b", folder, "s");
	TRY("readlink __readlink_chk", "readlink path=s", 1, "s", bytes, 9L, 9L);
	TRY("readlinkat __readlinkat_chk", "readlinkat path=d/s", 1, folder, "s", bytes, 9L, 9L);
	TRY("realpath __realpath_chk canonicalize_file_name", "realpath path=s", POINTER, "s",
	    bytes, sizeof(bytes));
	TRY("link", "link path=h", 0, "a", "h");
	TRY("linkat", "link path=d/h", 0, HERE, "a", folder, "h", 0);
	TRY("mkdirat", "mkdirat path=d/e", 0, folder, "e", 0700);
	TRY("mkfifo", "mkfifo path=f", 0, "f", 0600);
	TRY("mkfifoat", "mkfifo path=d/f", 0, folder, "f", 0600);
	TRY("mknod", "mknod path=f", -EEXIST, "f", S_IFIFO, 0L);
	TRY("mknodat", "mknod path=d/f", -EEXIST, folder, "f", S_IFIFO, 0L);
	TRY("__xmknod", "mknod path=f", -EEXIST, 0, "f", S_IFIFO, &(dev_t){ 0 });
	TRY("__xmknodat", "mknod path=d/f", -EEXIST, 0, folder, "f", S_IFIFO, &(dev_t){ 0 });
	TRY("rename", "rename path=h new_path=i", 0, "h", "i");
	TRY("renameat", "renameat path=i new_path=d/i", 0, HERE, "i", folder, "i");
	TRY("renameat2", "renameat path=d/i new_path=j", 0, folder, "i", HERE, "j", 0);
	TRY("rename", "rename path=h", -ENOENT, "h", "i");
	TRY("unlink", "unlink path=j", 0, "j");
	TRY("unlinkat", "unlinkat path=d/h", 0, folder, "h", 0);
	TRY("remove", "remove path=f", 0, "f");
	TRY("rmdir", "rmdir path=d/e", 0, "d/e");
}

static void by_number(void)
{
	TRY("syscall", "openat path=n", SUCCESS, (long)SYS_openat, HERE, "n", O_CREAT, 0600);
#ifdef SYS_open
	TRY("syscall", "open path=n", SUCCESS, (long)SYS_open, "n", O_CREAT, 0600);
#endif
	TRY("syscall", "openat path=n", SUCCESS, (long)SYS_openat2, HERE, "n",
	    &(struct open_how){ 0 }, sizeof(struct open_how));
	TRY("syscall", "openat path=n", SUCCESS, (long)SYS_openat, folder, "../n", O_RDWR);
	long fd = last;
	TRY("syscall", "write write:n:9/9@0", 9, (long)SYS_write, fd, bytes, 9L);
	TRY("syscall", "writev write:n:4/4@9", 4, (long)SYS_writev, fd, parts, 2L);
	TRY("syscall", "pwrite write:n:2/2@1", 2, (long)SYS_pwrite64, fd, bytes, 2L, 1L);
	TRY("syscall", "preadv read:n:4/4@5", 4, (long)SYS_preadv, fd, parts, 2L, 5L, 0L);
	TRY("syscall", "lseek", 3, (long)SYS_lseek, fd, 3L, (long)SEEK_SET);
	TRY("syscall", "dup3", 200, (long)SYS_dup3, fd, 200L, 0L);
	TRY("syscall", "read read:n:2/2@3", 2, (long)SYS_read, 200L, bytes, 2L);
	TRY("syscall", "copy_file_range read:a:2/2@0 write:n:2/2@5", 2, (long)SYS_copy_file_range,
	    data, &(off_t){ 0 }, fd, NULL, 2L, 0L);
	TRY("syscall", "statx path=n", 0, (long)SYS_statx, HERE, "n", 0, 0, bytes);
	TRY("syscall", "close", 0, (long)SYS_close, fd);
	TRY("syscall", "close_range", 0, (long)SYS_close_range, 200L, 200L, 0L);
	TRY("read", "read", -EBADF, fd, bytes, 1L);
	TRY("read", "read", -EBADF, 200, bytes, 1L);
}

static void invalid_pointers(void)
{
	TRY("open", "open", -EFAULT, BAD, 0);
	TRY("stat", "stat", -EFAULT, NULL, bytes);
	TRY("rename", "rename path=a", -EFAULT, "a", BAD);
	TRY("pipe", "pipe", -EFAULT, BAD);
	TRY("pread", "pread read:a:0/5@0", -EFAULT, data, BAD, 5L, 0L);
	TRY("preadv", "preadv read:a:0/0@0", -EFAULT, data, BAD, 2, 0L);
	TRY("sendfile", "sendfile read:a:0/1@51 write:a:0/1@51", -EFAULT, data, data, BAD, 1L);
	size_t size = (size_t)getpagesize();
	char *page =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(munmap(page + size, size) == 0);
	page[size - 1] = 'z';
	TRY("open", "open path=z", -EFAULT, page + size - 1, 0);
}

int main(void)
{
	opening();
	transfers();
	sockets();
	asynchronous();
	on_descriptors();
	folders();
	attributes();
	names();
	by_number();
	invalid_pointers();
	fputs(report, stdout);
	return 0;
}
