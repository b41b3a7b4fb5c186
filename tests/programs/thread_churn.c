/* 20000 short threads, half pthread and half C11 (which bypasses a pthread_create wrapper), leak
 * nothing. */
#include "check.h"

#include <dirent.h>
#include <sched.h>
#include <threads.h>

static int null_fd;

static int c11_body(void *arg)
{
	REQUIRE(write(null_fd, "c", 1) == 1);
	if ((long)arg % 4 == 1)
		thrd_exit(-(int)(long)arg);
	return -(int)(long)arg;
}

static void *posix_body(void *arg)
{
	REQUIRE(write(null_fd, "p", 1) == 1);
	return arg;
}

static long footprint(void) // open descriptors plus memory mappings
{
	long n = 0;
	DIR *d = opendir("/proc/self/fd");
	FILE *f = fopen("/proc/self/maps", "r");
	REQUIRE(d && f);
	while (readdir(d))
		n++;
	for (int c; (c = getc(f)) != EOF;)
		n += c == '\n';
	closedir(d);
	fclose(f);
	return n;
}

int main(int argc, char **argv)
{
	long total = argc > 1 ? number(argv[1]) : 20000, before = footprint();
	null_fd = open("/dev/null", O_WRONLY);
	pthread_attr_t
		attr; // small enough for glibc's stack cache, which keeps the plain run short
	pthread_attr_init(&attr);
	REQUIRE(pthread_attr_setstacksize(&attr, 256 << 10) == 0 &&
		pthread_setattr_default_np(&attr) == 0);
	cpu_set_t one; // waking threads across CPUs takes seconds on a busy virtual machine
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
	for (long i = 0; i < total; i += 8) {
		pthread_t p[4];
		thrd_t c[4];
		for (int k = 0; k < 4; k++) {
			REQUIRE(pthread_create(&p[k], NULL, posix_body, (void *)(i + k)) == 0);
			REQUIRE(thrd_create(&c[k], c11_body, (void *)(i + k)) == thrd_success);
		}
		for (int k = 0; k < 4; k++) {
			void *res;
			int code;
			REQUIRE(pthread_join(p[k], &res) == 0 && (long)res == i + k);
			REQUIRE(thrd_join(c[k], &code) == thrd_success && code == -(i + k));
		}
	}
	REQUIRE(footprint() - before < 1000);
	PASS("thread_churn");
	return 0;
}
