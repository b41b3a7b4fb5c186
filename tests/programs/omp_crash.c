// build: -fopenmp
// Crashes inside a region, mostly before all of its members have started.
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
#pragma omp parallel num_threads(16)
	{
		if (omp_get_thread_num() == 0)
			abort();
		sleep(100);
	}
	return 0;
}
