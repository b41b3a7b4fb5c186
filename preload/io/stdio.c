/*
 * glibc's streams call the kernel through functions that cannot be interposed, but that they reach
 * through tables. Swapping those entries shows every byte, and costs a buffered call nothing.
 */
#include "preload/io/stdio.h"

#include <stdio.h>

#include "preload/io/call.h"
#include "preload/io/dprintf.h"
#include "preload/runtime/got.h"

/** The part of a table that calls the kernel. */
struct stream_ops {
	ssize_t (*read)(FILE *stream, void *bytes, ssize_t size);
	ssize_t (*write)(FILE *stream, const void *bytes, ssize_t size);
	off_t (*seek)(FILE *stream, off_t offset, int whence);
	int (*close)(FILE *stream);
};

/** In words, from the start of a table. */
#define STREAM_OPS_AT 14
/** The tables of wide, mapped and popen streams have no names, but lie near the plain one. */
#define SEARCH_BYTES (8 * KIB)

static struct stream_ops file_ops;
static struct hooked_table {
	struct stream_ops *entries;
	int (*close)(FILE *stream);
} tables[16];
static size_t table_count;

static ssize_t hooked_read(FILE *stream, void *bytes, ssize_t size)
{
	if (!recording(DOMAIN_IO))
		return file_ops.read(stream, bytes, size);
	return RECORDED(file_ops.read(stream, bytes, size), call_begin(&call),
			call_end(&call, result), read, .fd = stream->_fileno, .size = size,
			.offset = NO_OFFSET);
}

static ssize_t hooked_write(FILE *stream, const void *bytes, ssize_t size)
{
	if (!recording(DOMAIN_IO))
		return file_ops.write(stream, bytes, size);
	return RECORDED(file_ops.write(stream, bytes, size), call_begin(&call),
			call_end(&call, result || !size ? result : -1), write,
			.fd = stream->_fileno, .size = size, .offset = NO_OFFSET);
}

static off_t hooked_seek(FILE *stream, off_t offset, int whence)
{
	if (!recording(DOMAIN_IO))
		return file_ops.seek(stream, offset, whence);
	/*
	 * A stream for appending is being opened. The descriptor is about to be described by fopen,
	 * closed by freopen, or has had its flags changed by fdopen.
	 */
	if (whence == SEEK_END && !stream->_IO_buf_base) {
		descriptor_set_known(stream->_fileno, false);
		return file_ops.seek(stream, offset, whence);
	}
	return RECORDED(file_ops.seek(stream, offset, whence), call_begin(&call),
			call_end(&call, result), lseek, .fd = stream->_fileno, .flags = whence,
			.offset = offset);
}

static int hooked_close(FILE *stream)
{
	/* A stream is followed by the address of its table. */
	void **table = *(void ***)(stream + 1);
	int (*real)(FILE *) = file_ops.close;
	for (size_t i = 0; i < table_count; i++) {
		if ((void *)tables[i].entries == table + STREAM_OPS_AT)
			real = tables[i].close;
	}
	if (!recording(DOMAIN_IO))
		return real(stream);
	return RECORDED(real(stream), call_begin_closing(&call), call_end(&call, result), close,
			.fd = stream->_fileno);
}

static void find_tables(const struct object *libc, void **file_table)
{
	uintptr_t start = max_u64((uintptr_t)file_table - SEARCH_BYTES, libc->data_start);
	uintptr_t end = min_u64((uintptr_t)file_table + SEARCH_BYTES, libc->end);
	for (uintptr_t at = align_up(start, sizeof(void *));
	     at + sizeof(struct stream_ops) <= end && table_count < COUNT_OF(tables);
	     at += sizeof(void *)) {
		struct stream_ops *entries = (struct stream_ops *)at;
		if (entries->read == file_ops.read && entries->write == file_ops.write)
			tables[table_count++] = (struct hooked_table){ .entries = entries,
								       .close = entries->close };
	}
}

