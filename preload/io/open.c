/* Wrappers of the calls that create descriptors. */
#include <dirent.h>

#include "preload/interpose/versions.h"
#include "preload/io/call.h"

#define WRAP_OPEN(type, symbol, arity, name, folder, path, open_flags)                             \
	WRAP_IO(type, symbol, arity, call_begin_on_path(&call, (const char *)(path)),              \
		call_end_with_descriptor(&call, result), name, .fd = (int)(folder),                \
		.flags = (int)(open_flags))

WITH_64(WRAP_OPEN, int, open, 3, open, AT_FDCWD, a, b)
WITH_64(WRAP_OPEN, int, __open, 3, open, AT_FDCWD, a, b)
WRAP_OPEN(int, __open_2, 2, open, AT_FDCWD, a, b)
WRAP_OPEN(int, __open64_2, 2, open, AT_FDCWD, a, b)
WITH_64(WRAP_OPEN, int, openat, 4, openat, a, b, c)
WRAP_OPEN(int, __openat_2, 3, openat, a, b, c)
WRAP_OPEN(int, __openat64_2, 3, openat, a, b, c)
WITH_64(WRAP_OPEN, int, creat, 2, creat, AT_FDCWD, a, O_CREAT | O_WRONLY | O_TRUNC)

#define TEMPORARY (O_RDWR | O_CREAT | O_EXCL)
WITH_64(WRAP_OPEN, int, mkstemp, 1, mkstemp, AT_FDCWD, a, TEMPORARY)
WITH_64(WRAP_OPEN, int, mkstemps, 2, mkstemp, AT_FDCWD, a, TEMPORARY)
WITH_64(WRAP_OPEN, int, mkostemp, 2, mkstemp, AT_FDCWD, a, TEMPORARY | (b & ~O_ACCMODE))
WITH_64(WRAP_OPEN, int, mkostemps, 3, mkstemp, AT_FDCWD, a, TEMPORARY | (c & ~O_ACCMODE))

#define WRAP_CREATE(symbol, arity, name, on_fd, open_flags)                                        \
	WRAP_IO(int, symbol, arity, call_begin(&call), call_end_with_descriptor(&call, result),    \
		name, .fd = (int)(on_fd), .flags = (int)(open_flags))

/* The flags of sockets and of the special files are those of open. */
#define STATUS(flags) (O_RDWR | ((flags) & (O_CLOEXEC | O_NONBLOCK)))
WRAP_CREATE(open_by_handle_at, 3, open_by_handle_at, NO_FD, c)
WRAP_CREATE(shm_open, 3, shm_open, NO_FD, b | O_CLOEXEC)
WRAP_CREATE(memfd_create, 2, memfd_create, NO_FD, O_RDWR | O_TMPFILE | (b & 1 ? O_CLOEXEC : 0))
WRAP_CREATE(posix_openpt, 1, posix_openpt, NO_FD, a)
WRAP_CREATE(socket, 3, socket, NO_FD, STATUS(b))
WRAP_CREATE(accept, 3, accept, a, O_RDWR)
WRAP_CREATE(accept4, 4, accept, a, STATUS(d))
WRAP_CREATE(eventfd, 2, eventfd, NO_FD, STATUS(b))
WRAP_CREATE(timerfd_create, 2, timerfd_create, NO_FD, STATUS(b))
WRAP_CREATE(signalfd, 3, signalfd, NO_FD, STATUS(c))
WRAP_CREATE(inotify_init, 0, inotify_init, NO_FD, O_RDONLY)
WRAP_CREATE(inotify_init1, 1, inotify_init, NO_FD, a)

static void end_with_pair(const struct call *call, int result, const int *fds)
{
	bool is_pipe = call->name == CALL_pipe;
	int flags = call->flags & ~O_ACCMODE;
	if (result == 0) {
		descriptor_created(call->name, fds[0], flags | (is_pipe ? O_RDONLY : O_RDWR));
		descriptor_created(call->name, fds[1], flags | (is_pipe ? O_WRONLY : O_RDWR));
	}
	call_end(call, result);
}

#define WRAP_PAIR(symbol, arity, name, fds, open_flags)                                            \
	WRAP_IO(int, symbol, arity, call_begin(&call),                                             \
		end_with_pair(&call, result, (const int *)(fds)), name, .fd = NO_FD,               \
		.flags = (int)(open_flags))

WRAP_PAIR(pipe, 1, pipe, a, 0)
WRAP_PAIR(__pipe, 1, pipe, a, 0)
WRAP_PAIR(pipe2, 2, pipe, a, b)
WRAP_PAIR(socketpair, 4, socketpair, d, STATUS(b))

WRAP_IO(DIR *, opendir, 1, call_begin_on_path(&call, (const char *)a),
	call_end_with_descriptor(&call, result ? dirfd(result) : -1), opendir, .fd = AT_FDCWD,
	.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC)

MOVED_TO_LIBC(shm_open, "2.2.5");
