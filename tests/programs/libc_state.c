/* errno, dlerror, EINTR, signal masks, handlers and timers are the program's alone. */
#include "check.h"

#include <dlfcn.h>
#include <sys/time.h>

static void ignore(int signal)
{
	(void)signal;
}

static void *expect_mask(void *expected)
{
	REQUIRE(errno == 0);
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int signal = 1; signal <= SIGRTMAX; signal++)
		REQUIRE(sigismember(&mask, signal) == sigismember(expected, signal));
	return NULL;
}

static void check_errors(void)
{
	REQUIRE(!dlerror() && !dlopen("no such library", RTLD_NOW));
	int ends[2];
	char byte;
	REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
	errno = EDOM;
	touch_everywhere("/dev/null");
	REQUIRE(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1 && errno == EDOM);
	REQUIRE(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
	REQUIRE(pread(ends[0], &byte, 1, 0) == -1 && errno == ESPIPE);
	REQUIRE(close(-1) == -1 && errno == EBADF);
	REQUIRE(write(1 << 30, "x", 1) == -1 && errno == EBADF);
	REQUIRE(open("no such file", O_RDONLY) == -1 && errno == ENOENT);
	const char *volatile wild = (const char *)8;
	REQUIRE(open(wild, O_RDONLY) == -1 && errno == EFAULT);
	static char long_path[3 * 4096];
	memset(long_path, 'a', sizeof(long_path) - 1);
	REQUIRE(open(long_path, O_RDONLY) == -1 && errno == ENAMETOOLONG);
	REQUIRE(syscall(SYS_close, -1) == -1 && errno == EBADF);
	const char *error = dlerror();
	REQUIRE(error && strstr(error, "no such library"));
}

static void check_masks(void)
{
	sigset_t mask, pending;
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	raise(SIGUSR1);
	touch_everywhere("/dev/null");
	in_thread(expect_mask, &mask);
	errno = 0;
	expect_mask(&mask);
	REQUIRE(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));

#if __GLIBC_PREREQ(2, 32)
	pthread_attr_t attributes;
	pthread_t thread;
	sigaddset(&mask, SIGUSR2);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &mask);
	REQUIRE(pthread_create(&thread, &attributes, expect_mask, &mask) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
#endif
}

static void check_interruptions(void)
{
	struct sigaction action;
	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		if (sigaction(signal, NULL, &action) == 0)
			REQUIRE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
	}
	struct itimerval timer;
	REQUIRE(getitimer(ITIMER_PROF, &timer) == 0 && !timerisset(&timer.it_value));
	for (int i = 0; i < 10; i++) {
		BURN_MS(1);
		REQUIRE(usleep(1000) == 0);
	}
	int ends[2];
	char byte;
	action = (struct sigaction){ .sa_handler = ignore };
	REQUIRE(pipe(ends) == 0 && sigaction(SIGALRM, &action, NULL) == 0);
	ualarm(1000, 1000);
	REQUIRE(read(ends[0], &byte, 1) == -1 && errno == EINTR);
	for (int i = 0; i < 20; i++)
		in_thread(touch_in_thread, "/dev/null");
	ualarm(0, 0);
}

int main(void)
{
	REQUIRE(errno == 0);
	check_errors();
	check_masks();
	check_interruptions();
	PASS("libc_state");
	return 0;
}
