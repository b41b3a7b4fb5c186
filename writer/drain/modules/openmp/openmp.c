/* Turns the OpenMP records of every runtime into teams, regions, tasks and locks. */
#include "writer/drain/core/hooks.h"
#include "writer/drain/modules/openmp/explicit_tasks.h"
#include "writer/drain/modules/openmp/locks.h"
#include "writer/drain/modules/openmp/teams.h"

static bool is_ignored(struct thread *thread, const struct record *record)
{
	if (unlikely(thread->is_in_folded_team) && record->kind == RECORD_OMP_ENTER)
		return true;
	return unlikely(thread->openmp->is_hidden_helper) && record->kind != RECORD_OMP_FORK &&
	       !timeline_find(thread, SCOPE_FORK, 0);
}

static void take_construct(struct thread *thread, const void *data)
{
	const struct omp_record *record = data;
	enum omp_construct construct = record->header.detail;
	/* These two have records of their own. */
	if (construct == OMP_PARALLEL || construct == OMP_TASK)
		thread->state->damaged_records++;
	else if (record->header.kind == RECORD_OMP_ENTER)
		construct_begin(thread, record);
	else if (record->header.kind == RECORD_OMP_LEAVE)
		timeline_close(thread, construct_find(thread, construct), record->header.time);
	else if (record->header.kind == RECORD_OMP_ACQUIRED)
		lock_acquired(thread, record);
	else
		lock_released(thread, record);
}

static void take_dependence(struct thread *thread, const void *data)
{
	const struct omp_record *record = data;
	timeline_event(thread, SPOOL_TASK_DEPEND, record->header.time,
		       FIELDS(record->header.detail, record->id));
}

static void count_unseen_fork(struct thread *thread, const void *data)
{
	(void)data;
	if (thread->stream)
		thread->state->openmp->unseen_forks++;
}

static void forget_process(struct process *process)
{
	teams_forget(process);
	hash_map_free(&process->openmp->locks);
}

static void forget_thread(struct thread *thread)
{
	array_free(&thread->openmp->held_locks);
}

static void checkpoint(struct drain_state *state)
{
	hash_map_for_each_pointer (struct process, process, &state->processes)
		teams_define_incomplete(process);
	defs_loss(&state->defs, state->openmp->unseen_forks,
		  "parallel regions are missing, with all their constructs: LLVM's OpenMP runtime "
		  "does not serve lo2s after a hard pause, under OMP_TOOL=disabled or "
		  "ThreadSanitizer, or in a program that is a tool itself; use omp_pause_soft, or "
		  "record without those");
	state->openmp->unseen_forks = 0;
}

#define TAKE_CONSTRUCT TAKE_WITH_DETAIL(take_construct, struct omp_record, OMP_CONSTRUCT_COUNT)

const struct drain_module openmp_drain_module = {
	.run_size = sizeof(struct openmp_run),
	.process_size = sizeof(struct openmp_process),
	.thread_size = sizeof(struct openmp_thread),
	.records[RECORD_OMP_FORK] = TAKE(team_fork, struct fork_record),
	.records[RECORD_OMP_UNSEEN_FORK] = TAKE(count_unseen_fork, struct omp_record),
	.records[RECORD_OMP_TEAM_BEGIN] = TAKE(team_begin, struct omp_record),
	.records[RECORD_OMP_JOIN] = TAKE(team_join, struct omp_record),
	.records[RECORD_OMP_ENTER] = TAKE_CONSTRUCT,
	.records[RECORD_OMP_LEAVE] = TAKE_CONSTRUCT,
	.records[RECORD_OMP_ACQUIRED] = TAKE_CONSTRUCT,
	.records[RECORD_OMP_RELEASED] = TAKE_CONSTRUCT,
	.records[RECORD_OMP_TASK_CREATE] = TAKE(task_create, struct omp_record),
	.records[RECORD_OMP_TASK_DEPEND] =
		TAKE_WITH_DETAIL(take_dependence, struct omp_record, DEPENDENCE_COUNT),
	.records[RECORD_OMP_TASK_SWITCH] = TAKE(task_switch, struct omp_record),
	.ignores = is_ignored,
	.exec = forget_process,
	.thread_exit = forget_thread,
	.process_exit = forget_process,
	.checkpoint = checkpoint,
	.finish = checkpoint,
};
