// build: -O2 -fopenmp
/* The end of one thread's critical section races with the other's next construct. */
#include <stdio.h>

int main(void)
{
	long sum = 0;
#pragma omp parallel num_threads(2)
	for (int i = 0; i < 100000; i++) {
#pragma omp critical // mark: critical
		sum++;
#pragma omp barrier // mark: barrier
	}
	printf("%ld\n", sum);
	return 0;
}
