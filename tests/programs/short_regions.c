/* Regions without a gap: many of 2 microseconds, and now and then one of a millisecond. Then a
 * sleep, a slow read, and work in a deep recursion and in a function that is hardly sampled. */
#include "work.h"

#include "../../include/lo2s.h"

static void spin(long nanoseconds)
{
	struct timespec start, now;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec <
	       nanoseconds);
}

static void region(const char *name, long nanoseconds)
{
	lo2s_region_begin(name);
	spin(nanoseconds);
	lo2s_region_end();
}

OWN_FRAME static void tiny(void)
{
	BURN_MS(3);
}

OWN_FRAME static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		tiny();
}

OWN_FRAME static void steady(long milliseconds)
{
	for (int i = 0; i < 10; i++) {
		BURN_MS(milliseconds / 20);
		BURN_MS(milliseconds / 20);
	}
}

int main(int argc, char **argv)
{
	for (int round = 0; round < 30; round++) {
		for (int i = 0; i < 2000; i++)
			region("short", 2000);
		region("wait", 1000000);
		lo2s_metric("round", round);
	}
	if (argc < 2)
		return 0;
	usleep(200000);			       // mark: sleep
	FILE *child = popen("sleep 0.2", "r"); // NOLINT(cert-env33-c)
	fgetc(child);
	pclose(child);
	steady(strtol(argv[1], NULL, 10));
	descend(80);
}
