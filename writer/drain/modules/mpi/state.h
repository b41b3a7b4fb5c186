/* What the parts of the MPI module share. */
#pragma once

#include "protocol/mpi_records.h"
#include "writer/drain/core/state.h"

struct receiver_reading {
	uint64_t messages, bytes;
};

struct mpi_thread {
	bool is_thinned; /**< Its stream says so. */
	/* Of the totals by receiver. */
	ARRAY(struct receiver_reading) seen;
	uint64_t read_at;
};

struct mpi_process {
	uint32_t job;	 /**< 0 before MPI_Init. */
	bool is_thinned; /**< Some of its messages have had no event. */
};

struct mpi_run {
	uint32_t regions[MPI_CALL_COUNT];
	struct hash_map starts; /**< By size and rank: how many processes have been that. */
	struct hash_map jobs;	/**< By size and such a count. */
	bool has_noted[NOTICE_COUNT];
};

/** @return 0 for none. */
static inline uint64_t communicator_id(const struct process *process, uint32_t number)
{
	return number ? (uint64_t)number << 32 | process->id : 0;
}

/* definitions.c. The second parameter is a record. */
void mpi_take_rank(struct thread *thread, const void *data);
void mpi_take_members(struct thread *thread, const void *data);
void mpi_take_communicator(struct thread *thread, const void *data);

/* receivers.c */
/** Adds what the thread's folded calls have sent since the last time to its totals. */
void mpi_read_receivers(struct thread *thread, uint64_t time);
