// build: -fopenmp
// One thread holds more locks at once than the writer keeps in its list of held ones.
#include <omp.h>

#define COUNT 5000

int main(void)
{
	static omp_lock_t locks[COUNT];
	for (int i = 0; i < COUNT; i++) {
		omp_init_lock(&locks[i]);
		omp_set_lock(&locks[i]);
	}
	for (int i = 0; i < COUNT; i++)
		omp_unset_lock(&locks[i]);
	return 0;
}
