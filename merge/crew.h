/* The processes that merge together: one in lo2s-merge, all of MPI's in lo2s-merge-mpi. */
#pragma once

#include <otf2/otf2.h>
#include <stdbool.h>

struct crew {
	size_t member, size; /**< Member 0 leads. */
};

/** May replace this program by the one that has MPI. */
struct crew crew_start(char **arguments, bool was_launched);
void crew_stop(void);
/** @return The largest of all members' values. */
uint64_t crew_maximum(uint64_t value);
/** Called by the leader and by @p member, which gets an array that it must free. */
void *crew_hand_over(size_t member, void *items, size_t *count, size_t item_size);
OTF2_ErrorCode crew_set_collectives(OTF2_Archive *archive);
