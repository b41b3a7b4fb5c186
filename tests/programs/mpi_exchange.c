/* The calls of mpi_fortran.f90. With -DAS_LIBRARY, a constructor starts MPI. */
#include <mpi.h>
#include <stdio.h>

#ifdef AS_LIBRARY
__attribute__((constructor))
#endif
static void
start(void)
{
	MPI_Init(NULL, NULL);
}

int exchange(void)
{
	int rank, values[5];
	MPI_Request request;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	values[0] = values[1] = rank;
	if (rank == 1) {
		MPI_Send(values, 5, MPI_INT, 0, 7, MPI_COMM_WORLD); // mark: send
	} else {
		MPI_Irecv(values, 5, MPI_INT, 1, 7, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d\n", values[0]);
	return MPI_Finalize();
}

#ifndef AS_LIBRARY
int main(void)
{
	start();
	return exchange();
}
#endif
