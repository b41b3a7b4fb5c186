// Run as root of a PID namespace: 20 threads and 20 processes in turn, all with the same id.
#include "work.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#define ID 1000

static OWN_FRAME void *in_turn(void *unused)
{
	REQUIRE(gettid() == ID);
	BURN_MS(8);
	return unused;
}

int main(void)
{
	int last_id = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
	for (int turn = 0; turn < 40; turn++) {
		/* A thread that has been joined keeps its id a little longer. */
		do
			usleep(1000);
		while (kill(ID, 0) == 0);
		REQUIRE(pwrite(last_id, "999", 3, 0) == 3);
		if (turn % 4 < 2) {
			pthread_t thread;
			REQUIRE(!pthread_create(&thread, NULL, in_turn, NULL));
			REQUIRE(!pthread_join(thread, NULL));
		} else if (fork()) {
			int status;
			REQUIRE(wait(&status) == ID && !status);
		} else {
			in_turn(NULL);
			_exit(0);
		}
	}
	return 0;
}
