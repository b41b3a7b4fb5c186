// build: -O2 -fomit-frame-pointer
// Two workers burn CPU 3:1 in two functions beneath a 30-deep recursion, and sleep in between.
#include "work.h"

OWN_FRAME static void heavy(void)
{
	BURN_MS(150);
}

OWN_FRAME static void light(void)
{
	BURN_MS(50);
}

OWN_FRAME static void descend(int depth)
{
	if (depth > 1) {
		descend(depth - 1);
		return;
	}
	heavy();
	light();
}

OWN_FRAME static void *worker(void *unused)
{
	for (int round = 0; round < 3; round++) {
		descend(30);
		usleep(50000);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, worker, NULL));
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
	puts("done");
	return 7;
}
