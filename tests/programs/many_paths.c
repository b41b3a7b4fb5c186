// build: -O2
/* A search that takes another path each time: many_paths DEPTH MILLISECONDS */
#include "work.h"

static unsigned long state = 88172645463325252UL;
static volatile long sink;
static void (*const moves[4])(long);

INLINED void descend(long depth, int move)
{
	state = state * 6364136223846793005UL + 1;
	if (depth)
		moves[state >> 62](depth - 1);
	else
		for (int i = 0; i < 1000000; i++)
			sink++;
	sink += move;
}

#define MOVE(name, move)                                                                           \
	static void name(long depth)                                                               \
	{                                                                                          \
		descend(depth, move);                                                              \
	}
MOVE(north, 1)
MOVE(south, 2)
MOVE(east, 3)
MOVE(west, 4)
static void (*const moves[4])(long) = { north, south, east, west };

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	state += (unsigned long)getpid();
	while (cpu_time_us() < 1000 * strtol(argv[2], NULL, 10))
		north(strtol(argv[1], NULL, 10));
	return 0;
}
