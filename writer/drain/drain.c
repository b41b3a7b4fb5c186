#include "writer/drain/drain.h"

#include "base/clock_map.h"
#include "base/heap.h"
#include "base/syscall.h"
#include "base/tsc.h"
#include "writer/drain/core/call_paths.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/core/pause.h"
#include "writer/drain/core/stacks.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"

#include <errno.h>

#define STEPS_PER_PROGRESS 256
#define LATE_EVENT_NS (100 * NS_PER_MS)
#define MAX_LAG_NS (200 * NS_PER_MS)
/** Far longer than a processor holds a store back. See scope_retract() in the library. */
#define STORE_DELAY_NS (50 * NS_PER_US)
/** More than two conversions of one TSC value differ by. */
#define CLOCK_TOLERANCE_NS NS_PER_US

#define DECLARE(name) extern const struct drain_module name##_drain_module;
#define ADDRESS_OF(name) &name##_drain_module,
DRAIN_MODULES(DECLARE)
static const struct drain_module *const module_table[] = { DRAIN_MODULES(ADDRESS_OF) };

struct reader {
	struct ring ring;
	uint64_t position, head, released;
	struct record next; /**< Its time is on the run's clock. */
	int32_t pid, tid;
	int64_t clock_offset;
};

struct drain {
	struct drain_state state;
	const struct drain_module *module_of_record[RECORD_KIND_COUNT];
	ARRAY(struct reader) readers; /**< By slot. */
	ARRAY(void *) heap;	      /**< Those with a record that is due, earliest first. */
	uint64_t horizon, now;
	uint64_t drained_until; /**< In ticks. */
	uint64_t totals_written_at;
	union {
		struct record header;
		struct owner_record owner;
		char bytes[RECORD_MAX_SIZE + 1];
	} record; /**< A copy of the one being read, which its thread can no longer change. */
};

struct drain *drain_create(const struct drain_setup *setup)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));

	for (size_t i = 0; i < DRAIN_MODULE_COUNT; i++) {
		for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++) {
			if (module_table[i]->records[kind].take)
				drain->module_of_record[kind] = module_table[i];
		}
	}
	struct drain_state *state = &drain->state;
	state->setup = *setup;
	state->module_table = module_table;
	state->before_window = setup->window_start != 0;
	defs_init(&state->defs, setup->spool);
	budget_init(&state->budget, &state->setup);
	metrics_init(state);
	timeline_init(state);
	stacks_init(state);
	state->call_paths = call_paths_create(setup);
	ALLOCATE_PARTS(state, state, run_size);
	CALL_HOOKS(state, start, state);
	return drain;
}

struct observations *drain_inbox(struct drain *drain)
{
	return &drain->state.inbox;
}

static void release(struct reader *reader)
{
	struct ring_control *control = reader->ring.control;
	reader->released = reader->position;
	control->tail = reader->position;
	if (control->producer_waits && atomic_exchange(&control->producer_waits, 0))
		futex_wake(&control->producer_waits);
}

static void copy_record(struct drain *drain, struct reader *reader)
{
	size_t size = reader->next.size;
	memcpy(drain->record.bytes, ring_at(&reader->ring, reader->position), size);
	drain->record.header = reader->next;
	drain->record.bytes[size] = '\0';
	reader->position += size;
}

/** Finds the next record that is an event, and notes on the way whose the records are. */
static enum ring_status skip_owners(struct drain *drain, struct reader *reader)
{
	struct record *next = &reader->next;
	for (;;) {
		enum ring_status status =
			ring_peek(&reader->ring, &reader->position, reader->head, next);
		if (status != RING_RECORD || next->kind != RECORD_OWNER ||
		    next->size != sizeof(struct owner_record))
			return status;
		copy_record(drain, reader);
		reader->pid = drain->record.owner.pid;
		reader->tid = drain->record.owner.tid;
		reader->clock_offset = drain->record.owner.clock_offset;
	}
}

/** @return Whether the ring has a record that is due. */
static bool peek(struct drain *drain, struct reader *reader)
{
	enum ring_status status = skip_owners(drain, reader);
	if (status == RING_DAMAGED) {
		drain->state.damaged_records++;
		reader->position = reader->head;
	}
	if (status != RING_RECORD)
		return false;
	struct record *next = &reader->next;
	if (next->time & TIME_IS_TSC)
		next->time = clock_map_convert(&drain->state.budget.tsc, next->time);
	else
		next->time -= (uint64_t)reader->clock_offset;
	/* A time from the future would block the ring for good. */
	if (unlikely(next->time > drain->now))
		next->time = drain->horizon;
	return next->time <= drain->horizon;
}

