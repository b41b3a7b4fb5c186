// build: -fopenmp
// The calls that gcc made before version 4.9.
#include "work.h"

#include <stdbool.h>

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_loop_dynamic_start(void (*body)(void *), void *data, unsigned threads,
				      long start, long end, long step, long chunk);
bool GOMP_loop_dynamic_next(long *start, long *end);
void GOMP_loop_end_nowait(void);
void GOMP_parallel_end(void);

static void count(void *data)
{
	__atomic_add_fetch((long *)data, 1, __ATOMIC_RELAXED);
}

static void loop(void *data)
{
	for (long start, end; GOMP_loop_dynamic_next(&start, &end);)
		count(data);
	GOMP_loop_end_nowait();
}

int main(void)
{
	long total = 0;
	GOMP_parallel_start(count, &total, 2);
	count(&total);
	GOMP_parallel_end();
	GOMP_parallel_loop_dynamic_start(loop, &total, 2, 0, 10, 1, 1);
	loop(&total);
	GOMP_parallel_end();
	return total != 12;
}
