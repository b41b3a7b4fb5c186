// build: -fopenmp
// One region, forked along two call paths with equally large frames. Its threads work 1:3.
#include "work.h"

#include <omp.h>

static double arrivals[2];

OWN_FRAME static void kernel(int ms)
{
	BURN_MS(ms);
}

OWN_FRAME static void solve(int ms)
{
#pragma omp parallel num_threads(2) // mark: solve
	{
		kernel(omp_get_thread_num() ? 3 * ms : ms);
		arrivals[omp_get_thread_num()] = omp_get_wtime();
	}
}

OWN_FRAME static void often(void)
{
	solve(1);
}

OWN_FRAME static void once(void)
{
	solve(100);
}

int main(void)
{
	for (int round = 0; round < 50; round++)
		often();
	once();
	return printf("%f\n", arrivals[1] - arrivals[0]) < 0;
}
