/* The process outlives its first thread, and ends with its last as if by exit(0). */
// trace: late.dat has 3 bytes written and 0 bytes read
#include "check.h"

static pthread_t first;

static void verdict(void)
{
	PASS("main_thread_exits");
}

static void *last(void *unused)
{
	REQUIRE(pthread_join(first, NULL) == 0);
	touch_everywhere("late.dat");
	REQUIRE(atexit(verdict) == 0);
	return unused;
}

int main(void)
{
	first = pthread_self();
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, last, NULL) == 0);
	pthread_exit(NULL);
}
