// build: -fopenmp
// Runs as many empty regions, then as many tasks, as its argument says.
#include "work.h"

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	long count = strtol(argv[1], NULL, 10), done = 0;
	for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
		__asm__ volatile("");
	}
#pragma omp parallel num_threads(2)
#pragma omp single
	for (long i = 0; i < count; i++) {
#pragma omp task
		__atomic_add_fetch(&done, 1, __ATOMIC_RELAXED);
	}
	return done != count;
}
