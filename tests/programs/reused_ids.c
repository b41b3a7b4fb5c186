// Run as root of a PID namespace: 20 threads and 20 processes in turn, all with the same id.
#include "work.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#define ID 1000

/* Returns NULL with another id, as the kernel frees one only after its task has vanished. */
static OWN_FRAME void *in_turn(void *success)
{
	if (gettid() != ID)
		return NULL;
	BURN_MS(8);
	return success;
}

int main(void)
{
	int last_id = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
	for (int turn = 0; turn < 40;) {
		/* A thread that has been joined keeps its id a little longer. */
		do
			usleep(1000);
		while (kill(ID, 0) == 0);
		REQUIRE(pwrite(last_id, "999", 3, 0) == 3);
		if (turn % 4 < 2) {
			pthread_t thread;
			void *success;
			REQUIRE(!pthread_create(&thread, NULL, in_turn, &turn));
			REQUIRE(!pthread_join(thread, &success));
			turn += success != NULL;
		} else if (fork()) {
			turn += wait(NULL) == ID;
		} else {
			in_turn(NULL);
			_exit(0);
		}
	}
	return 0;
}
