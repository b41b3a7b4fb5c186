#include "writer/drain/drain.h"

#include "base/clock_map.h"
#include "base/heap.h"
#include "base/tsc.h"
#include "writer/drain/accelerators/accelerators.h"
#include "writer/drain/api/api.h"
#include "writer/drain/io/io.h"
#include "writer/drain/openmp/openmp.h"
#include "writer/drain/samples.h"
#include "writer/drain/syscalls.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

#define STEPS_PER_PROGRESS 256
#define LATE_EVENT_NS (100 * NS_PER_MS)

struct reader {
	struct ring ring;
	uint64_t position, head, released;
	struct record next; /**< Its time is on the run's clock. */
	int32_t pid, tid;
	int64_t clock_offset;
};

struct drain {
	struct drain_setup setup;
	struct model model;
	struct observations inbox;
	ARRAY(struct reader) readers; /**< By slot. */
	ARRAY(void *) heap;	      /**< Those with a record that is due, earliest first. */
	struct clock_map ticks;
	uint64_t horizon, now;
	uint64_t damaged, dropped_while_stuck, dropped_without_ring, passive_processes;
	uint64_t unanswered_processes;
	union {
		struct record header;
		struct owner_record owner;
		struct io_record io;
		struct stack_record stack;
		char bytes[RECORD_MAX_SIZE + 1];
	} record; /**< A copy of the one being read, which its writer can no longer change. */
};

static uint64_t read_ticks(void)
{
	return tsc_read(true);
}

