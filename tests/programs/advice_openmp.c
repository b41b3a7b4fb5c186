// Faults of a team of two threads. See advice.h.
// build: -O2 -fopenmp
#include "advice.h"

#include <omp.h>

static void imbalance(void)
{
	omp_set_schedule(is_fixed ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel for schedule(runtime) num_threads(2)
	for (int i = 0; i < 200; i++)
		compute(i < 100 ? 1000 : 6000);
}

static void serial(void)
{
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < 200; i++)
		compute(2000);
	if (is_fixed) {
#pragma omp parallel for num_threads(2)
		for (int i = 0; i < 200; i++)
			compute(2500);
	} else {
		compute(500000);
	}
}

static void critical(void)
{
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < 200; i++) {
		compute(is_fixed ? 3200 : 200);
#pragma omp critical
		compute(is_fixed ? 1 : 3000);
	}
}

static void fine_regions(void)
{
	for (int outer = 0; outer < (is_fixed ? 10 : 300000); outer++) {
#pragma omp parallel num_threads(2)
		compute(is_fixed ? 30000 : 1);
	}
}

static void fine_tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
	for (int i = 0; i < (is_fixed ? 400 : 400000); i++) {
#pragma omp task
		compute(is_fixed ? 1000 : 1);
	}
}

/** Its faults are in how it is started. */
static void even(void)
{
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < 200; i++)
		compute(4000);
}

int main(int argc, char **argv)
{
	static const struct advice_case cases[] = {
		{ "imbalance", imbalance },
		{ "serial", serial },
		{ "critical", critical },
		{ "fine_regions", fine_regions },
		{ "fine_tasks", fine_tasks },
		{ "even", even },
		{ 0 },
	};
	run_case(cases, argc, argv);
}
