/* Wrappers of the calls that move bytes. */
#include <sys/uio.h>

#include "preload/io/call.h"
#include "preload/io/pointers.h"
#include "preload/runtime/readable.h"

#define WRAP_TRANSFER(type, symbol, arity, name, bytes, position)                                  \
	WRAP_ON_FD(type, symbol, arity, name, .fd = (int)a, .size = (bytes), .offset = (position))

WRAP_TRANSFER(ssize_t, read, 3, read, c, NO_OFFSET)
WRAP_TRANSFER(ssize_t, __read, 3, read, c, NO_OFFSET)
WRAP_TRANSFER(ssize_t, __read_chk, 4, read, c, NO_OFFSET)
WRAP_TRANSFER(ssize_t, write, 3, write, c, NO_OFFSET)
WRAP_TRANSFER(ssize_t, __write, 3, write, c, NO_OFFSET)
WITH_64(WRAP_TRANSFER, ssize_t, pread, 4, pread, c, d)
WRAP_TRANSFER(ssize_t, __pread64, 4, pread, c, d)
WRAP_TRANSFER(ssize_t, __pread_chk, 5, pread, c, d)
WRAP_TRANSFER(ssize_t, __pread64_chk, 5, pread, c, d)
WITH_64(WRAP_TRANSFER, ssize_t, pwrite, 4, pwrite, c, d)
WRAP_TRANSFER(ssize_t, __pwrite64, 4, pwrite, c, d)
WRAP_TRANSFER(ssize_t, send, 4, send, c, NO_OFFSET)
#ifdef __x86_64__ /* Elsewhere glibc keeps this name to itself. */
WRAP_TRANSFER(ssize_t, __send, 4, send, c, NO_OFFSET)
#endif
WRAP_TRANSFER(ssize_t, sendto, 6, sendto, c, NO_OFFSET)

#define WRAP_EVENT_COUNT(symbol, name)                                                             \
	WRAP_IO(int, symbol, 2, call_begin(&call), call_end(&call, result ? -1 : call.size), name, \
		.fd = (int)a, .size = sizeof(uint64_t), .offset = NO_OFFSET)

WRAP_EVENT_COUNT(eventfd_read, read)
WRAP_EVENT_COUNT(eventfd_write, write)

WRAP_TRANSFER(ssize_t, readv, 3, readv, vector_size(b, (int)c), NO_OFFSET)
WRAP_TRANSFER(ssize_t, writev, 3, writev, vector_size(b, (int)c), NO_OFFSET)
WRAP_TRANSFER(ssize_t, vmsplice, 4, vmsplice, vector_size(b, c), NO_OFFSET)
WITH_64(WRAP_TRANSFER, ssize_t, preadv, 4, preadv, vector_size(b, (int)c), d)
WITH_64(WRAP_TRANSFER, ssize_t, pwritev, 4, pwritev, vector_size(b, (int)c), d)
/* For these, an offset of -1 means the file's own, as NO_OFFSET does. */
WRAP_TRANSFER(ssize_t, preadv2, 5, preadv, vector_size(b, (int)c), d)
WRAP_TRANSFER(ssize_t, preadv64v2, 5, preadv, vector_size(b, (int)c), d)
WRAP_TRANSFER(ssize_t, pwritev2, 5, pwritev, vector_size(b, (int)c),
	      (e & RWF_APPEND) ? OFFSET_AT_END : d)
WRAP_TRANSFER(ssize_t, pwritev64v2, 5, pwritev, vector_size(b, (int)c),
	      (e & RWF_APPEND) ? OFFSET_AT_END : d)

static int64_t message_size(long address)
{
	const struct msghdr *message = (const struct msghdr *)address;
	if (!memory_is_readable(message, sizeof(*message)))
		return 0;
	return vector_size((long)message->msg_iov, (long)message->msg_iovlen);
}

WRAP_TRANSFER(ssize_t, sendmsg, 3, sendmsg, message_size(b), NO_OFFSET)

/* With MSG_TRUNC, the result is the length of a datagram that did not fit. */
#define WRAP_RECEIVE(symbol, arity, name, bytes, options)                                          \
	WRAP_IO(ssize_t, symbol, arity, call_begin(&call),                                         \
		call_end(&call, result < call.size ? result : call.size), name, .fd = (int)a,      \
		.flags = (int)(options), .size = (bytes), .offset = NO_OFFSET)

WRAP_RECEIVE(recv, 4, recv, c, d)
WRAP_RECEIVE(__recv_chk, 5, recv, c, e)
WRAP_RECEIVE(recvfrom, 6, recvfrom, c, d)
WRAP_RECEIVE(__recvfrom_chk, 7, recvfrom, c, e)
WRAP_RECEIVE(recvmsg, 3, recvmsg, message_size(b), c)

static int64_t messages_size(long address, long count)
{
	uint64_t size = 0;
	for (long i = 0; i < count && i < IOV_MAX; i++)
		size += (uint64_t)message_size(address + i * (long)sizeof(struct mmsghdr));
	return (int64_t)size;
}

static int64_t messages_moved(long address, int count)
{
	int64_t size = count < 0 ? -1 : 0;
	for (int i = 0; i < count; i++)
		size += ((const struct mmsghdr *)address)[i].msg_len;
	return size;
}

#define WRAP_MESSAGES(symbol, arity)                                                               \
	WRAP_IO(int, symbol, arity, call_begin(&call), call_end(&call, messages_moved(b, result)), \
		symbol, .fd = (int)a, .flags = (int)d, .size = messages_size(b, (unsigned)c),      \
		.offset = NO_OFFSET)

WRAP_MESSAGES(sendmmsg, 4)
WRAP_MESSAGES(recvmmsg, 5)

#define WRAP_COPY(type, symbol, arity, name, from, from_offset, to, to_offset, bytes)              \
	WRAP_IO(type, symbol, arity, call_begin_copy(&call, offset_at(to_offset)),                 \
		call_end(&call, result), name, .fd = (int)(from), .flags = (int)(to),              \
		.size = (bytes), .offset = offset_at(from_offset))

WITH_64(WRAP_COPY, ssize_t, sendfile, 4, sendfile, b, c, a, 0, d)
WRAP_COPY(ssize_t, splice, 6, splice, a, b, c, d, e)
WRAP_COPY(ssize_t, tee, 4, tee, a, 0, b, 0, c)
WRAP_COPY(ssize_t, copy_file_range, 6, copy_file_range, a, b, c, d, e)
