/* Takes the records of every accelerator back end, and accounts for what was lost. */
#include "writer/drain/core/hooks.h"
#include "writer/drain/modules/accelerators/calls.h"
#include "writer/drain/modules/accelerators/devices.h"

static void report(struct drain_state *state, enum accelerator accelerator, uint64_t count,
		   const char *cause)
{
	AUTO_FREE char *sentence =
		xasprintf("--accel %s: %s", accelerator_names[accelerator].name, cause);
	if (count)
		defs_loss(&state->defs, count, sentence);
	else
		defs_note(&state->defs, "%s", sentence);
}

static void take_message(struct thread *thread, const void *data)
{
	const struct message_record *record = data;
	enum accelerator accelerator = record->header.detail;
	struct backend_state *backend = backend_of(thread->process, accelerator);
	if (record->kind == MESSAGE_DEVICE_NAME) {
		device_name(thread, accelerator, (uint32_t)record->number, record->text);
	} else if (record->kind == MESSAGE_DROPPED && record->number) {
		backend->awaited -= min_u64(backend->awaited, record->number);
		report(thread->state, accelerator, record->number,
		       "the vendor's library dropped records of the devices; empty its buffers "
		       "more often, with a smaller -i");
	} else if (record->kind == MESSAGE_NOTE) {
		report(thread->state, accelerator, 0, record->text);
	} else if (record->kind == MESSAGE_BUFFERING) {
		backend->buffering_since = record->header.time;
	} else if (record->kind == MESSAGE_FLUSHED_AT_EXIT) {
		/* Those that are left have failed, or were captured in a graph. */
		backend->awaited = 0;
		backend->has_flushed = true;
	} else if (record->kind >= MESSAGE_KIND_COUNT) {
		thread->state->damaged_records++;
	}
}

/** A back end without streams is read by a collector, and writes no records. */
static bool is_damaged(struct thread *thread, const struct record *record)
{
	if (accelerator_terms[record->detail].stream)
		return false;
	thread->state->damaged_records++;
	return true;
}

static void forget_process(struct process *process)
{
	for (enum accelerator accelerator = 0; accelerator < ACCELERATOR_COUNT; accelerator++) {
		struct backend_state *backend = backend_of(process, accelerator);
		bool may_lack_more = !backend->reports_calls && !backend->has_flushed;
		if (backend->buffering_since && (backend->awaited || may_lack_more))
			report(process->state, accelerator, backend->awaited,
			       "the last activity of the devices is missing, as a process or "
			       "the recording ended before it was handed over; a smaller -i "
			       "loses less");
		devices_close(process->state, backend);
		hash_map_free(&backend->launches);
		hash_map_free(&backend->older_launches);
		*backend = (struct backend_state){ 0 };
	}
}

static void checkpoint(struct drain_state *state)
{
	hash_map_for_each_pointer (struct process, process, &state->processes) {
		for (enum accelerator accelerator = 0; accelerator < ACCELERATOR_COUNT;
		     accelerator++)
			devices_write_totals(state, backend_of(process, accelerator),
					     state->are_totals_due);
	}
}

static void finish(struct drain_state *state)
{
	struct accelerators_run *run = state->accelerators;
	for (enum accelerator accelerator = 0; accelerator < ACCELERATOR_COUNT; accelerator++) {
		bool is_wanted =
			state->setup.settings->domains & domain_of_accelerator(accelerator);
		if (!is_wanted || run->has_device[accelerator])
			continue;
		const char *remedy = "; that takes LLVM's libomptarget, and the folder of its "
				     "libomp.so in LD_LIBRARY_PATH";
		defs_note(&state->defs, "--accel %s: no activity of a device was recorded%s",
			  accelerator_names[accelerator].name,
			  accelerator == ACCELERATOR_OPENMP ? remedy : "");
	}
	defs_loss(&state->defs, run->untimed,
		  "activities of devices came without sound times; let the program wait for its "
		  "devices before it ends");
	defs_loss(&state->defs, run->without_stream,
		  "activities were on more than 256 devices of one process");
	if (run->has_merged_names)
		defs_note(&state->defs,
			  "16384 names of kernels are kept, and later ones are <other names>");
	bounded_names_free(&run->regions);
}

#define TAKE_FROM_BACKEND(function, type) TAKE_WITH_DETAIL(function, type, ACCELERATOR_COUNT)

const struct drain_module accelerators_drain_module = {
	.run_size = sizeof(struct accelerators_run),
	.process_size = sizeof(struct accelerators_process),
	.records[RECORD_ACTIVITY] = TAKE_FROM_BACKEND(device_add_activity, struct activity_record),
	.records[RECORD_RUNTIME_CALL] = TAKE_FROM_BACKEND(call_begin, struct runtime_call_record),
	.records[RECORD_RUNTIME_RETURN] = TAKE_FROM_BACKEND(call_end, struct record),
	.records[RECORD_ACCELERATOR_MESSAGE] =
		TAKE_FROM_BACKEND(take_message, struct message_record),
	.ignores = is_damaged,
	.fork = devices_inherit,
	.exec = forget_process,
	.process_exit = forget_process,
	.checkpoint = checkpoint,
	.finish = finish,
};
