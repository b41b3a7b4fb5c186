/* Wrappers of the calls that move bytes. */
#include "preload/io/call.h"

#define WRAP_TRANSFER(function, name, parameters, arguments, position)                             \
	DECLARE_REAL(function);                                                                    \
	EXPORT ssize_t function parameters;                                                        \
	ssize_t function parameters                                                                \
	{                                                                                          \
		if (!recording(SOURCE_IO))                                                         \
			return REAL(function) arguments;                                           \
		struct call call =                                                                 \
			CALL(name, .fd = fd, .size = (int64_t)size, .offset = (position));         \
		call_begin(&call);                                                                 \
		ssize_t result = REAL(function) arguments;                                         \
		call_end(&call, result);                                                           \
		return result;                                                                     \
	}

WRAP_TRANSFER(read, read, (int fd, void *bytes, size_t size), (fd, bytes, size), NO_OFFSET)
WRAP_TRANSFER(__read_chk, read, (int fd, void *bytes, size_t size, size_t room),
	      (fd, bytes, size, room), NO_OFFSET)
WRAP_TRANSFER(write, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), NO_OFFSET)

#define WRAP_POSITIONAL(suffix)                                                                    \
	WRAP_TRANSFER(pread##suffix, pread, (int fd, void *bytes, size_t size, off_t offset),      \
		      (fd, bytes, size, offset), offset)                                           \
	WRAP_TRANSFER(__pread##suffix##_chk, pread,                                                \
		      (int fd, void *bytes, size_t size, off_t offset, size_t room),               \
		      (fd, bytes, size, offset, room), offset)                                     \
	WRAP_TRANSFER(pwrite##suffix, pwrite,                                                      \
		      (int fd, const void *bytes, size_t size, off_t offset),                      \
		      (fd, bytes, size, offset), offset)

WRAP_POSITIONAL()
WRAP_POSITIONAL(64)
