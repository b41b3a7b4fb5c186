/* More raw forks, one after the other, than there are event rings under a limit on file size. */
#include "check.h"

int main(void)
{
	touch_null();
	for (int i = 0; i < 100; i++) {
		long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		if (child == 0) {
			touch("forks.dat");
			_exit(0);
		}
		REQUIRE(exit_code((pid_t)child) == 0);
	}
	return 0;
}
