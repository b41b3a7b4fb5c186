/* Threads, a child and I/O, to run under other tools. With an argument, it leaks. */
// trace: everyday.dat has 7 bytes written and 0 bytes read
#include "check.h"

static void *volatile block;

int main(int argc, char **argv)
{
	(void)argv;
	touch_everywhere("everyday.dat");
	pthread_t threads[4];
	for (int i = 0; i < 4; i++) {
		REQUIRE(pthread_create(&threads[i], NULL, touch_in_thread, "everyday.dat") == 0);
		usleep(5000); /* So that a ring may pass on with nothing to order its owners. */
	}
	for (int i = 0; i < 4; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	for (int i = 0; argc > 1 && i < 100; i++)
		block = malloc(100);
	PASS("everyday");
	return 0;
}
