// Each rank works, writes a file, and marks the two sides of a common barrier by opening files.
// build: -fopenmp
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	int rank;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	volatile long sum = 0;
#pragma omp parallel num_threads(2)
	{
		for (volatile long i = 0; i < 10000000; i++)
			continue;
#pragma omp critical
		sum++;
#pragma omp task
		(void)sum;
	}
	int fd = open("common.dat", O_WRONLY | O_CREAT | O_APPEND, 0644);
	if (write(fd, "0123456789", (size_t)rank + 1) < 0)
		return 1;
	close(fd);
	close(open("before-barrier", O_WRONLY | O_CREAT, 0644));
	MPI_Barrier(MPI_COMM_WORLD);
	close(open("after-barrier", O_WRONLY | O_CREAT, 0644));
	return MPI_Finalize();
}
