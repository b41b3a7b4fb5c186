/* For the programs that run as "PROGRAM CASE before" and, once its advice is followed, "after". */
#pragma once

#include "work.h"

#include <stdbool.h>
#include <string.h>

struct advice_case {
	const char *name;
	void (*run)(void);
};

static bool is_fixed;

/** A fixed amount of work, of about so many microseconds, which no compiler can shorten. */
INLINED void compute(long microseconds)
{
	unsigned long value = 1;
	for (long i = 0; i < 700 * microseconds; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

/** @param cases Ends with a NULL name. */
static inline void run_case(const struct advice_case *cases, int argc, char **argv)
{
	REQUIRE(argc == 3);
	is_fixed = !strcmp(argv[2], "after");
	while (cases->name && strcmp(cases->name, argv[1]) != 0)
		cases++;
	REQUIRE(cases->name);
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	cases->run();
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("seconds %f\n",
	       (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
}