struct drain *drain_create(const struct drain_setup *setup)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));
	drain->setup = *setup;
	if (setup->settings->uses_tsc)
		clock_map_init(&drain->ticks, setup->clock, read_ticks);
	struct model *model = &drain->model;
	struct catalog *catalog = &model->catalog;
	catalog->spool = setup->spool;
	model->unwinder = unwinder_create();
	model->muted = setup->window_start;
	model->window_start = setup->window_start;
	model->scheduling = setup->scheduling;
	model->disassemble = setup->disassemble;
	model->program_user = setup->program_user;
	model->blocked_region = catalog_region(catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<blocked>");
	model->preempted_region =
		catalog_region(catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<preempted>");
	model->ring_wait_region =
		catalog_region(catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, "<waiting for writer>");
	model->call_paths.cache = (void *)((char *)setup->shm + shm_header_size(setup->settings));
	model->call_paths.cache_size = setup->settings->call_path_cache_size;
	api_init(model, setup->settings);
	accelerators_init(model, setup->settings);
	counters_init(model, setup->counters);
	samples_init(model);
	return drain;
}

struct observations *drain_inbox(struct drain *drain)
{
	return &drain->inbox;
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

/** @return Whether the ring has a record that is due. */
static bool peek(struct drain *drain, struct reader *reader)
{
	struct record *next = &reader->next;
	enum ring_status status;
	while ((status = ring_peek(&reader->ring, &reader->position, reader->head, next)) ==
		       RING_RECORD &&
	       next->kind == RECORD_OWNER && next->size == sizeof(struct owner_record)) {
		copy_record(drain, reader);
		reader->pid = drain->record.owner.pid;
		reader->tid = drain->record.owner.tid;
		reader->clock_offset = drain->record.owner.clock_offset;
	}
	if (status == RING_DAMAGED) {
		drain->damaged++;
		reader->position = reader->head;
	}
	if (status != RING_RECORD)
		return false;
	next->time = next->time & TIME_IS_TSC ? clock_map_convert(&drain->ticks, next->time)
					      : next->time - (uint64_t)reader->clock_offset;
	/* A time from the future would block the ring for good. */
	if (unlikely(next->time > drain->now))
		next->time = drain->horizon;
	return next->time <= drain->horizon;
}

/** @return false if it makes no sense. */
static bool dispatch(struct drain *drain, struct thread *thread)
{
	const struct record *header = &drain->record.header;
	if (header->kind != RECORD_IO_END)
		syscall_leave(thread, header->time, 0);
	if (header->kind >= RECORD_IO_BEGIN && header->kind <= RECORD_IO_FINISHED)
		return unlikely(drain->setup.settings->hides_io) ||
		       io_take_record(thread, &drain->record.io);
	if (header->kind >= RECORD_OMP_FORK && header->kind < RECORD_KIND_COUNT)
		return openmp_take_record(thread, header);
	if (header->kind >= RECORD_ACTIVITY && header->kind <= RECORD_ACCELERATOR_MESSAGE)
		return accelerators_take_record(thread, header);
	if (header->kind == RECORD_STACK && header->size >= sizeof(struct stack_record)) {
		call_path_take_stack(thread, &drain->record.stack);
	} else if (header->kind == RECORD_WAIT_BEGIN) {
		timeline_enter(thread, header->time, SCOPE_RING_WAIT, 0,
			       drain->model.ring_wait_region, (struct site){ 0 });
	} else if (header->kind == RECORD_WAIT_END) {
		timeline_close(thread, timeline_find(thread, SCOPE_RING_WAIT, 0), header->time);
	} else {
		return api_take_record(thread, header);
	}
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
			thread = thread_get(&drain->model, reader->pid, reader->tid,
					    reader->next.time);
		copy_record(drain, reader);
		if (unlikely(!thread || !dispatch(drain, thread)))
			drain->damaged++;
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

static void gather_rings(struct drain *drain)
{
	struct shm *shm = drain->setup.shm;
	const struct shm_settings *settings = drain->setup.settings;
	size_t used = min_u64(shm->slots_used, settings->slot_count);
	for (uint32_t slot = (uint32_t)drain->readers.count; slot < used; slot++) {
		struct ring ring = { &shm->slots[slot].ring,
				     (char *)shm + shm_ring_offset(settings, slot),
				     settings->ring_size };
		array_append(&drain->readers, (struct reader){ .ring = ring });
	}
	array_for_each (reader, &drain->readers)
		reader->head =
			atomic_load_explicit(&reader->ring.control->head, memory_order_acquire);
	if (settings->uses_tsc)
		clock_map_update(&drain->ticks);
	/* With room for the clocks of two CPUs to differ. */
	drain->now = trace_time(drain->setup.clock) + NS_PER_MS;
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
			drain->setup.shm->progress++;
	}
}

static void observe(struct drain *drain, const struct observation *seen)
{
	struct model *model = &drain->model;
	if (seen->event_set == CPU_WIDE_EVENT_SET) {
		cpus_observe(model, seen);
		return;
	}
	if (model->counters.layout)
		counters_observe(model, seen);
	if (unlikely(model->api.has_paused) && seen->kind == OBSERVED_SAMPLE &&
	    pause_hides_process(model, seen->pid))
		return;
	if (seen->kind == OBSERVED_SAMPLE)
		samples_observe(model, seen);
	else if (seen->kind == OBSERVED_IO)
		io_take_record(thread_get(model, seen->pid, seen->tid, seen->time),
			       (const struct io_record *)seen->data);
	else if (seen->kind == OBSERVED_KERNEL)
		kernel_metrics_observe(model, seen);
	else if (seen->kind == OBSERVED_COLLECTED)
		collected_observe(model, seen);
	else if (seen->kind == OBSERVED_LOSS)
		catalog_loss(&model->catalog, seen->lost_count, (const char *)seen->data);
	else if (seen->kind == OBSERVED_NOTE)
		catalog_note(&model->catalog, (const char *)seen->data);
	else if (seen->tid > 0)
		tasks_observe(model, seen);
}

static void merge_until(struct drain *drain, uint64_t horizon)
{
	drain->horizon = horizon;
	gather_rings(drain);
	struct observation **items = drain->inbox.list.items;
	size_t count = drain->inbox.list.count, done = 0;
	if (count)
		qsort(items, count, sizeof(struct observation *), observation_compare);
	for (; done < count && items[done]->time <= horizon; done++) {
		take_from_rings(drain, items[done]->time);
		observe(drain, items[done]);
		free(items[done]);
		if (done % STEPS_PER_PROGRESS == 0)
			drain->setup.shm->progress++;
	}
	take_from_rings(drain, horizon);
	if (done)
		memmove(items, items + done, (count - done) * sizeof(struct observation *));
	drain->inbox.list.count -= done;
	drain->setup.shm->progress++;
}

void drain_advance(struct drain *drain, uint64_t horizon)
{
	struct model *model = &drain->model;
	uint64_t start = drain->setup.window_start;
	if (model->muted && horizon >= start) {
		merge_until(drain, start);
		model->muted = false;
		model_for_each_thread(thread, model) timeline_reveal(thread, start);
		cpus_reveal(model, start);
	}
	merge_until(drain, horizon);
}

void drain_read_kernel_metrics(struct drain *drain)
{
	kernel_metrics_poll(&drain->model, drain->setup.clock, &drain->inbox);
}

static void report_drops(struct drain *drain, uint64_t *reported, uint64_t total,
			 const char *sentence)
{
	if (total > *reported)
		catalog_loss(&drain->model.catalog, total - *reported, sentence);
	*reported = max_u64(*reported, total);
}

static void report_losses(struct drain *drain)
{
	const struct shm *shm = drain->setup.shm;
	report_drops(drain, &drain->dropped_while_stuck, shm->dropped_while_stuck,
		     "the program's events were dropped while the writer made no progress; keep "
		     "it running, write to a quicker disk, or raise --ringbuf-size");
	report_drops(drain, &drain->unanswered_processes, shm->unanswered_processes,
		     "processes started while the writer did not answer, so their OpenMP and I/O "
		     "are missing; keep the writer running");
	report_drops(drain, &drain->dropped_without_ring, shm->dropped_without_ring,
		     "the program's events came from threads without an event ring; there are at "
		     "most 8192, fewer under ulimit -v or -f, and none for a raw clone that shares "
		     "its parent's thread-local storage");
	report_drops(drain, &drain->passive_processes, shm->passive_processes,
		     "processes were only sampled from the moment they set a strict seccomp filter "
		     "or ran under Valgrind; record them without it to see their other events");
	catalog_loss(&drain->model.catalog, drain->damaged,
		     "records in event rings were overwritten; the program writes through a stray "
		     "pointer");
	drain->damaged = 0;
	openmp_report_losses(&drain->model);
}

void drain_checkpoint(struct drain *drain, uint64_t time)
{
	model_for_each_thread(thread, &drain->model)
	{
		timeline_show_absence(thread, time - LATE_EVENT_NS);
		pause_show(thread, time - LATE_EVENT_NS);
	}
	hash_map_for_each (entry, &drain->model.processes)
		openmp_define_teams(&drain->model, (void *)(uintptr_t)entry->value);
	cpus_checkpoint(&drain->model, time);
	catalog_save_binaries(&drain->model.catalog);
	unwinder_release_displaced(drain->model.unwinder);
	report_losses(drain);
}

void drain_finish(struct drain *drain, uint64_t time, const char *io_remedy)
{
	struct model *model = &drain->model;
	/* Later observations lie past the end of the trace, but losses belong to it. */
	array_for_each (seen, &drain->inbox.list) {
		if ((*seen)->kind == OBSERVED_LOSS || (*seen)->kind == OBSERVED_NOTE)
			observe(drain, *seen);
	}
	if (drain->setup.shm->processes_without_stdio)
		catalog_note(
			&model->catalog,
			"bytes moved by stdio are missing: this C library's streams work in an "
			"unknown way, or another tool has hooked them");
	if (model->muted)
		catalog_note(&model->catalog, "the program ended before --delay was over");
	tasks_end_all(model, time);
	cpus_finish(model, time);
	AUTO_FREE char *unrecorded =
		io_remedy ? unrecorded_sentence(&model->unrecorded, io_remedy) : NULL;
	if (unrecorded)
		catalog_note(&model->catalog, unrecorded);
	report_losses(drain);
	/* Those that got no answer are among these, and have been counted. */
	if (io_remedy)
		report_drops(drain, &drain->unanswered_processes, model->unrecorded.out_of_reach,
			     "processes loaded the library but did not reach the writer, so their "
			     "OpenMP and I/O are missing; let them share its network namespace or "
			     "its /dev/shm, and set no strict seccomp filter");
	api_deinit(model);
	collected_deinit(&model->collected);
	io_deinit(model);
	accelerators_deinit(model);
	call_paths_deinit(&model->call_paths);
	samples_deinit(model);
	catalog_deinit(&model->catalog);
	unwinder_destroy(model->unwinder);
	observations_free(&drain->inbox);
	array_free(&drain->readers);
	array_free(&drain->heap);
	free(drain);
}
