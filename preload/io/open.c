/* Wrappers of the calls that open and close files. */
#include <stdarg.h>

#include "preload/io/call.h"

static bool takes_mode(int flags)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

#define FETCH_MODE                                                                                 \
	va_list rest;                                                                              \
	va_start(rest, flags);                                                                     \
	mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;                                \
	va_end(rest)

#define WRAP_OPEN(function, name, parameters, arguments, folder, open_flags, prologue)             \
	DECLARE_REAL(function);                                                                    \
	EXPORT int function parameters;                                                            \
	int function parameters                                                                    \
	{                                                                                          \
		prologue;                                                                          \
		if (!recording(SOURCE_IO))                                                         \
			return REAL(function) arguments;                                           \
		struct call call = CALL(name, .fd = (folder), .flags = (open_flags));              \
		call_begin_on_path(&call, path);                                                   \
		int fd = REAL(function) arguments;                                                 \
		call_end_with_descriptor(&call, fd, path);                                         \
		return fd;                                                                         \
	}

#define WRAP_OPEN_FAMILY(suffix)                                                                   \
	WRAP_OPEN(open##suffix, open, (const char *path, int flags, ...), (path, flags, mode),     \
		  AT_FDCWD, flags, FETCH_MODE)                                                     \
	WRAP_OPEN(__open##suffix##_2, open, (const char *path, int flags), (path, flags),          \
		  AT_FDCWD, flags, )                                                               \
	WRAP_OPEN(openat##suffix, openat, (int folder, const char *path, int flags, ...),          \
		  (folder, path, flags, mode), folder, flags, FETCH_MODE)                          \
	WRAP_OPEN(__openat##suffix##_2, openat, (int folder, const char *path, int flags),         \
		  (folder, path, flags), folder, flags, )                                          \
	WRAP_OPEN(creat##suffix, creat, (const char *path, mode_t mode), (path, mode), AT_FDCWD,   \
		  O_CREAT | O_WRONLY | O_TRUNC, )

WRAP_OPEN_FAMILY()
WRAP_OPEN_FAMILY(64)

DECLARE_REAL(close);
EXPORT int close(int fd)
{
	if (!recording(SOURCE_IO))
		return REAL(close)(fd);
	struct call call = CALL(close, .fd = fd);
	call_begin(&call);
	/* Before the call: once it is closed, another thread may get the number. */
	descriptor_set_known(fd, false);
	int result = REAL(close)(fd);
	call_end(&call, result);
	return result;
}
