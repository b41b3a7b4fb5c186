// build: -fopenmp
// Every construct, a known number of times, on teams of two. It checks its own results.
#include "work.h"

#include <omp.h>

#define ROUNDS 25
#define ITEMS 40

static volatile int items = ITEMS;

OWN_FRAME static void loops(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		long sum = 0;
#pragma omp parallel // mark: loops
		{
#pragma omp for schedule(dynamic) reduction(+ : sum) // mark: dynamic
			for (int i = 0; i < items; i++)
				sum += i;
		}
		REQUIRE(sum == ITEMS * (ITEMS - 1) / 2);
	}
}

OWN_FRAME static void schedules(void)
{
	int hits[ITEMS] = { 0 };
	unsigned long long wide = (unsigned long long)items;
#pragma omp parallel for schedule(guided)
	for (int i = 0; i < ITEMS; i++)
		hits[i]++;
#pragma omp parallel for schedule(runtime)
	for (int i = 0; i < ITEMS; i++)
		hits[i]++;
#pragma omp parallel
	{
#pragma omp for schedule(monotonic : dynamic, 3)
		for (unsigned long long i = 0; i < wide; i++)
			hits[i]++;
#pragma omp for schedule(runtime) nowait
		for (int i = items - 1; i >= 0; i--)
			hits[i]++;
	}
	for (int i = 0; i < ITEMS; i++)
		REQUIRE(hits[i] == 4);
}

OWN_FRAME static void static_loop(void)
{
	int hits[ITEMS] = { 0 };
#pragma omp parallel for schedule(static)
	for (int i = 0; i < ITEMS; i++)
		hits[i]++;
	REQUIRE(hits[0] == 1 && hits[ITEMS - 1] == 1);
}

OWN_FRAME static void sections(void)
{
	int first = 0, second = 0;
#pragma omp parallel sections
	{
#pragma omp section
		first++;
#pragma omp section
		second++;
	}
	REQUIRE(first == 1 && second == 1);
}

OWN_FRAME static void singles(void)
{
	int count = 0;
#pragma omp parallel
	{
		int value = 0;
#pragma omp single // mark: single
		count++;
#pragma omp single copyprivate(value)
		value = 7;
		REQUIRE(value == 7);
#pragma omp master
		count++;
#pragma omp barrier // mark: barrier
		REQUIRE(count == 2);
	}
}

OWN_FRAME static void exclusion(void)
{
	int plain = 0, named = 0, next = 0;
#pragma omp parallel
	{
		for (int i = 0; i < 3; i++) {
#pragma omp critical // mark: critical
			plain++;
#pragma omp critical(other)
			named++;
		}
#pragma omp for ordered schedule(dynamic)
		for (int i = 0; i < 10; i++) {
#pragma omp ordered
			REQUIRE(next++ == i);
		}
	}
	REQUIRE(plain == 6 && named == 6);
}

OWN_FRAME static void wide_atomic(void)
{
	long double sum = 0;
#pragma omp parallel
	{
#pragma omp atomic
		sum += 1;
	}
	REQUIRE(sum == 2);
}

OWN_FRAME static void locks(void)
{
	omp_lock_t lock;
	omp_nest_lock_t nest;
	omp_init_lock(&lock);
	omp_init_nest_lock(&nest);
#pragma omp parallel
	{
		omp_set_lock(&lock); // mark: lock
		omp_unset_lock(&lock);
		omp_set_nest_lock(&nest);
		omp_set_nest_lock(&nest);
		REQUIRE(omp_test_nest_lock(&nest) == 3);
		for (int i = 0; i < 3; i++)
			omp_unset_nest_lock(&nest);
#pragma omp barrier
		if (omp_get_thread_num() == 0)
			REQUIRE(omp_test_lock(&lock));
#pragma omp barrier
		if (omp_get_thread_num() == 1)
			REQUIRE(!omp_test_lock(&lock));
#pragma omp barrier
		if (omp_get_thread_num() == 0)
			omp_unset_lock(&lock);
	}
}

OWN_FRAME static void tasks(void)
{
	int value = 0, seen[2] = { 0 }, child = 0;
#pragma omp parallel
#pragma omp single
	{
#pragma omp task depend(out : value) // mark: task
		value = 5;
		for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : value)
			seen[i] = value;
		}
#pragma omp taskwait
#pragma omp taskgroup
		{
#pragma omp task if (0) // mark: parent
			{
#pragma omp task if (0)
				child++;
				child++;
			}
#pragma omp task untied
			seen[0]++;
		}
	}
	REQUIRE(seen[0] == 6 && seen[1] == 5 && child == 2);
}

OWN_FRAME static void task_data(void)
{
	struct {
		_Alignas(128) int values[4];
	} aligned = { { 1, 2, 3, 4 } };
	int large[2000] = { [1999] = 9 }, sum = 0;
#pragma omp parallel
#pragma omp single
	{
#pragma omp task firstprivate(aligned)
		REQUIRE(aligned.values[3] == 4);
#pragma omp task firstprivate(large)
		REQUIRE(large[1999] == 9);
		omp_event_handle_t event = 0;
#pragma omp task detach(event)
		omp_fulfill_event(event);
#pragma omp task detach(event) firstprivate(large)
		{
			REQUIRE(large[1999] == 9);
			omp_fulfill_event(event);
		}
#pragma omp taskwait
#pragma omp taskloop num_tasks(4) reduction(+ : sum)
		for (int i = items; i > 0; i--)
			sum += i;
#pragma omp taskloop num_tasks(2) firstprivate(large)
		for (int i = 0; i < 2; i++)
			REQUIRE(large[1999] == 9);
	}
	REQUIRE(sum == ITEMS * (ITEMS + 1) / 2);
}

OWN_FRAME static void task_reduction(void)
{
	int sum = 0;
#pragma omp parallel reduction(task, + : sum)
	{
#pragma omp task in_reduction(+ : sum)
		sum += 2;
	}
	REQUIRE(sum == 4);
}

OWN_FRAME static void lone_task(void)
{
	int done = 0;
#pragma omp task shared(done)
	done++;
#pragma omp taskwait
	REQUIRE(done == 1);
}

OWN_FRAME static void nested(void)
{
	int members = 0;
	omp_set_max_active_levels(2);
#pragma omp parallel // mark: outer
	{
#pragma omp parallel // mark: inner
		{
#pragma omp parallel
			__atomic_add_fetch(&members, 1, __ATOMIC_RELAXED);
			__atomic_add_fetch(&members, 1, __ATOMIC_RELAXED);
		}
		__atomic_add_fetch(&members, 1, __ATOMIC_RELAXED);
	}
	REQUIRE(members == 10);
}

OWN_FRAME static void cancellation(void)
{
	REQUIRE(omp_get_cancellation());
	int passed = 0;
#pragma omp parallel
	{
		if (omp_get_thread_num() == 0) {
#pragma omp cancel parallel
		}
#pragma omp barrier
		passed = 1;
	}
	REQUIRE(!passed);
}

int main(void)
{
	loops();
	schedules();
	static_loop();
	sections();
	singles();
	exclusion();
	wide_atomic();
	locks();
	tasks();
	task_data();
	task_reduction();
	lone_task();
	nested();
	cancellation();
	return puts("done") < 0;
}
