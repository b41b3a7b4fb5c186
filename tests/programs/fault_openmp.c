// build: -fopenmp
/* Two threads with one planted fault, or none: fault_openmp KIND */
#include "work.h"

#include <omp.h>
#include <string.h>

static void OWN_FRAME healthy(void)
{
#pragma omp parallel num_threads(2)
	BURN_MS(300);
}

static void OWN_FRAME load_imbalance(void)
{
#pragma omp parallel num_threads(2)		   // mark: load_imbalance
	BURN_MS(omp_get_thread_num() ? 450 : 150); // mark: heavy
}

static void OWN_FRAME serial_code(void)
{
	BURN_MS(300); // mark: serial_code
#pragma omp parallel num_threads(2)
	BURN_MS(30);
}

static void OWN_FRAME lock_contention(void)
{
	omp_lock_t lock;
	omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
	{
#pragma omp barrier
		omp_set_lock(&lock); // mark: lock_contention
		BURN_MS(200);
		omp_unset_lock(&lock);
	}
}

/* Ends early on a loaded machine, where each meeting can take a time slice. */
static void OWN_FRAME fine_regions(void)
{
	double end = omp_get_wtime() + 0.3;
	for (int run = 0; run < 1100 || (run < 50000 && omp_get_wtime() < end); run++) {
#pragma omp parallel num_threads(2) // mark: fine_regions
		__asm__ volatile("");
	}
}

static void OWN_FRAME fine_tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
	for (int task = 0; task < 1000000; task++) {
#pragma omp task // mark: fine_tasks
		__asm__ volatile("");
	}
}

static void OWN_FRAME oversubscription(void)
{
#pragma omp parallel num_threads(8) // mark: oversubscription
	BURN_MS(40);
}

int main(int argc, char **argv)
{
#define KIND(function)                                                                             \
	{                                                                                          \
#function, function                                                                \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = { KIND(healthy),	     KIND(load_imbalance), KIND(serial_code),
		      KIND(lock_contention), KIND(fine_regions),   KIND(fine_tasks),
		      KIND(oversubscription) };
	REQUIRE(argc == 2);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(argv[1], kinds[i].name))
			kinds[i].run();
	return 0;
}
