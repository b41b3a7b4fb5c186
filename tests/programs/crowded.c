// Two threads compete for one CPU, whose number is printed.
#include "work.h"

#include <sched.h>

static pthread_barrier_t both_ready;

static void *compete(void *unused)
{
	pthread_barrier_wait(&both_ready);
	BURN_MS(200);
	return unused;
}

int main(void)
{
	int cpu = sched_getcpu();
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET((size_t)cpu, &only);
	REQUIRE(!sched_setaffinity(0, sizeof(only), &only));
	REQUIRE(!pthread_barrier_init(&both_ready, NULL, 2));
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, compete, NULL));
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
	printf("%d\n", cpu);
	return 0;
}
