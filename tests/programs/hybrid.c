// build: -fopenmp
/* MPI with OpenMP. In each step, the rank in the first argument computes or sleeps longer. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	STEPS = 4,
	WORK_MS = 15,
	DELAY_MS = 150,
};

static long cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/*
 * By CPU time, so that a busy machine changes nothing. A macro gives the samples its caller's line.
 */
#define COMPUTE(ms)                                                                                \
	for (long end = cpu_ms() + (ms); cpu_ms() < end;)                                          \
		for (volatile int i = 0; i < 100000; i++)

int main(int argc, char **argv)
{
	int rank, provided, sum = 0;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	int is_slow = argc > 1 && rank == strtol(argv[1], NULL, 10);
	int sleeps = argc > 2 && !strcmp(argv[2], "sleep");
	for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(2)
		COMPUTE(WORK_MS);
		if (is_slow && sleeps)
			nanosleep(&(struct timespec){ 0, 2L * DELAY_MS * 1000000 }, NULL);
		else if (is_slow)
			COMPUTE(DELAY_MS); // mark: delay
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	if (!rank)
		printf("%d\n", sum);
	return MPI_Finalize();
}
