// build: -O2 -fopenmp
/* Each thread has a lock of its own, so nobody ever waits: own_locks all|first */
#include "work.h"

#include <omp.h>
#include <string.h>

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
#pragma omp parallel num_threads(2)
	{
		omp_lock_t lock;
		omp_init_lock(&lock);
		int takes_it = !strcmp(argv[1], "all") || !omp_get_thread_num();
		for (int i = 0; takes_it && i < 500000; i++) {
			omp_set_lock(&lock);
			omp_unset_lock(&lock);
		}
		/* Beside this, the locks alone are no imbalance. Recording them would be one. */
		BURN_MS(200);
	}
	return 0;
}
