/* A tool of the profiling interface, to be preloaded. */
// build: -shared -fPIC
#include <mpi.h>
#include <stdio.h>

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag,
	     MPI_Comm communicator)
{
	fprintf(stderr, "the tool has seen a send\n");
	return PMPI_Send(buffer, count, type, peer, tag, communicator);
}
