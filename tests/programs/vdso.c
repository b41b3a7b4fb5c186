// Spends its time in the vDSO. The coarse clock needs no system call, whatever the clock source.
#include "work.h"

OWN_FRAME static void read_clock(void)
{
	struct timespec now;
	for (int i = 0; i < 100000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

int main(void)
{
	while (cpu_time_us() < 400000)
		read_clock();
	return 0;
}
