/* Without MPI, whose libraries a login node may lack. */
#include "base/memory.h"
#include "merge/workers.h"

struct workers workers_start(char **arguments, bool was_launched)
{
	AUTO_FREE char *self = was_launched ? realpath("/proc/self/exe", NULL) : NULL;
	if (self) {
		AUTO_FREE char *sibling = xasprintf("%s-mpi", self);
		execv(sibling, arguments);
	}
	return (struct workers){ 0, 1 };
}

void workers_stop(void)
{
}

uint64_t workers_maximum(uint64_t value)
{
	return value;
}

void *workers_send(size_t receiver, void *items, size_t *count, size_t item_size)
{
	(void)receiver, (void)count, (void)item_size;
	return items;
}

OTF2_ErrorCode workers_set_collectives(OTF2_Archive *archive)
{
	return OTF2_Archive_SetSerialCollectiveCallbacks(archive);
}
