/* Prints its id, waits for a byte or the end of its input, then computes in a named thread. */
// build: -D_GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void churn(void)
{
	for (struct timespec used = { 0 }; used.tv_nsec < 150000000 && !used.tv_sec;) {
		for (volatile int i = 0; i < 200000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void *labour(void *unused)
{
	pthread_setname_np(pthread_self(), "labourer");
	churn();
	return unused;
}

int main(void)
{
	char byte;
	pthread_t thread;
	printf("%d\n", getpid());
	fflush(stdout);
	if (read(STDIN_FILENO, &byte, 1) < 0 || pthread_create(&thread, NULL, labour, NULL))
		return 1;
	pthread_join(thread, NULL);
	puts("done");
	fflush(stdout);
	return read(STDIN_FILENO, &byte, 1) < 0;
}
