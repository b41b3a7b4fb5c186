// build: -fopenmp
/* Sleeps for so many seconds, and then resumes the recording for an uneven region. */
#include "work.h"

#include <omp.h>

#include "../../include/lo2s.h"

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	sleep((unsigned)strtoul(argv[1], NULL, 10));
	lo2s_resume();
#pragma omp parallel num_threads(2)
	BURN_MS(100 * omp_get_thread_num());
	lo2s_pause();
	return 0;
}
