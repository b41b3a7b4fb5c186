/* wait() until ECHILD sees only the program's own children, also with __WALL and as a subreaper. */
#include "check.h"

#include <sys/prctl.h>

int main(int argc, char **argv)
{
	if (argc > 1) {
		touch_null();
		return number(argv[1]);
	}
	REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);

	// From here on a helper that any descendant starts by double fork becomes our child.
	REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
	static const char *const codes[] = { "1", "2", "4", "8" };
	for (int i = 0; i < 4; i++) {
		pid_t pid = fork();
		REQUIRE(pid >= 0);
		if (pid == 0) {
			if (i % 2)
				execl(argv[0], argv[0], codes[i], (char *)NULL);
			exit(i % 2 ? 99 : number(codes[i]));
		}
	}
	int st, reaped = 0, sum = 0;
	while (wait(&st) > 0) {
		REQUIRE(WIFEXITED(st));
		reaped++;
		sum += WEXITSTATUS(st);
	}
	REQUIRE(errno == ECHILD);
	REQUIRE(reaped == 4 && sum == 15);
	PASS("wait_echild");
	return 0;
}
