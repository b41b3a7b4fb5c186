// build: -fopenmp
// Ten regions before a hard pause, and ten after it.
#include <omp.h>
#include <stdio.h>

static int count;

static void phase(void)
{
	for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(2)
		__atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
	}
}

int main(void)
{
	phase();
	omp_pause_resource_all(omp_pause_hard);
	phase();
	return printf("%d\n", count) < 0;
}
