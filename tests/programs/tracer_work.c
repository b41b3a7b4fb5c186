// build: -fopenmp
// Spends its time in calls that cost the tracer about as much as the program, and under wrappers.
#include "work.h"

#include <fcntl.h>
#include <omp.h>

OWN_FRAME static void under_wrappers(void)
{
	BURN_MS(50);
}

OWN_FRAME static void lock_often(void)
{
	omp_lock_t lock;
	omp_init_lock(&lock);
	for (int i = 0; i < 25000; i++) {
		omp_set_lock(&lock);
		omp_unset_lock(&lock);
	}
}

OWN_FRAME static void read_zeros(void)
{
	static char bytes[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < 2000; i++)
		REQUIRE(read(fd, bytes, sizeof(bytes)) > 0);
}

int main(void)
{
#pragma omp parallel num_threads(1)
	{
#pragma omp task
		under_wrappers();
		lock_often();
	}
	read_zeros();
	return 0;
}
