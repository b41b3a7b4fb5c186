// build: -fopenmp
// One loop in each function, whose name says whether its schedule is dynamic.
#include "work.h"

#include <omp.h>

#define PRAGMA(text) _Pragma(#text)
#define LOOP(name, type, end, ...)                                                                 \
	OWN_FRAME static void name(void)                                                           \
	{                                                                                          \
		PRAGMA(omp parallel for num_threads(2) __VA_ARGS__)                                \
		for (type i = 0; i < (end); i++)                                                   \
			__atomic_add_fetch(&done, 1, __ATOMIC_RELAXED);                            \
	}

static long done;
static volatile unsigned long long size = 8;

/* gcc forks and starts the loop in one call where the bounds are constant. */
LOOP(dynamic_combined, int, 8, schedule(dynamic))
LOOP(dynamic_guided, unsigned long long, size, schedule(guided))
LOOP(dynamic_ordered, int, (int)size, schedule(dynamic) ordered)
LOOP(static_ordered, int, (int)size, schedule(static) ordered)
LOOP(dynamic_at_run_time, int, (int)size, schedule(runtime))
LOOP(dynamic_combined_at_run_time, int, 8, schedule(runtime))
LOOP(static_at_run_time, int, (int)size, schedule(runtime))

int main(void)
{
	dynamic_combined();
	dynamic_guided();
	dynamic_ordered();
	static_ordered();
	omp_set_schedule(omp_sched_guided, 1);
	dynamic_at_run_time();
	dynamic_combined_at_run_time();
	omp_set_schedule(omp_sched_static, 1);
	static_at_run_time();
	REQUIRE(done == 7L * 8);
	return 0;
}