static bool hook_tables(void)
{
	struct object libc;
	void **file_table = object_find_libc(&libc) ? object_symbol(&libc, "_IO_file_jumps") : NULL;
	if (!file_table)
		return false;
	file_ops = *(struct stream_ops *)(file_table + STREAM_OPS_AT);
	if ((void *)file_ops.read != object_symbol(&libc, "_IO_file_read") ||
	    (void *)file_ops.write != object_symbol(&libc, "_IO_file_write") ||
	    (void *)file_ops.seek != object_symbol(&libc, "_IO_file_seek") ||
	    (void *)file_ops.close != object_symbol(&libc, "_IO_file_close"))
		return false;
	find_tables(&libc, file_table);
	if (!table_count)
		return false;

	const void *start = tables[0].entries, *end = tables[table_count - 1].entries + 1;
	if (!object_set_writable(&libc, start, end, true))
		return false;
	for (size_t i = 0; i < table_count; i++) {
		struct stream_ops *entries = tables[i].entries;
		entries->read = hooked_read;
		entries->write = hooked_write;
		entries->close = hooked_close;
		if (entries->seek == file_ops.seek)
			entries->seek = hooked_seek;
	}
	object_set_writable(&libc, start, end, false);
	return true;
}

void stdio_start(void)
{
	if (hook_tables()) {
		dprintf_leave_to_hooks();
		return;
	}
	table_count = 0;
	library.shm->processes_without_stdio++;
}

static void end_with_stream(const struct call *call, FILE *stream)
{
	if (stream && !library.passive) {
		int fd = stream->_fileno;
		int flags = (int)sys(fcntl, fd, F_GETFL) | call->flags;
		descriptor_created(call->name, fd, flags);
	}
	call_end(call, stream ? 0 : -1);
}

/** Gives the flags that the kernel does not remember. */
static int flags_of_mode(long address)
{
	const char *mode = (const char *)address;
	int flags = *mode == 'w' || *mode == 'a' ? O_CREAT : 0;
	if (*mode == 'w')
		flags |= O_TRUNC;
	for (; *mode && *mode != ','; mode++) {
		if (*mode == 'e')
			flags |= O_CLOEXEC;
		else if (*mode == 'x')
			flags |= O_EXCL;
	}
	return flags;
}

#define WRAP_STREAM(type, symbol, arity, name, path, open_flags)                                   \
	WRAP_IO(type, symbol, arity, call_begin_on_path(&call, (const char *)(path)),              \
		end_with_stream(&call, result), name, .fd = AT_FDCWD, .flags = (open_flags))

WITH_64(WRAP_STREAM, FILE *, fopen, 2, fopen, a, flags_of_mode(b))
WRAP_STREAM(FILE *, _IO_fopen, 2, fopen, a, flags_of_mode(b))
WITH_64(WRAP_STREAM, FILE *, tmpfile, 0, tmpfile, 0, O_TMPFILE)
WRAP_STREAM(FILE *, popen, 2, popen, 0, flags_of_mode(b) & O_CLOEXEC)
WRAP_STREAM(FILE *, _IO_popen, 2, popen, 0, flags_of_mode(b) & O_CLOEXEC)

/** Marks the streams that have a descriptor; a memory stream's number is not even set. */
#define STREAM_IS_FILE 0x2000

static int descriptor_of(const FILE *stream)
{
	return stream->_flags & STREAM_IS_FILE ? stream->_fileno : NO_FD;
}

/* A failure closes the stream's descriptor past the hooks. */
#define WRAP_REOPEN(symbol)                                                                        \
	DEFINE_WRAPPER(FILE *, symbol, (const char *path, long mode, FILE *stream))                \
	{                                                                                          \
		if (!recording(DOMAIN_IO))                                                         \
			return WRAPPED(symbol)(path, mode, stream);                                \
		struct call call = CALL(freopen, .fd = AT_FDCWD, .flags = flags_of_mode(mode));    \
		int old_fd = descriptor_of(stream);                                                \
		call_begin_on_path(&call, path);                                                   \
		FILE *result = WRAPPED(symbol)(path, mode, stream);                                \
		descriptor_set_known(old_fd, false);                                               \
		end_with_stream(&call, result);                                                    \
		return result;                                                                     \
	}

WRAP_REOPEN(freopen)
WRAP_REOPEN(freopen64)

/* Without the hooks, the handle must still end, or it would be charged its number's next use. */
#define WRAP_FCLOSE(symbol)                                                                        \
	DEFINE_WRAPPER(int, symbol, (FILE * stream))                                               \
	{                                                                                          \
		__auto_type real = WRAPPED(symbol);                                                \
		if (!recording(DOMAIN_IO) || table_count || descriptor_of(stream) < 0)             \
			return real(stream);                                                       \
		return RECORDED(real(stream), call_begin_closing(&call),                           \
				call_end(&call, result < 0 ? -1 : 0), close,                       \
				.fd = stream->_fileno);                                            \
	}

WRAP_FCLOSE(fclose)
WRAP_FCLOSE(_IO_fclose)
WRAP_FCLOSE(pclose)
