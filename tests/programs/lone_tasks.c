// build: -fopenmp
/* Tasks outside any parallel region. */
static volatile int sum;

int main(void)
{
	for (int i = 0; i < 7; i++) {
#pragma omp task
		sum += i;
	}
#pragma omp taskwait
	return sum != 21;
}
