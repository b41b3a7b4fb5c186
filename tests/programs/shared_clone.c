/* A raw clone runs at the same time as its parent, on the same thread-local storage. */
#include "check.h"

#include <sched.h>

static int writes(void *path)
{
	for (int i = 0; i < 500; i++)
		touch(path);
	return 0;
}

int main(void)
{
	static _Alignas(16) char stack[64 << 10];
	pid_t child = clone(writes, stack + sizeof(stack), CLONE_VM | SIGCHLD, "child.dat");
	writes("parent.dat");
	REQUIRE(exit_code(child) == 0);
	return 0;
}
