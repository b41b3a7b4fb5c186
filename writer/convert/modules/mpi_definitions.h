/* MPI's ranks, communicators and windows. Each is defined once, however many ranks have it. */
#pragma once

#include "writer/convert/core/definition_writer.h"

struct mpi_job {
	uint32_t first, size; /**< Its ranks' places among all. */
};

struct mpi_communicator {

	uint32_t name;
	uint32_t parent; /**< NONE without one. */
	uint32_t group;	 /**< NONE for MPI_COMM_SELF. */
	uint32_t window; /**< Its reference as one, or NONE. */
};

struct mpi_trace {
	ARRAY(struct mpi_job) jobs;
	ARRAY(uint64_t)
	locations; /**< Of the ranks of all jobs. Undefined where none is recorded. */
	ARRAY(struct mpi_communicator) communicators; /**< The first is MPI_COMM_SELF. */
	struct string_set groups;		      /**< Of places among all ranks. */
	struct hash_map by_id, by_identity;	      /**< To an index plus 1, as is the next. */
	struct hash_map job_indices;
	/** By an intercommunicator's id: where the remote group starts among its members, unless at
	 * 0. */
	struct hash_map peer_offsets;
	struct hash_map
		open_lists; /**< By id and side: the runs of a communicator that is to come. */
	uint32_t window_count;
	_Atomic uint64_t messages;
};

void mpi_define_rank(struct trace *trace, const struct spool_record *record);
void mpi_define_members(struct trace *trace, const struct spool_record *record);
void mpi_define_communicator(struct trace *trace, const struct spool_record *record);
void mpi_write_definitions(struct definition_writer *writer);
void mpi_deinit(struct trace *trace);

/** @return A rank's place among those of all jobs, or NONE. */
uint32_t mpi_index_of(const struct trace *trace, uint64_t job, uint64_t rank);

/** They follow the thread contingents and OpenMP's teams. */
static inline uint32_t mpi_communicator_reference(const struct trace *trace, size_t index)
{
	return (uint32_t)(trace->groups.count + trace->team_count + index);
}
