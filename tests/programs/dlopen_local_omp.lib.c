/* Plug-in for dlopen_local_omp: its first parallel region runs in a constructor, under the loader
 * lock. */
// build: -fopenmp -Wl,-z,now
#include <omp.h>

static int warmed;

__attribute__((constructor)) static void warm_up(void)
{
#pragma omp parallel num_threads(2)
#pragma omp critical
	warmed++;
}

long sum_to(long n, int *team)
{
	long sum = 0;
#pragma omp parallel num_threads(3)
	{
#pragma omp single
		*team = omp_get_num_threads();
#pragma omp for schedule(dynamic, 64) reduction(+ : sum)
		for (long i = 1; i <= n; i++)
			sum += i;
	}
	return warmed == 2 ? sum : -1;
}
