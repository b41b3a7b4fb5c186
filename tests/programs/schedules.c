// build: -O2 -fopenmp
/* Two threads in loops: schedules static|dynamic|coarse. Only the last has a fault. */
#include "work.h"

#include <string.h>

static void OWN_FRAME compute(long microseconds)
{
	for (long end = cpu_time_us() + microseconds; cpu_time_us() < end;)
		for (int spin = 0; spin < 100000; spin++)
			__asm__ volatile("" : "+r"(spin));
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (int step = 0; !strcmp(argv[1], "static") && step < 500; step++) {
#pragma omp parallel for num_threads(2) schedule(static)
		for (int i = 0; i < 2; i++)
			compute(500);
	}
	if (!strcmp(argv[1], "dynamic")) {
#pragma omp parallel for num_threads(2) schedule(dynamic)
		for (int i = 0; i < 800; i++)
			compute(1000);
	}
	if (!strcmp(argv[1], "coarse")) {
#pragma omp parallel for num_threads(2) schedule(dynamic) // mark: coarse
		for (int i = 0; i < 20; i++)
			compute(i == 19 ? 600000 : 1000);
	}
	return 0;
}
