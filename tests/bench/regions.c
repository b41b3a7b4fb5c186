// Runs COUNT empty parallel regions of two threads. Prints the seconds that they took.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void run(long count)
{
	for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
		__asm__ volatile("");
	}
}

int main(int argc, char **argv)
{
	run(1);
	double start = omp_get_wtime();
	run(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return printf("seconds %.9f\n", omp_get_wtime() - start) < 0;
}
