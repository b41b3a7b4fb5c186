/* The descriptor table is the program's: close everything, get the lowest numbers, dup2 onto high
 * ones. */
#include "check.h"

#include <sys/resource.h>

static pthread_barrier_t gate;
static void *parked(void *arg)
{
	BURN_MS(5);
	pthread_barrier_wait(&gate);
	pthread_barrier_wait(&gate);
	return arg;
}

int main(void)
{
	struct rlimit rl;
	REQUIRE(getrlimit(RLIMIT_NOFILE, &rl) == 0);
	int top = rl.rlim_cur > 65536 ? 65536 : (int)rl.rlim_cur;
	for (int fd = 3; fd < top; fd++)
		close(fd);

	// A live second thread must not use up a low number.
	pthread_t t;
	pthread_barrier_init(&gate, NULL, 2);
	REQUIRE(pthread_create(&t, NULL, parked, NULL) == 0);
	pthread_barrier_wait(&gate);
	REQUIRE(open("fd_table.dat", O_RDWR | O_CREAT | O_TRUNC, 0600) == 3);
	REQUIRE(unlink("fd_table.dat") == 0);
	for (int want = 4; want < 16; want++)
		REQUIRE(dup(3) == want);

	// Take over every place where a tool might hide a descriptor; nobody may write to or close
	// ours.
	for (int fd = 16; fd < top - 8; fd++)
		REQUIRE(dup2(3, fd) == fd);
	REQUIRE(dup2(3, top - 1) == top - 1);
	pthread_barrier_wait(&gate);
	REQUIRE(pthread_join(t, NULL) == 0);
	BURN_MS(20);
	pid_t child = fork();
	if (child == 0) {
		for (int fd = 3; fd < top - 8; fd++)
			REQUIRE(fcntl(fd, F_GETFD) == 0);
		exit(0);
	}
	REQUIRE(exit_code(child) == 0);
	struct stat st;
	REQUIRE(fstat(3, &st) == 0 && st.st_size == 0);
	for (int fd = 3; fd < top - 8; fd++)
		REQUIRE(fcntl(fd, F_GETFD) == 0);

	closefrom(3);
	REQUIRE(close(0) == 0);
	REQUIRE(open("/dev/null", O_RDONLY) == 0);
	REQUIRE(dup(0) == 3);
	PASS("fd_table");
	return 0;
}
