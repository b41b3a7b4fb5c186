/* Ranks and communicators. */
#include "protocol/rank.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/modules/mpi/state.h"

/** A script may start several jobs. Each has one process of each rank. */
static uint32_t job_of(struct mpi_run *run, const struct mpi_rank_record *record)
{
	uint64_t starts = hash_map_get(&run->starts, record->size, record->rank) + 1;
	hash_map_put(&run->starts, record->size, record->rank, starts);
	if (!hash_map_get(&run->jobs, record->size, starts))
		hash_map_put(&run->jobs, record->size, starts, run->jobs.count + 1);
	return (uint32_t)hash_map_get(&run->jobs, record->size, starts);
}

void mpi_take_rank(struct thread *thread, const void *data)
{
	const struct mpi_rank_record *record = data;
	struct process *process = thread->process;
	if (record->rank >= record->size || record->size > MAX_RANK) {
		thread->state->damaged_records++;
		return;
	}
	process->mpi->job = job_of(thread->state->mpi, record);
	process->rank = record->rank + 1;
	/* Also under --delay, as the definitions that follow need their ids. */
	thread_define(thread);
	process_define(process);
	spool_define(thread->state->defs.spool, SPOOL_MPI_RANK,
		     FIELDS(thread->id, process->mpi->job, record->rank, record->size), NULL, 0);
}

void mpi_take_members(struct thread *thread, const void *data)
{
	const struct mpi_members_record *record = data;
	size_t size = record->header.detail * sizeof(*record->runs);
	if (sizeof(*record) + size > record->header.size)
		thread->state->damaged_records++;
	else if (thread->process->mpi->job)
		spool_define(thread->state->defs.spool, SPOOL_MPI_MEMBERS,
			     FIELDS(communicator_id(thread->process, record->communicator),
				    record->is_remote),
			     record->runs, size);
}

void mpi_take_communicator(struct thread *thread, const void *data)
{
	const struct mpi_communicator_record *record = data;
	const struct process *process = thread->process;
	if (process->mpi->job)
		spool_define(thread->state->defs.spool, SPOOL_MPI_COMMUNICATOR,
			     FIELDS(communicator_id(process, record->communicator),
				    communicator_id(process, record->parent), process->mpi->job,
				    record->header.detail, record->identity),
			     NULL, 0);
}
