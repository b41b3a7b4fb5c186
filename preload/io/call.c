#include "preload/io/call.h"

#include "preload/api/kernel.h"
#include "preload/call_path.h"
#include "preload/text.h"

static inline void find_caller(struct call *call)
{
	if (likely(!library.settings.hides_io))
		call->path = call_path_identify(call->caller, MAX_STACK_OF_FREQUENT_CALL);
}

static inline void commit_begin(struct pen pen, const struct call *call, size_t extra_size)
{
	call_fill(pen.record, call, call->size);
	record_commit(pen, RECORD_IO_BEGIN, call->name, sizeof(struct io_record) + extra_size);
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
