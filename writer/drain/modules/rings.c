/* What the library says about its own recording: copied stacks, waits for room, and drops. */
#include "writer/drain/core/call_paths.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/timeline.h"

/** How much of each count in the shared memory has been reported. */
struct rings_run {
	uint64_t dropped_while_stuck, dropped_without_ring, passive_processes;
};

static void begin_wait(struct thread *thread, const void *data)
{
	const struct record *record = data;
	uint32_t region = defs_artificial_region(&thread->state->defs, WRITER_WAIT_NAME);
	timeline_enter(thread, record->time, SCOPE_RING_WAIT, 0, region);
}

static void end_wait(struct thread *thread, const void *data)
{
	const struct record *record = data;
	timeline_close(thread, timeline_find(thread, SCOPE_RING_WAIT, 0), record->time);
}

static void report_losses(struct drain_state *state)
{
	const struct shm *shm = state->setup.shm;
	struct rings_run *reported = state->rings;
	defs_loss_so_far(
		&state->defs, &reported->dropped_while_stuck, shm->dropped_while_stuck,
		"the program's events were dropped while the writer made no progress; keep "
		"it running, write to a quicker disk, or raise --ringbuf-size");
	defs_loss_so_far(
		&state->defs, &reported->dropped_without_ring, shm->dropped_without_ring,
		"the program's events came from threads without an event ring; there are at "
		"most 8192, fewer under ulimit -v or -f, and none for a raw clone that shares "
		"its parent's thread-local storage");
	defs_loss_so_far(
		&state->defs, &reported->passive_processes, shm->passive_processes,
		"processes were only sampled from the moment they set a strict seccomp filter "
		"or ran under Valgrind; record them without it to see their other events");
	defs_loss(&state->defs, state->damaged_records,
		  "records in event rings were overwritten; the program writes through a stray "
		  "pointer");
	state->damaged_records = 0;
}

const struct drain_module rings_drain_module = {
	.run_size = sizeof(struct rings_run),
	.records[RECORD_STACK] = TAKE(call_path_take_stack, struct stack_record),
	.records[RECORD_WAIT_BEGIN] = TAKE(begin_wait, struct record),
	.records[RECORD_WAIT_END] = TAKE(end_wait, struct record),
	.checkpoint = report_losses,
	.finish = report_losses,
};
