// build: -fopenmp
// Offloads known work. LLVM's runtime offers the host's processors as four devices.
#include "work.h"

#include <omp.h>

static double input[1000], output[500];

OWN_FRAME static void solve(void)
{
	for (int step = 0; step < 3; step++) {
#pragma omp target // mark: kernel
		for (int i = 0; i < 500; i++)
			output[i] = input[i] + step + 100 * omp_is_initial_device();
	}
#pragma omp target update from(input [0:10]) // mark: update
}

OWN_FRAME static void copy_by_hand(void)
{
	void *memory = omp_target_alloc(64, 2);
	omp_target_memcpy(memory, input, 64, 0, 0, 2, omp_get_initial_device()); // mark: memcpy
	omp_target_free(memory, 2);
}

int main(void)
{
#pragma omp target enter data map(to : input) map(alloc : output) // mark: enter
	solve();
#pragma omp target exit data map(from : output) map(release : input) // mark: exit
	int slept = 0;
#pragma omp target nowait device(1) map(tofrom : slept) // mark: nowait
#pragma omp parallel num_threads(2)			// mark: parallel
#pragma omp master
	slept = usleep(50000) + 1;
#pragma omp taskwait
	copy_by_hand();
	printf("%g %d\n", output[7], slept);
	return 0;
}
