// household [wait|orphan]: a thread that only sleeps, a busy one, a later thread and a child
// process. "wait" waits for a line before the work; "orphan" ends the first thread before that.
#include "work.h"

#include <string.h>
#include <sys/wait.h>

static pthread_barrier_t start;
static int waits;

static void *sleep_forever(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	pthread_barrier_wait(&start);
	pause();
	return unused;
}

static OWN_FRAME void *in_later_thread(void *unused)
{
	BURN_MS(150);
	return unused;
}

static OWN_FRAME void in_child(void)
{
	BURN_MS(150);
}

static OWN_FRAME void in_early_thread(void)
{
	BURN_MS(150);
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	pthread_barrier_wait(&start);
	if (waits)
		REQUIRE(write(1, "ready\n", 6) == 6 && getchar() == '\n');
	in_early_thread();
	pthread_t later;
	REQUIRE(!pthread_create(&later, NULL, in_later_thread, unused));
	REQUIRE(!pthread_join(later, NULL));
	pid_t child = fork();
	if (!child) {
		in_child();
		_exit(0);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	exit(7);
}

int main(int argc, char **argv)
{
	waits = argc > 1;
	pthread_t sleeper, worker;
	REQUIRE(!pthread_barrier_init(&start, NULL, 2));
	REQUIRE(!pthread_create(&sleeper, NULL, sleep_forever, NULL));
	REQUIRE(!pthread_create(&worker, NULL, work, NULL));
	if (waits && !strcmp(argv[1], "orphan"))
		pthread_exit(NULL);
	return pthread_join(worker, NULL);
}
