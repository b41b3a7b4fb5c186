#include "preload/io/call.h"

#include "preload/io/pointers.h"
#include "preload/runtime/call_path.h"
#include "preload/runtime/kernel_metrics.h"

static inline void call_fill(struct io_record *record, const struct call *call, int64_t value)
{
	record->fd = call->fd;
	record->flags = call->flags;
	record->caller = call->caller;
	record->call_path = call->call_path;
	record->frame = (uintptr_t)call;
	record->value = value;
	record->offset = call->offset;
}

static inline void find_call_path(struct call *call)
{
	if (likely(!library.settings.hides_io))
		call->call_path = call_path_identify(call->caller, MAX_STACK_OF_FREQUENT_CALL);
}

static inline void commit_begin(struct reservation reservation, const struct call *call,
				size_t extra_size)
{
	call_fill(reservation.record, call, call->size);
	record_commit(reservation, RECORD_IO_BEGIN, call->name,
		      sizeof(struct io_record) + extra_size);
}

void call_begin(struct call *call)
{
	descriptor_make_known(call->fd);
	find_call_path(call);
	struct reservation reservation = record_reserve(sizeof(struct io_record));
	if (likely(reservation.record))
		commit_begin(reservation, call, 0);
}

void call_begin_copy(struct call *call, int64_t target_offset)
{
	descriptor_make_known(call->fd);
	descriptor_make_known(call->flags);
	find_call_path(call);
	struct reservation reservation =
		record_reserve(sizeof(struct io_record) + sizeof(target_offset));
	struct io_record *record = reservation.record;
	if (!record)
		return;
	memcpy(record->path, &target_offset, sizeof(target_offset));
	commit_begin(reservation, call, sizeof(target_offset));
}

void call_begin_on_path(struct call *call, const char *path)
{
	descriptor_make_known(call->fd);
	find_call_path(call);
	struct reservation reservation = record_reserve(RECORD_MAX_SIZE);
	struct io_record *record = reservation.record;
	if (record)
		commit_begin(reservation, call, path_copy(record->path, call->fd, path));
}

void call_begin_closing(struct call *call)
{
	call_begin(call);
	/* Before the call: once it is closed, another thread may get the number. */
	descriptor_set_known(call->fd, false);
}

/** For the kernel metrics of sockets. */
__attribute__((noinline)) static void count_bytes(const struct call *call, uint64_t bytes)
{
#define EFFECT_OF(name, effect) EFFECT_##effect,
	static const uint8_t effects[] = { IO_CALLS(EFFECT_OF) };
	enum io_effect effect = effects[call->name];
	if (library.passive)
		return;
	if ((effect == EFFECT_READ && !(call->flags & MSG_PEEK)) || effect == EFFECT_COPY)
		kernel_metrics_count_bytes(call->fd, SOCKET_RECEIVED, bytes);
	if (effect == EFFECT_WRITE || effect == EFFECT_COPY)
		kernel_metrics_count_bytes(effect == EFFECT_COPY ? call->flags : call->fd, 0,
					   bytes);
}

void call_end_with(const struct call *call, int64_t value)
{
	struct reservation reservation = record_reserve(sizeof(struct io_record));
	if (likely(reservation.record)) {
		call_fill(reservation.record, call, value);
		record_commit(reservation, RECORD_IO_END, call->name, sizeof(struct io_record));
	}
	if (unlikely(library.settings.kernel.mask & KERNEL_SOCKET_MASK) && value > 0)
		count_bytes(call, (uint64_t)value);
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
	descriptor_make_known(folder);
	struct reservation reservation = record_reserve(RECORD_MAX_SIZE);
	struct io_record *record = reservation.record;
	if (!record)
		return;
	call_fill(record, call, result >= 0 ? result : negated_errno());
	record_commit(reservation, RECORD_IO_END, call->name,
		      sizeof(*record) + path_copy(record->path, folder, path));
}

void call_end_with_descriptor(const struct call *call, int fd)
{
	if (fd >= 0)
		descriptor_created(call->name, fd, call->flags);
	call_end(call, fd);
}
