// build: -fopenmp
// Four instances of a parallel region, in which two threads wait at a barrier for the third.
#include "work.h"

#include <omp.h>
#include <stdatomic.h>

OWN_FRAME static void straggle(void)
{
	BURN_MS(50);
}

int main(void)
{
	for (int instance = 0; instance < 4; instance++) {
		atomic_int arrived = 0;
#pragma omp parallel num_threads(3) // mark: parallel
		{
			arrived++;
			if (omp_get_thread_num() == 0) {
				while (arrived < 3)
					usleep(1000);
				straggle();
			}
#pragma omp barrier // mark: barrier
			REQUIRE(arrived == 3);
		}
	}
	return 0;
}
