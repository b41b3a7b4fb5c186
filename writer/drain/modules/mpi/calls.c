/* MPI calls as regions, and the events inside them. */
#include "writer/drain/core/caller.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/mpi/state.h"

#define CALL_ROW(name, kind, operation, ...) { "MPI_" #name, KIND_##kind, OPERATION_##operation },
static const struct {
	const char *name;
	enum mpi_kind kind;
	enum mpi_operation operation;
} calls[] = { MPI_CALLS(CALL_ROW, CALL_ROW) };

static enum spool_role role_of_collective(enum mpi_operation operation)
{
	switch (operation) {
	case OPERATION_BARRIER:
		return ROLE_MPI_BARRIER;
	case OPERATION_BCAST:
	case OPERATION_SCATTER:
	case OPERATION_SCATTERV:
		return ROLE_MPI_ONE_TO_ALL;
	case OPERATION_GATHER:
	case OPERATION_GATHERV:
	case OPERATION_REDUCE:
		return ROLE_MPI_ALL_TO_ONE;
	case OPERATION_SCAN:
	case OPERATION_EXSCAN:
		return ROLE_MPI_OTHER_COLLECTIVE;
	default:
		return ROLE_MPI_ALL_TO_ALL;
	}
}

static enum spool_role role_of(enum mpi_call_name call)
{
	enum mpi_kind kind = calls[call].kind;
	if (kind == KIND_COLLECTIVE)
		return role_of_collective(calls[call].operation);
	if (kind == KIND_NEIGHBOR)
		return ROLE_MPI_OTHER_COLLECTIVE;
	if (kind >= KIND_MESSAGE && kind <= KIND_CANCEL)
		return ROLE_MPI_POINT_TO_POINT;
	if (kind >= KIND_WINDOW_CREATE && kind <= KIND_EPOCH)
		return ROLE_MPI_ONE_SIDED;
	if (kind == KIND_FILE)
		return ROLE_MPI_FILE;
	return kind == KIND_FILE_CONTROL ? ROLE_MPI_FILE_CONTROL : ROLE_MPI_CALL;
}

/** The call's region stands for the frames of Fortran's and C++'s bindings. */
static bool is_binding(struct dso *dso)
{
	static const char *const bindings[] = {
		"libmpi_mpifh", "libmpi_usempif08", "libmpi_usempi", "libmpi_usempi_ignore_tkr",
		"libmpi_cxx",	"libmpifort",	    "libmpichfort",  "libmpicxx",
		"libmpichcxx",
	};
	return dso_is_one_of(dso, bindings, COUNT_OF(bindings));
}

static void begin_call(struct thread *thread, const void *data)
{
	const struct mpi_begin_record *record = data;
	struct drain_state *state = thread->state;
	enum mpi_call_name call = record->header.detail;
	uint32_t *region = &state->mpi->regions[call];
	if (unlikely(!*region))
		*region = defs_region(&state->defs, role_of(call), NAMING_PLAIN, calls[call].name);
	/* Calls do not nest, so an open one was left by an exception. */
	timeline_close(thread, timeline_find(thread, SCOPE_MPI_CALL, 0), record->header.time);
	struct caller caller;
	static const struct call_path_rules rules = { is_binding, MAX_FRAMES_OF_FREQUENT_CALL };
	struct code_address address = find_caller(thread, record->caller, record->call_path, &rules,
						  record->header.time, &caller);
	uint32_t node = defs_node(&state->defs, caller.node, *region, address);
	struct scope scope = { .type = SCOPE_MPI_CALL,
			       .opening = SPOOL_ENTER,
			       .fields = { node },
			       .node = node,
			       .region = *region,
			       .directive.address = address,
			       .entry_frame = caller.entry_frame,
			       .totals.class = record->sends_tiny_message != 0 };
	timeline_open(thread, record->header.time, &scope);
	if (!thread->mpi->read_at)
		thread->mpi->read_at = record->header.time;
}

