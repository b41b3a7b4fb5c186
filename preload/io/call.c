#include "preload/io/call.h"

#include "preload/api/kernel.h"
#include "preload/call_path.h"
#include "preload/lookup.h"
#include "preload/text.h"

/** Enough for the frames of printf or of a Fortran statement. */
#define CALLER_STACK_BYTES (16 * KIB)

/** The loaded ones of IO_LIBRARIES. */
static struct {
	uintptr_t start, size;
} io_libraries[8];
static size_t io_library_count;

static bool note_io_library(const struct object *object, void *context)
{
	(void)context;
	static const char *const names[] = { IO_LIBRARIES };
	const char *name = object_soname(object);
	for (size_t i = 0; name && i < COUNT_OF(names); i++) {
		const char *rest = text_after(name, names[i]);
		if (rest && *rest == '.' && io_library_count < COUNT_OF(io_libraries)) {
			io_libraries[io_library_count].start = object->start;
			io_libraries[io_library_count++].size = object->end - object->start;
		}
	}
	return false;
}

void io_start(void)
{
	objects_visit(note_io_library, NULL);
	stdio_start();
}

/** The line that the user wants to see is that of the fprintf or the WRITE statement. */
static inline void find_caller(struct call *call)
{
	for (size_t i = 0; i < io_library_count; i++) {
		if (likely(call->caller - io_libraries[i].start >= io_libraries[i].size))
			continue;
		uint64_t path = call_path_identify(call->caller, CALLER_STACK_BYTES);
		if (path != NO_PATH)
			call->caller = CALLER_IS_PATH | path;
		return;
	}
}

static inline void commit_begin(struct pen pen, const struct call *call, size_t extra_size)
{
	call_fill(pen.record, call, call->size);
	record_commit(pen, RECORD_IO_BEGIN, call->name, sizeof(struct io_record) + extra_size);
	if (unlikely(call->caller & CALLER_IS_PATH))
		call_path_announce(call->caller & ~CALLER_IS_PATH);
}

void call_begin(struct call *call)
{
	descriptor_introduce(call->fd);
	find_caller(call);
	struct pen pen = record_begin(sizeof(struct io_record));
	if (likely(pen.record))
		commit_begin(pen, call, 0);
}

void call_begin_copy(struct call *call, int64_t target_offset)
{
	descriptor_introduce(call->fd);
	descriptor_introduce(call->flags);
	find_caller(call);
	struct pen pen = record_begin(sizeof(struct io_record) + sizeof(target_offset));
	struct io_record *record = pen.record;
	if (!record)
		return;
	memcpy(record->path, &target_offset, sizeof(target_offset));
	commit_begin(pen, call, sizeof(target_offset));
}

void call_begin_on_path(struct call *call, const char *path)
{
	descriptor_introduce(call->fd);
	find_caller(call);
	struct pen pen = record_begin(RECORD_MAX_SIZE);
	struct io_record *record = pen.record;
	if (record)
		commit_begin(pen, call, path_copy(record->path, call->fd, path));
}

void call_begin_closing(struct call *call)
{
	call_begin(call);
	/* Before the call: once it is closed, another thread may get the number. */
	descriptor_set_known(call->fd, false);
}

void call_end_with(const struct call *call, int64_t value)
{
	struct pen pen = record_begin(sizeof(struct io_record));
	if (likely(pen.record)) {
		call_fill(pen.record, call, value);
		record_commit(pen, RECORD_IO_END, call->name, sizeof(struct io_record));
	}
	if (unlikely(library.settings.kernel.mask & KERNEL_SOCKET_MASK) && value > 0)
		kernel_count_bytes(call, (uint64_t)value);
}

OWN_CALLS static int negated_errno(void)
{
	return -errno;
}

void call_end(const struct call *call, int64_t result)
{
	call_end_with(call, likely(result >= 0) ? result : negated_errno());
}

void call_end_with_path(struct call *call, int result, int folder, const char *path)
{
	call->fd = folder;
	descriptor_introduce(folder);
	struct pen pen = record_begin(RECORD_MAX_SIZE);
	struct io_record *record = pen.record;
	if (!record)
		return;
	call_fill(record, call, result >= 0 ? result : negated_errno());
	record_commit(pen, RECORD_IO_END, call->name,
		      sizeof(*record) + path_copy(record->path, folder, path));
}

void call_end_with_descriptor(const struct call *call, int fd)
{
	if (fd >= 0)
		descriptor_created(call, fd, call->flags);
	call_end(call, fd);
}
