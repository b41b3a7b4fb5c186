// build: -fopenmp
// Fills the cache of call paths with deep ones, and then forks very often from a new one.
#include "work.h"

#define DEPTH 3000
#define OLD_PATHS 200

static volatile int forks;

/** A pause keeps the thread near its budget for copies of the stack. */
__attribute__((noinline)) static void descend(int depth, int count, useconds_t pause)
{
	if (depth) {
		descend(depth - 1, count, pause);
		return;
	}
	for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(1)
		forks++;
		if (pause && i < 200)
			usleep(pause);
	}
}

int main(void)
{
	for (int i = 0; i < OLD_PATHS; i++)
		descend(DEPTH + i, 2, 7000);
	descend(DEPTH + OLD_PATHS, 3000, 7000);
	return 0;
}
