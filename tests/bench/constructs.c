// constructs regions|tasks|locks COUNT. Prints the seconds that so many took, on two threads.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void regions(long count)
{
	for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
		__asm__ volatile("");
	}
}

static void tasks(long count)
{
#pragma omp parallel num_threads(2)
#pragma omp single
	for (long i = 0; i < count; i++) {
#pragma omp task
		__asm__ volatile("");
	}
}

static void locks(long count)
{
#pragma omp parallel num_threads(2)
	{
		omp_lock_t own;
		omp_init_lock(&own);
		for (long i = 0; i < count / 2; i++) {
			omp_set_lock(&own);
			omp_unset_lock(&own);
		}
		omp_destroy_lock(&own);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	void (*run)(long) = !strcmp(argv[1], "tasks")	? tasks
			    : !strcmp(argv[1], "locks") ? locks
							: regions;
	run(2);
	double start = omp_get_wtime();
	run(strtol(argv[2], NULL, 10));
	return printf("seconds %.9f\n", omp_get_wtime() - start) < 0;
}