/** Hands the copied record to its module. @return false if it makes no sense. */
static bool dispatch(struct drain *drain, struct thread *thread)
{
	const struct record *record = &drain->record.header;
	if (!thread || record->kind >= RECORD_KIND_COUNT)
		return false;
	const struct drain_module *owner = drain->module_of_record[record->kind];
	if (!owner || !record_fits(&owner->records[record->kind], record))
		return false;
	const struct record_handler *handler = &owner->records[record->kind];
	thread->process->events++;
	if (!handler->ends_syscall_itself)
		timeline_leave_syscall(thread, record->time, 0);
	if (!owner->ignores || !owner->ignores(thread, record))
		handler->take(thread, record);
	return true;
}

/** Takes a ring's records up to @p limit, at least one. @return Whether more are due. */
static bool take_records(struct drain *drain, struct reader *reader, uint64_t limit)
{
	struct thread *thread = NULL;
	bool more = true;
	for (int step = 0; more && step < STEPS_PER_PROGRESS; step++) {
		if (step && reader->next.time > limit)
			break;
		if ((!thread || thread->tid != reader->tid) && reader->pid > 0 && reader->tid > 0)
			thread = thread_get(&drain->state, reader->pid, reader->tid,
					    reader->next.time);
		copy_record(drain, reader);
		if (unlikely(!dispatch(drain, thread)))
			drain->state.damaged_records++;
		more = peek(drain, reader);
	}
	if (!more || reader->position - reader->released >= reader->ring.size / 8)
		release(reader);
	return more;
}

static uint64_t next_time(const void *reader)
{
	return ((const struct reader *)reader)->next.time;
}

/** Moves the reader's head past the tentative records up to a time. @return Whether any is new. */
static bool admit_tentative(struct reader *reader, uint64_t until)
{
	if (reader->position - reader->head <= reader->ring.size)
		reader->head = reader->position;
	uint64_t start = reader->head, position = start;
	uint64_t end = atomic_load_explicit(&reader->ring.control->end, memory_order_acquire);
	struct record next;
	while (ring_peek(&reader->ring, &position, end, &next) == RING_RECORD) {
		uint64_t ticks = next.time & TIME_IS_TSC
					 ? next.time
					 : next.time - (uint64_t)reader->clock_offset;
		/* A header without a time is being overwritten. */
		if (!next.time || ticks > until)
			break;
		position += next.size;
		reader->head = position;
	}
	return reader->head != start;
}

/** @return Whether it has found tentative records that are due. */
static bool read_heads(struct drain *drain, uint64_t tentative_until)
{
	bool has_tentative = false;
	array_for_each (reader, &drain->readers) {
		reader->head =
			atomic_load_explicit(&reader->ring.control->head, memory_order_acquire);
		if (tentative_until)
			has_tentative |= admit_tentative(reader, tentative_until);
	}
	return has_tentative;
}

/** A scope that is open at the horizon becomes an event, so that all is read in order. */
static void read_heads_with_tentative(struct drain *drain)
{
	struct fold_schedule *schedule = &drain->state.setup.shm->schedule;
	uint64_t until = budget_ticks(&drain->state.budget, drain->horizon + CLOCK_TOLERANCE_NS);
	until = max_u64(until, drain->drained_until);
	schedule->drained_until = drain->drained_until = until;
	if (!read_heads(drain, until))
		return;
	/* A thread that has missed the new time is taking its records back at this moment. */
	struct timespec delay = timespec_from_ns(STORE_DELAY_NS);
	while (nanosleep(&delay, &delay) < 0 && errno == EINTR)
		;
	read_heads(drain, until);
}

static void gather_rings(struct drain *drain)
{
	struct shm *shm = drain->state.setup.shm;
	const struct shm_settings *settings = drain->state.setup.settings;
	size_t used = min_u64(shm->slots_used, settings->slot_count);
	for (uint32_t slot = (uint32_t)drain->readers.count; slot < used; slot++) {
		struct ring ring = { &shm->slots[slot].ring,
				     (char *)shm + shm_ring_offset(settings, slot),
				     settings->ring_size };
		array_append(&drain->readers, (struct reader){ .ring = ring });
	}
	budget_update(&drain->state.budget, drain->horizon);
	if (shm->has_folding)
		read_heads_with_tentative(drain);
	else
		read_heads(drain, 0);
	/* With room for the clocks of two CPUs to differ. */
	drain->now = trace_time(drain->state.setup.clock) + NS_PER_MS;
	array_for_each (reader, &drain->readers) {
		if (peek(drain, reader))
			array_append(&drain->heap, reader);
		else if (reader->position != reader->released)
			release(reader);
	}
	for (size_t i = drain->heap.count / 2; i-- > 0;)
		heap_sift_down(drain->heap.items, drain->heap.count, i, next_time);
}

