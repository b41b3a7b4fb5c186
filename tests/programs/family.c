// A parent, its forked child, and a grandchild that goes on to exec the program in the arguments.
#include "work.h"

#include <sys/prctl.h>
#include <sys/wait.h>

OWN_FRAME static void in_parent(void)
{
	BURN_MS(150);
}

OWN_FRAME static void in_child(void)
{
	BURN_MS(150);
}

OWN_FRAME static void before_exec(void)
{
	BURN_MS(150);
}

static void reap(pid_t pid)
{
	int status;
	REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	pid_t child = fork();
	if (child) {
		in_parent();
		reap(child);
		return 0;
	}
	prctl(PR_SET_NAME, "child");
	pid_t grandchild = fork();
	if (grandchild) {
		in_child();
		reap(grandchild);
		_exit(0);
	}
	before_exec();
	execv(argv[1], argv + 1);
	return 1;
}
