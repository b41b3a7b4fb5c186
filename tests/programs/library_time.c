// build: -O2
/* Spends its time in the C library, or with a second argument does the same work without it. */
#include "work.h"

#include <string.h>

enum {
	BLOCKS = 100,
	SIZE = 200
};

static void OWN_FRAME save(FILE *file, double value, int is_fixed)
{
	if (is_fixed)
		fwrite(&value, sizeof(value), 1, file);
	else
		fprintf(file, "%.17g\n", value); // mark: formatted_io
}

static void OWN_FRAME use(char *block)
{
	block[0] = 1;
}

static void OWN_FRAME step(int is_fixed)
{
	static char pool[BLOCKS][SIZE];
	char *blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		use(blocks[i] = is_fixed ? pool[i] : malloc(SIZE)); // mark: allocator
	for (int i = 0; i < BLOCKS && !is_fixed; i++)
		free(blocks[i]); // mark: free
}

static double OWN_FRAME compute(double x, int steps)
{
	for (int i = 0; i < steps; i++)
		x = x * 0.999 + 0.1;
	return x;
}

int main(int argc, char **argv)
{
	FILE *file = fopen("/dev/null", "w");
	double x = 1;
	if (strcmp(argv[1], "allocator") == 0) {
		for (int i = 0; i < 300000; i++) {
			x = compute(x, 500);
			step(argc > 2);
		}
	} else {
		for (int i = 0; i < 2000000; i++)
			save(file, compute(i, 100), argc > 2);
	}
	return x < 0;
}
