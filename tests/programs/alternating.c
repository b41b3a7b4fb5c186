// build: -fopenmp
// Turns between two functions: one only ever runs in a parallel region, the other never does.
#include "work.h"

OWN_FRAME static void inside(void)
{
	BURN_MS(1);
}

OWN_FRAME static void outside(void)
{
	BURN_MS(1);
}

int main(void)
{
	for (int round = 0; round < 100; round++) {
		outside();
#pragma omp parallel num_threads(1)
		inside();
	}
	return 0;
}
