// build: -fopenmp
#include <omp.h>

/* A bit for each rank. A region forked in one runtime has only rank 0 in the eyes of another. */
int ranks_seen(void)
{
	int seen = 0;
#pragma omp parallel num_threads(2)
#pragma omp critical
	seen |= 1 << omp_get_thread_num();
	return seen;
}
