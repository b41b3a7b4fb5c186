// Counts SIGINT and SIGRTMIN, which is queued and so shows every copy, until SIGRTMAX arrives.
#include "work.h"

#include <signal.h>

int main(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGRTMIN);
	sigaddset(&set, SIGRTMAX);
	sigprocmask(SIG_BLOCK, &set, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	int count = 0;
	for (int number; (number = sigwaitinfo(&set, NULL)) != SIGRTMAX;)
		count += number > 0;
	printf("%d\n", count);
	return 0;
}
