/* fork() and _Fork() while other threads are inside I/O calls; children do async-signal-safe I/O
 * only. */
#include "check.h"

#include <stdatomic.h>

static atomic_int stop, running;
static void *busy(void *arg)
{
	running++;
	while (!stop)
		touch_null();
	return arg;
}

int main(void)
{
	pthread_t t[2];
	int p[2];
	REQUIRE(pipe(p) == 0);
	for (int i = 0; i < 2; i++)
		REQUIRE(pthread_create(&t[i], NULL, busy, NULL) == 0);
	while (running < 2)
		sched_yield();
	for (int i = 0; i < 60; i++) {
		pid_t pid = i < 40 ? fork() : _Fork(); // _Fork runs no pthread_atfork handlers
		unsigned char c = (unsigned char)i;
		if (pid == 0) {
			touch_null();
			_exit(write(p[1], &c, 1) == 1 ? 7 : 1);
		}
		REQUIRE(exit_code(pid) == 7);
		REQUIRE(read(p[0], &c, 1) == 1 && c == i);
	}
	stop = 1;
	for (int i = 0; i < 2; i++)
		REQUIRE(pthread_join(t[i], NULL) == 0);
	PASS("fork_threaded");
	return 0;
}
