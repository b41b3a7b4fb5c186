// build: -fopenmp
// Is linked with a copy of itself that gcc has built. Each must keep its own runtime.
#include <omp.h>
#include <stdio.h>

int count_with_gcc(void);

int count_ranks(void)
{
	int ranks = 0;
#pragma omp parallel num_threads(2)
	__atomic_or_fetch(&ranks, 1 << omp_get_thread_num(), __ATOMIC_RELAXED);
	return ranks;
}

int main(void)
{
	int with_clang = count_ranks();
	return printf("%d %d\n", with_clang, count_with_gcc()) < 0;
}
