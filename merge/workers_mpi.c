/* With MPI, whose default handler ends the job at any error. */
#include <mpi.h>
#include <otf2/OTF2_MPI_Collectives.h>

#include "base/memory.h"
#include "merge/workers.h"

/* MPI counts in ints. */
#define MAX_MESSAGE (1024 * MIB)

static int rank;

struct workers workers_start(char **arguments, bool was_launched)
{
	(void)arguments, (void)was_launched;
	int size;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	return (struct workers){ (size_t)rank, (size_t)size };
}

void workers_stop(void)
{
	MPI_Finalize();
}

uint64_t workers_maximum(uint64_t value)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
	return value;
}

static void transfer(size_t receiver, void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += MAX_MESSAGE) {
		char *part = (char *)bytes + done;
		int length = (int)min_u64(size - done, MAX_MESSAGE);
		if (rank)
			MPI_Recv(part, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Send(part, length, MPI_BYTE, (int)receiver, 0, MPI_COMM_WORLD);
	}
}

void *workers_send(size_t receiver, void *items, size_t *count, size_t item_size)
{
	if (!receiver)
		return items;
	transfer(receiver, count, sizeof(*count));
	if (rank && *count)
		items = xcalloc(*count, item_size);
	transfer(receiver, items, *count * item_size);
	return items;
}

OTF2_ErrorCode workers_set_collectives(OTF2_Archive *archive)
{
	return OTF2_MPI_Archive_SetCollectiveCallbacks(archive, MPI_COMM_WORLD, MPI_COMM_NULL);
}
