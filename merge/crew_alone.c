/* Without MPI, whose libraries a login node may lack. */
#include "base/memory.h"
#include "merge/crew.h"

struct crew crew_start(char **arguments, bool was_launched)
{
	AUTO_FREE char *self = was_launched ? realpath("/proc/self/exe", NULL) : NULL;
	if (self) {
		AUTO_FREE char *sibling = xasprintf("%s-mpi", self);
		execv(sibling, arguments);
	}
	return (struct crew){ 0, 1 };
}

void crew_stop(void)
{
}

uint64_t crew_maximum(uint64_t value)
{
	return value;
}

void *crew_hand_over(size_t member, void *items, size_t *count, size_t item_size)
{
	(void)member, (void)count, (void)item_size;
	return items;
}

OTF2_ErrorCode crew_set_collectives(OTF2_Archive *archive)
{
	return OTF2_Archive_SetSerialCollectiveCallbacks(archive);
}
