// late_exec COMMAND...: a second thread works, then replaces the process.
#include "work.h"

static OWN_FRAME void *before_exec(void *command)
{
	BURN_MS(50);
	execv(*(char **)command, command);
	_exit(127);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	REQUIRE(argc > 1 && !pthread_create(&thread, NULL, before_exec, argv + 1));
	return pthread_join(thread, NULL);
}
