/* A second thread calls exec while the first does I/O. */
// trace: exec.dat has 4 bytes written and 0 bytes read
#include "check.h"

static void *replace(void *program)
{
	touch("exec.dat");
	execl(program, program, "again", NULL);
	REQUIRE(!"exec returned");
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		touch_everywhere("exec.dat");
		PASS("exec_from_thread");
		return 0;
	}
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, replace, argv[0]) == 0);
	for (;; usleep(100))
		touch_null();
}
