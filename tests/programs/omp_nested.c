// build: -fopenmp
/* A team of two, whose first member forks another. */
#include "work.h"

#include <omp.h>

int main(void)
{
	omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
	{
#pragma omp barrier
		if (omp_get_thread_num()) {
			BURN_MS(50);
		} else {
#pragma omp parallel num_threads(2)
			BURN_MS(50);
		}
	}
	return 0;
}
