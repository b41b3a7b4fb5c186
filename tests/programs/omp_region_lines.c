// build: -fopenmp -foptimize-sibling-calls
// Forks that are tail calls, reached through one call site, and one that is serialized.
#include "work.h"

double a[100000], b[100000];

OWN_FRAME void scale(void)
{
#pragma omp parallel for // mark: scale
	for (int i = 0; i < 100000; i++)
		a[i] = a[i] * 0.5 + 1;
}

OWN_FRAME void add(void)
{
#pragma omp parallel for // mark: add
	for (int i = 0; i < 100000; i++)
		b[i] += a[i];
}

OWN_FRAME void work(void)
{
	BURN_MS(1);
}

OWN_FRAME void each(void)
{
#pragma omp parallel // mark: each
	work();
}

OWN_FRAME void maybe(int wanted)
{
#pragma omp parallel if (wanted) // mark: maybe
	work();
}

void (*volatile stage[])(void) = { scale, add };
volatile int stages = 2;

int main(void)
{
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < stages; i++)
			stage[i]();
	}
	scale();
	each();
	maybe(0);
	maybe(1);
	maybe(0);
	return printf("%g\n", b[5]) < 0;
}
