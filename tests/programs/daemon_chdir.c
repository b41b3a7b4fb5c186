/* A daemon changes directory, outlives the first process, and finds no stray files there. */
// trace: one valid trace in the starting directory; with --wait-children it holds the late work too
#include "check.h"

#include <dirent.h>

static void *work(void *arg)
{
	touch_null();
	BURN_MS(20);
	return arg;
}

int main(void)
{
	int alive[2], ready[2];
	char dir[] = "daemon.XXXXXX", c;
	REQUIRE(pipe(alive) == 0 && pipe(ready) == 0 && mkdtemp(dir));
	pid_t pid = fork();
	if (pid != 0) {
		close(ready[1]);
		REQUIRE(exit_code(pid) == 0);
		REQUIRE(read(ready[0], &c, 1) == 1);
		return 0; // the daemon prints the verdict later: read stdout until EOF
	}
	close(alive[1]);
	REQUIRE(chdir(dir) == 0);
	REQUIRE(daemon(1, 1) == 0); // forks and calls _exit inside libc, out of a wrapper's sight
	alarm(10);		    // never linger
	REQUIRE(write(ready[1], "r", 1) == 1);
	REQUIRE(read(alive[0], &c, 1) ==
		0); // EOF: the first process is gone, unless it waits for us

	pthread_t t;
	REQUIRE(pthread_create(&t, NULL, work, NULL) == 0 && pthread_join(t, NULL) == 0);
	REQUIRE(shell("exit 0") == 0); // a fresh program starts in the new directory
	int entries = 0;
	DIR *d = opendir(".");
	REQUIRE(d);
	while (readdir(d))
		entries++;
	REQUIRE(entries == 2);
	REQUIRE(chdir("..") == 0 && rmdir(dir) == 0);
	PASS("daemon_chdir");
	return 0;
}
