/* Handlers do I/O while the interrupted code is in I/O or malloc, then siglongjmp out of a blocked
 * read. */
#include "check.h"

#include <setjmp.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks, armed;
static sigjmp_buf escape;
static int log_fd;

static void every(int usec)
{
	struct itimerval it = { { 0, usec }, { 0, usec } };
	REQUIRE(setitimer(ITIMER_REAL, &it, NULL) == 0);
}

static void log_tick(int sig)
{
	int saved = errno;
	(void)sig;
	if (ticks < 1500) {
		touch_null();
		REQUIRE(write(log_fd, "t", 1) == 1);
		ticks++;
	}
	errno = saved;
}

static void jump_out(int sig)
{
	(void)sig;
	if (armed) {
		armed = 0;
		siglongjmp(escape, 1);
	}
}

static void *idle(void *arg)
{
	return arg;
}

int main(void)
{
	pthread_t t; // once there has been a second thread, malloc takes its locks
	REQUIRE(pthread_create(&t, NULL, idle, NULL) == 0 && pthread_join(t, NULL) == 0);
	log_fd = open("signal_io.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
	REQUIRE(log_fd >= 0 && unlink("signal_io.dat") == 0);

	struct sigaction sa = { .sa_handler = log_tick, .sa_flags = SA_RESTART };
	REQUIRE(sigaction(SIGALRM, &sa, NULL) == 0);
	every(200);
	for (unsigned i = 0; ticks < 1500; i++) {
		touch_null();
		void *volatile block = malloc(2000 + i % 4000);
		free(block);
	}
	every(0);
	REQUIRE(lseek(log_fd, 0, SEEK_END) == 1500);

	int p[2];
	char c;
	static int jumps;
	REQUIRE(pipe(p) == 0);
	sa.sa_handler = jump_out;
	REQUIRE(sigaction(SIGALRM, &sa, NULL) == 0);
	every(500);
	if (sigsetjmp(escape, 1))
		jumps++;
	if (jumps < 300) { // enough to overflow a shadow stack that is never unwound
		armed = 1;
		REQUIRE(read(p[0], &c, 1) == -2); // never returns
	}
	every(0);
	REQUIRE(write(p[1], "z", 1) == 1 && read(p[0], &c, 1) == 1 && c == 'z');
	PASS("signal_io");
	return 0;
}
