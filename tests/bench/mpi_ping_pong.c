/* Two ranks pass 8 bytes to and fro, as often as the argument says. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	int rank;
	double value = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (long left = strtol(argv[1], NULL, 10); left; left--) {
		if (!rank)
			MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
		MPI_Recv(&value, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank)
			MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
	}
	if (!rank)
		printf("seconds %f\n", MPI_Wtime() - start);
	return MPI_Finalize();
}
