// build: -fopenmp
// Calls that are made often, or along many paths: frequent_paths hot|deep|search|tasks.
#include "work.h"

#include <fcntl.h>
#include <string.h>

static int fd;
static volatile long sink;

OWN_FRAME static void save(void)
{
	REQUIRE(write(fd, "x", 1) == 1); // mark: write
}

/* These two have equally large frames. */
OWN_FRAME static void left(void)
{
	save();
}

OWN_FRAME static void right(void)
{
	save();
}

OWN_FRAME static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	save();
}

/** Each turn takes another path, at the same depth of the stack. */
OWN_FRAME static void search(int depth, unsigned turns)
{
	if (!depth) {
		save();
	} else if (turns & 1) {
		search(depth - 1, turns >> 1);
		sink += 1;
	} else {
		sink += 2;
		search(depth - 1, turns >> 1);
	}
}

OWN_FRAME static void split(int depth)
{
	if (!depth)
		return;
#pragma omp task
	split(depth - 1);
#pragma omp task
	split(depth - 1);
#pragma omp taskwait
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	fd = open("/dev/null", O_WRONLY);
	if (!strcmp(argv[1], "hot")) {
		for (int i = 0; i < 10000; i++) {
			left();
			right();
		}
	} else if (!strcmp(argv[1], "deep")) {
		descend(5000);
	} else if (!strcmp(argv[1], "search")) {
		for (unsigned turns = 0; turns < 200000; turns++)
			search(16, turns);
	} else {
#pragma omp parallel num_threads(2)
#pragma omp single
		split(12);
	}
	return 0;
}
