// many_threads live|short|tree COUNT: so many threads at once, one after another, or each made by
// the one before. Four of them are busy. With a third argument, the live ones wait for a line.
#include "work.h"

#include <string.h>

#define BUSY_THREADS 4

static long count;
static pthread_barrier_t all_there;
static pthread_attr_t small_stack;

static OWN_FRAME void busy(void)
{
	pthread_setname_np(pthread_self(), "busy");
	BURN_MS(60);
}

static void *work(void *number)
{
	if ((long)number % (count / BUSY_THREADS) == 1)
		busy();
	return NULL;
}

static void *meet_and_work(void *number)
{
	pthread_barrier_wait(&all_there);
	return work(number);
}

static void *continue_chain(void *number)
{
	pthread_t next;
	if ((long)number + 1 < count) {
		REQUIRE(!pthread_create(&next, &small_stack, continue_chain, (char *)number + 1));
		REQUIRE(!pthread_join(next, NULL));
	}
	return work(number);
}

static void run_together(int waits)
{
	static pthread_t threads[10000];
	REQUIRE(count <= 10000 && !pthread_barrier_init(&all_there, NULL, (unsigned)count + 1));
	for (long i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], &small_stack, meet_and_work, (void *)i));
	if (waits)
		REQUIRE(write(1, "ready\n", 6) == 6 && getchar() == '\n');
	pthread_barrier_wait(&all_there);
	for (long i = 0; i < count; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 3);
	count = strtol(argv[2], NULL, 10);
	REQUIRE(count >= 2L * BUSY_THREADS && !pthread_attr_init(&small_stack));
	REQUIRE(!pthread_attr_setstacksize(&small_stack, 256 << 10));
	if (!strcmp(argv[1], "live")) {
		run_together(argc > 3);
		return 0;
	}
	int chained = !strcmp(argv[1], "tree");
	for (long i = 0; i < (chained ? 1 : count); i++) {
		pthread_t thread;
		REQUIRE(!pthread_create(&thread, &small_stack, chained ? continue_chain : work,
					(void *)i));
		REQUIRE(!pthread_join(thread, NULL));
	}
	return 0;
}
