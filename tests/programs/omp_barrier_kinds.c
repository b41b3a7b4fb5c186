// build: -fopenmp -Wl,--no-as-needed -lomp_barrier_kinds
// Calls the barriers of GCC 17, which are told their kind, as its code does.
#include <stdbool.h>

void GOMP_barrier_ext(int kind);
bool GOMP_barrier_cancel_ext(int kind);
extern int kinds_seen;

int main(void)
{
#pragma omp parallel num_threads(1)
	for (int kind = 0; kind < 3; kind++) {
		GOMP_barrier_ext(kind);
		kinds_seen += 100 * GOMP_barrier_cancel_ext(kind);
	}
	return kinds_seen != 106;
}
