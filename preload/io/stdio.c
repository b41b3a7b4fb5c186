/*
 * glibc's streams call the kernel through functions that cannot be interposed, but that they reach
 * through tables. Swapping those entries shows every byte, and costs a buffered call nothing.
 */
#include <stdio.h>

#include "preload/io/call.h"
#include "preload/lookup.h"

/** The part of a table that calls the kernel. */
struct system_calls {
	ssize_t (*read)(FILE *stream, void *bytes, ssize_t size);
	ssize_t (*write)(FILE *stream, const void *bytes, ssize_t size);
	off_t (*seek)(FILE *stream, off_t offset, int whence);
	int (*close)(FILE *stream);
};

/** In words, from the start of a table. */
#define SYSTEM_CALLS_AT 14
/** The tables of wide, mapped and popen streams have no names, but lie near the plain one. */
#define SEARCH_BYTES (8 * KIB)

static struct system_calls plain;
static struct hooked_table {
	struct system_calls *entries;
	int (*close)(FILE *stream);
} tables[16];
static size_t table_count;

static ssize_t hooked_read(FILE *stream, void *bytes, ssize_t size)
{
	if (!recording(DOMAIN_IO))
		return plain.read(stream, bytes, size);
	struct call call = CALL(read, .fd = stream->_fileno, .size = size, .offset = NO_OFFSET);
	call_begin(&call);
	ssize_t result = plain.read(stream, bytes, size);
	call_end(&call, result);
	return result;
}

static ssize_t hooked_write(FILE *stream, const void *bytes, ssize_t size)
{
	if (!recording(DOMAIN_IO))
		return plain.write(stream, bytes, size);
	struct call call = CALL(write, .fd = stream->_fileno, .size = size, .offset = NO_OFFSET);
	call_begin(&call);
	ssize_t written = plain.write(stream, bytes, size);
	call_end(&call, written || !size ? written : -1);
	return written;
}

static off_t hooked_seek(FILE *stream, off_t offset, int whence)
{
	if (!recording(DOMAIN_IO))
		return plain.seek(stream, offset, whence);
	/*
	 * A stream for appending is being opened. The descriptor is about to be announced by fopen,
	 * closed by freopen, or has had its flags changed by fdopen.
	 */
	if (whence == SEEK_END && !stream->_IO_buf_base) {
		descriptor_set_known(stream->_fileno, false);
		return plain.seek(stream, offset, whence);
	}
	struct call call = CALL(lseek, .fd = stream->_fileno, .flags = whence, .offset = offset);
	call_begin(&call);
	off_t result = plain.seek(stream, offset, whence);
	call_end(&call, result);
	return result;
}

static int hooked_close(FILE *stream)
{
	/* A stream is followed by the address of its table. */
	void **table = *(void ***)(stream + 1);
	int (*real)(FILE *) = plain.close;
	for (size_t i = 0; i < table_count; i++) {
		if ((void *)tables[i].entries == table + SYSTEM_CALLS_AT)
			real = tables[i].close;
	}
	if (!recording(DOMAIN_IO))
		return real(stream);
	struct call call = CALL(close, .fd = stream->_fileno);
	call_begin_closing(&call);
	int result = real(stream);
	call_end(&call, result);
	return result;
}

static void find_tables(const struct object *libc, void **named)
{
	uintptr_t start = max_u64((uintptr_t)named - SEARCH_BYTES, libc->data_start);
	uintptr_t end = min_u64((uintptr_t)named + SEARCH_BYTES, libc->end);
	for (uintptr_t at = align_up(start, sizeof(void *));
	     at + sizeof(struct system_calls) <= end && table_count < COUNT_OF(tables);
	     at += sizeof(void *)) {
		struct system_calls *entries = (struct system_calls *)at;
		if (entries->read == plain.read && entries->write == plain.write)
			tables[table_count++] = (struct hooked_table){ entries, entries->close };
	}
}

static bool hook_tables(void)
{
	struct object libc;
	void **named = object_find_libc(&libc) ? object_symbol(&libc, "_IO_file_jumps") : NULL;
	if (!named)
		return false;
	plain = *(struct system_calls *)(named + SYSTEM_CALLS_AT);
	if ((void *)plain.read != object_symbol(&libc, "_IO_file_read") ||
	    (void *)plain.write != object_symbol(&libc, "_IO_file_write") ||
	    (void *)plain.seek != object_symbol(&libc, "_IO_file_seek") ||
	    (void *)plain.close != object_symbol(&libc, "_IO_file_close"))
		return false;
	find_tables(&libc, named);
	if (!table_count)
		return false;

	const void *start = tables[0].entries, *end = tables[table_count - 1].entries + 1;
	if (!object_set_writable(&libc, start, end, true))
		return false;
	for (size_t i = 0; i < table_count; i++) {
		struct system_calls *entries = tables[i].entries;
		*entries = (struct system_calls){ hooked_read, hooked_write,
						  entries->seek == plain.seek ? hooked_seek
									      : entries->seek,
						  hooked_close };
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
		descriptor_created(call, fd, flags);
	}
	call_end(call, stream ? 0 : -1);
}

/** Those that the kernel does not remember. */
static int flags_of_mode(long address)
{
	const char *mode = (const char *)address;
	int flags = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : 0;
	for (; *mode && *mode != ','; mode++)
		flags |= *mode == 'e' ? O_CLOEXEC : *mode == 'x' ? O_EXCL : 0;
	return flags;
}

#define WRAP_STREAM(type, symbol, words, name, path, open_flags)                                   \
	WRAP_IO(type, symbol, words, call_begin_on_path(&call, (const char *)(path)),              \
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
#define WRAP_REOPEN(type, symbol)                                                                  \
	WRAP_IO(type, symbol, 3, int old_fd = descriptor_of((FILE *)c);                            \
		call_begin_on_path(&call, (const char *)a), descriptor_set_known(old_fd, false);   \
		end_with_stream(&call, result), freopen, .fd = AT_FDCWD,                           \
		.flags = flags_of_mode(b))

WRAP_REOPEN(FILE *, freopen)
WRAP_REOPEN(FILE *, freopen64)

/* Without the hooks, the handle must still end, or it would be charged its number's next use. */
#define WRAP_FCLOSE(symbol)                                                                        \
	DECLARE_REAL(symbol);                                                                      \
	EXPORT int wrap_##symbol(FILE *stream) __asm__(#symbol);                                   \
	int wrap_##symbol(FILE *stream)                                                            \
	{                                                                                          \
		int (*real)(FILE *) = real_address(&real_##symbol);                                \
		if (!recording(DOMAIN_IO) || table_count || descriptor_of(stream) < 0)             \
			return real(stream);                                                       \
		struct call call = CALL(close, .fd = stream->_fileno);                             \
		call_begin_closing(&call);                                                         \
		int result = real(stream);                                                         \
		call_end(&call, result < 0 ? -1 : 0);                                              \
		return result;                                                                     \
	}

WRAP_FCLOSE(fclose)
WRAP_FCLOSE(_IO_fclose)
WRAP_FCLOSE(pclose)
