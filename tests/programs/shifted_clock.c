/* Enters a time namespace, by libc's function or by number, between writes 50 ms apart. */
#include "check.h"

#include <sched.h>
#include <sys/syscall.h>

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	REQUIRE(unshare(CLONE_NEWTIME) == 0);
	int offsets = open("/proc/self/timens_offsets", O_WRONLY);
	REQUIRE(dprintf(offsets, "monotonic %s 0", argv[2]) > 0);
	int namespace = open("/proc/self/ns/time_for_children", O_RDONLY);
	touch("before.dat");
	if (!strcmp(argv[1], "setns"))
		REQUIRE(setns(namespace, 0) == 0);
	else
		REQUIRE(syscall(SYS_setns, namespace, CLONE_NEWTIME) == 0);
	for (int i = 0; i < 3; i++) {
		usleep(50000);
		touch("after.dat");
	}
	return 0;
}
