// Functions and parallel regions that must be reported alike, however they are built.
// build: -fopenmp
#include <time.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define BURN                                                                                       \
	for (long end = cpu_time_us() + 12000; cpu_time_us() < end;)                               \
		for (int spin = 0; spin < 200000; spin++)                                          \
	__asm__ volatile("" : "+r"(spin) : "i"(__LINE__))

static APART long cpu_time_us()
{
	timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

template <class Body> APART void apply(Body body)
{
	body(1.0);
}

APART void pressure()
{
	apply([](double) { BURN; }); // mark: first lambda
}

APART void velocity(int)
{
	struct Local {
		INLINED void run(unsigned long) const // mark: local class
		{
			BURN; // mark: in local class
		}
	};
	Local().run(1);
	apply([](double) { BURN; }); // mark: second lambda
}

namespace
{
INLINED void hidden(const double *, long &) // mark: hidden
{
	BURN; // mark: in hidden
}
} // namespace

namespace mesh
{
struct Grid {
	void sweep();
};
} // namespace mesh

/* The fork is a tail call. */
APART void mesh::Grid::sweep() // mark: sweep
{
#pragma omp parallel num_threads(2) // mark: region of sweep
	BURN;			    // mark: in sweep
}

static INLINED void relax(int count) // mark: relax
{
	auto unused = [] {};
	unused();
#pragma omp parallel for num_threads(2) // mark: region of relax
	for (int i = 0; i < count; i++) {
		BURN; // mark: in relax
	}
}

template <int N> APART void stage() // mark: stage
{
#pragma omp parallel num_threads(2) // mark: region of stage
	{
#pragma omp single
#pragma omp task
		for (int i = 0; i < N; i++) {
			BURN; // mark: in stage
		}
	}
}

int main(int count, char **)
{
	long number = 0;
	pressure();
	velocity(count);
	hidden(nullptr, number);
	mesh::Grid().sweep();
	relax(2 * count);
	stage<1>();
	stage<2>();
	return 0;
}
