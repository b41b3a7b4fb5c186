#include "preload/io/call.h"

#include "preload/io/pointers.h"
#include "preload/runtime/call_path.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/scopes.h"
#include "preload/runtime/str.h"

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

static inline uint64_t call_requested(const struct call *call)
{
	return call->size > 0 ? (uint64_t)call->size : 0;
}

static inline void find_call_path(struct call *call)
{
	if (likely(!library.settings.hides_io))
		call->call_path = call_path_identify(call->caller, MAX_STACK_OF_FREQUENT_CALL);
}

/** As in the writer: a call that is still running has its frame higher on the stack. */
static inline bool close_abandoned_calls(struct reservation reservation, const struct call *call)
{
	struct scope_stack *stack = scope_stack_of(reservation);
	bool has_any = false;
	while (stack && unlikely(stack->top->kind == SITE_IO_CALL) &&
	       stack->top->id <= (uintptr_t)call) {
		ring_commit(&reservation.level->ring, 0);
		scope_pop(stack, &reservation.level->ring, stack->top, 0);
		has_any = true;
	}
	return has_any;
}

/** The writer cannot follow the offset of a file once calls on it are folded. */
__attribute__((noinline)) static void
ask_for_offset(struct io_record *record, struct open_scope *scope, enum io_effect effect)
{
	if (record->offset != NO_OFFSET || (effect != EFFECT_READ && effect != EFFECT_WRITE))
		return;
	long offset = sys(lseek, record->fd, 0, SEEK_CUR);
	record->offset = offset < 0 ? NO_OFFSET : offset;
	scope->start = ticks_now();
}

/** @param path A hash of the path that the call names, or 0. */
static inline __attribute__((always_inline)) void commit_begin(struct reservation reservation,
							       const struct call *call,
							       size_t extra_size, uint64_t path)
{
	call_fill(reservation.record, call, call->size);
	enum io_effect effect = io_effect_of(call->name);
	bool has_abandoned = close_abandoned_calls(reservation, call);
	bool can_fold = effect_can_be_folded(effect) && call->fd < NAMED_FD_LIMIT && !has_abandoned;
	uint64_t request =
		(uint64_t)call->name * SIZE_CLASSES + size_class_of(call_requested(call));
	struct scope_opening opening = {
		.kind = SITE_IO_CALL,
		.record = RECORD_IO_BEGIN,
		.id = (uintptr_t)call,
		.key = scope_key_of_call(call->call_path, call->caller) +
		       descriptor_name(call->fd) + 3 * path + request,
		.choice = can_fold ? fold_choice_of_call(call->call_path) : FOLD_NEVER,
	};
	struct open_scope *scope = scope_open(reservation, &opening);
	if (scope && unlikely(scope->is_of_busy_site))
		ask_for_offset(reservation.record, scope, effect);
	scope_publish(reservation, scope, RECORD_IO_BEGIN, call->name,
		      sizeof(struct io_record) + extra_size);
}

void call_begin(struct call *call)
{
	descriptor_make_known(call->fd);
	find_call_path(call);
	struct reservation reservation = record_reserve(sizeof(struct io_record));
	if (likely(reservation.record))
		commit_begin(reservation, call, 0, 0);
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
	commit_begin(reservation, call, sizeof(target_offset), 0);
}

void call_begin_on_path(struct call *call, const char *path)
{
	descriptor_make_known(call->fd);
	find_call_path(call);
	struct reservation reservation = record_reserve(RECORD_MAX_SIZE);
	struct io_record *record = reservation.record;
	if (!record)
		return;
	size_t size = path_copy(record->path, call->fd, path);
	commit_begin(reservation, call, size, str_hash(record->path));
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
	enum io_effect effect = io_effect_of(call->name);
	if (library.passive)
		return;
	if ((effect == EFFECT_READ && !(call->flags & MSG_PEEK)) || effect == EFFECT_COPY)
		kernel_metrics_count_bytes(call->fd, SOCKET_RECEIVED, bytes);
	if (effect == EFFECT_WRITE || effect == EFFECT_COPY)
		kernel_metrics_count_bytes(effect == EFFECT_COPY ? call->flags : call->fd, 0,
					   bytes);
}

static inline struct fold_totals *close_scope(struct reservation reservation,
					      const struct call *call)
{
	return scope_close(reservation,
			   scope_find(scope_stack_of(reservation), SITE_IO_CALL, (uintptr_t)call));
}

static inline void commit_end(struct reservation reservation, const struct call *call,
			      int64_t value)
{
	struct fold_totals *totals = close_scope(reservation, call);
	if (!totals) {
		call_fill(reservation.record, call, value);
		record_commit(reservation, RECORD_IO_END, call->name, sizeof(struct io_record));
		return;
	}
	enum io_effect effect = io_effect_of(call->name);
	totals->values[TOTAL_REQUESTED] += call_requested(call);
	if (value < 0)
		totals->values[TOTAL_FAILURES]++;
	else if (effect == EFFECT_READ || effect == EFFECT_WRITE)
		totals->values[TOTAL_BYTES] += (uint64_t)value;
	level_release(reservation.level);
}

void call_end_with(const struct call *call, int64_t value)
{
	struct reservation reservation = record_reserve(sizeof(struct io_record));
	if (likely(reservation.record))
		commit_end(reservation, call, value);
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
	close_scope(reservation, call);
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