static void take_from_rings(struct drain *drain, uint64_t limit)
{
	void **heap = drain->heap.items;
	for (unsigned turn = 1; drain->heap.count && next_time(heap[0]) <= limit; turn++) {
		uint64_t lead = heap_lead(heap, drain->heap.count, next_time);
		if (!take_records(drain, heap[0], min_u64(limit, lead)))
			heap[0] = heap[--drain->heap.count];
		heap_sift_down(heap, drain->heap.count, 0, next_time);
		if (turn % STEPS_PER_PROGRESS == 0)
			drain->state.setup.shm->progress++;
	}
}

static void observe(struct drain_state *state, const struct observation *seen)
{
	if (seen->event_set == CPU_WIDE_EVENT_SET) {
		CALL_HOOKS(state, cpu_observations[seen->kind], state, seen);
	} else {
		CALL_HOOKS(state, observations[seen->kind], state, seen);
	}
	state->folded_scopes = NULL;
}

static void merge_until(struct drain *drain, uint64_t horizon)
{
	drain->horizon = horizon;
	gather_rings(drain);
	struct observation **items = drain->state.inbox.list.items;
	size_t count = drain->state.inbox.list.count, done = 0;
	for (size_t i = 0; i < count && drain->state.setup.shm->has_folding; i++) {
		CALL_HOOKS(&drain->state, preview, &drain->state, items[i]);
	}
	if (count)
		qsort(items, count, sizeof(struct observation *), observation_compare);
	for (; done < count && items[done]->time <= horizon; done++) {
		take_from_rings(drain, items[done]->time);
		observe(&drain->state, items[done]);
		free(items[done]);
		if (done % STEPS_PER_PROGRESS == 0)
			drain->state.setup.shm->progress++;
	}
	take_from_rings(drain, horizon);
	if (done)
		memmove(items, items + done, (count - done) * sizeof(struct observation *));
	drain->state.inbox.list.count -= done;
	drain->state.setup.shm->progress++;
}

uint64_t drain_lag(struct drain *drain)
{
	struct shm *shm = drain->state.setup.shm;
	bool is_awaited = atomic_exchange(&shm->is_awaited, 0);
	return shm->has_folding && !is_awaited ? min_u64(drain->state.budget.long_time, MAX_LAG_NS)
					       : 0;
}

void drain_advance(struct drain *drain, uint64_t horizon)
{
	horizon = max_u64(horizon, drain->horizon);
	struct drain_state *state = &drain->state;
	uint64_t start = state->setup.window_start;
	if (state->before_window && horizon >= start) {
		merge_until(drain, start);
		state->time = start;
		CALL_HOOKS(state, before_window_opens, state);
		state->before_window = false;
		for_each_thread (thread, state)
			timeline_start_stream(thread, start);
		CALL_HOOKS(state, window_opens, state);
	}
	merge_until(drain, horizon);
}

void drain_read_kernel_metrics(struct drain *drain)
{
	CALL_HOOKS(&drain->state, poll, &drain->state);
}

void drain_checkpoint(struct drain *drain)
{
	struct drain_state *state = &drain->state;
	uint64_t time = drain->horizon;
	for_each_thread (thread, state) {
		timeline_show_off_cpu(thread, time - LATE_EVENT_NS);
		pause_show(thread, time - LATE_EVENT_NS);
	}
	state->time = time;
	state->are_totals_due = time - drain->totals_written_at >= state->budget.totals_period;
	if (state->are_totals_due)
		drain->totals_written_at = time;
	CALL_HOOKS(state, checkpoint, state);
	for_each_thread (thread, state)
		timeline_write_totals(thread, time, state->are_totals_due);
	defs_save_binaries(&state->defs);
	dso_set_release_displaced(state->unwinder->dsos);
}

unsigned drain_weight_bits(void *drain, int tid)
{
	const struct thread *thread = thread_find(&((struct drain *)drain)->state, tid);
	return thread ? process_weight_bits(thread->process) : 0;
}

void drain_close_totals(struct drain *drain)
{
	drain_checkpoint(drain);
	drain->state.are_totals_closed = true;
}

void drain_finish(struct drain *drain, uint64_t time, const char *io_remedy)
{
	struct drain_state *state = &drain->state;
	state->time = time;
	state->is_finishing = true;
	state->io_remedy = io_remedy;
	/* Later observations lie past the end of the trace, but losses belong to it. */
	array_for_each (seen, &state->inbox.list) {
		if ((*seen)->kind == OBSERVED_LOSS || (*seen)->kind == OBSERVED_NOTE)
			observe(state, *seen);
	}
	if (state->before_window)
		defs_note(&state->defs, "the program ended before --delay was over");
	tasks_end_all(state, time);
	CALL_HOOKS(state, finish, state);
	free_parts(state->parts);
	metrics_deinit(state);
	call_paths_destroy(state->call_paths);
	defs_deinit(&state->defs);
	stacks_deinit(state);
	observations_free(&state->inbox);
	array_free(&drain->readers);
	array_free(&drain->heap);
	free(drain);
}