static void take_event(struct thread *thread, const void *data)
{
	const struct mpi_event_record *record = data;
	const struct mpi_event *event = &record->event;
	struct mpi_process *process = thread->process->mpi;
	if (!thread->stream) {
		process->is_thinned = true;
		return;
	}
	if (unlikely(process->is_thinned && !thread->mpi->is_thinned)) {
		thread->mpi->is_thinned = true;
		timeline_event(thread, SPOOL_MPI_THINNED, record->header.time, NULL);
	}
	timeline_event(thread, SPOOL_MPI, record->header.time,
		       FIELDS(record->header.detail,
			      communicator_id(thread->process, event->communicator), event->peer,
			      event->tag, event->sequence, event->sent, event->received,
			      event->request));
}

static void end_call(struct thread *thread, const void *data)
{
	const struct mpi_end_record *record = data;
	const struct scope *call = timeline_find(thread, SCOPE_MPI_CALL, 0);
	if (!call)
		return;
	uint64_t time = record->header.time, polled = 0;
	if (record->polled_since)
		polled = time -
			 min_u64(budget_time(&thread->state->budget, record->polled_since), time);
	timeline_close_from(thread, (size_t)(call - thread->scopes.items) + 1, time);
	if (record->bytes || polled)
		timeline_event(thread, SPOOL_MPI_RESULT, time, FIELDS(record->bytes, polled));
	timeline_leave(thread, time, 0);
}

static void take_notice(struct thread *thread, const void *data)
{
	static const char *const sentences[NOTICE_COUNT] = {
		[NOTICE_UNKNOWN_MPI] =
			"MPI calls are not recorded, as the program's MPI has none of the "
			"binary interfaces of Open MPI, MPICH and MPI 5; samples still show its "
			"functions",
		[NOTICE_NOT_REDIRECTED] =
			"MPI calls are not recorded, as the system does not let the "
			"process change the symbols of its MPI library; check its limits and its "
			"security policy",
		[NOTICE_UNKNOWN_COMMUNICATOR] =
			"some MPI calls have no messages in the trace, as their "
			"communicators come from a session or reach into another job",
	};
	const struct record *record = data;
	struct mpi_run *run = thread->state->mpi;
	if (record->detail == NOTICE_FOLDED)
		thread->process->mpi->is_thinned = true;
	else if (!run->has_noted[record->detail])
		defs_note(&thread->state->defs, "%s", sentences[record->detail]);
	run->has_noted[record->detail] = true;
}

static void read_all_receivers(struct drain_state *state)
{
	for_each_thread (thread, state)
		mpi_read_receivers(thread, state->time);
}

static void end_thread(struct thread *thread)
{
	mpi_read_receivers(thread, thread->last_time);
	array_free(&thread->mpi->seen);
}

static void end_program(struct process *process)
{
	end_thread(process->threads.items[0]);
}

static void finish(struct drain_state *state)
{
	hash_map_free(&state->mpi->starts);
	hash_map_free(&state->mpi->jobs);
}

const struct drain_module mpi_drain_module = {
	.run_size = sizeof(struct mpi_run),
	.process_size = sizeof(struct mpi_process),
	.thread_size = sizeof(struct mpi_thread),
	.records[RECORD_MPI_BEGIN] =
		TAKE_WITH_DETAIL(begin_call, struct mpi_begin_record, MPI_CALL_COUNT),
	.records[RECORD_MPI_EVENT] =
		TAKE_WITH_DETAIL(take_event, struct mpi_event_record, MPI_EVENT_KINDS),
	.records[RECORD_MPI_END] = TAKE(end_call, struct mpi_end_record),
	.records[RECORD_MPI_RANK] = TAKE(mpi_take_rank, struct mpi_rank_record),
	.records[RECORD_MPI_MEMBERS] = TAKE(mpi_take_members, struct mpi_members_record),
	.records[RECORD_MPI_COMMUNICATOR] = TAKE_WITH_DETAIL(
		mpi_take_communicator, struct mpi_communicator_record, COMMUNICATOR_KINDS),
	.records[RECORD_MPI_NOTICE] = TAKE_WITH_DETAIL(take_notice, struct record, NOTICE_COUNT),
	.exec = end_program,
	.thread_exit = end_thread,
	.before_window_opens = read_all_receivers,
	.checkpoint = read_all_receivers,
	.finish = finish,
};
