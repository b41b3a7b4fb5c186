// Two threads of a team burn CPU in an inlined function.
// build: -fopenmp
#include "work.h"

INLINED void burn(void)
{
	BURN_MS(200);
}

OWN_FRAME static void work(void)
{
	burn();
}

int main(void)
{
#pragma omp parallel num_threads(2) // mark: parallel
	work();
	return 0;
}
