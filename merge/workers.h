/* The processes that merge together: one in lo2s-merge, all of MPI's in lo2s-merge-mpi. */
#pragma once

#include <otf2/otf2.h>
#include <stdbool.h>

struct workers {
	size_t rank, count; /**< Rank 0 leads. */
};

/** May replace this program by the one that has MPI. */
struct workers workers_start(char **arguments, bool was_launched);
void workers_stop(void);
/** @return The largest of all workers' values. */
uint64_t workers_maximum(uint64_t value);
/** Called by the leader and by @p receiver, which gets an array that it must free. */
void *workers_send(size_t receiver, void *items, size_t *count, size_t item_size);
OTF2_ErrorCode workers_set_collectives(OTF2_Archive *archive);
