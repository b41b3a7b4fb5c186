// The benchmark's workloads: work NAME COUNT [THREADS]. Prints the seconds that its loop took.
#include "tests/programs/work.h"

#include <fcntl.h>
#include <string.h>

#define STACK_DEPTH 30

static long count, thread_count = 1;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *writes(void *unused)
{
	int fd = open("/dev/null", O_WRONLY);
	for (long i = 0; i < count; i++)
		REQUIRE(write(fd, "x", 1) == 1);
	return unused;
}

static void *opens(void *unused)
{
	/* Each has a new name, but the disk is spared. */
	for (long i = 0; i < count; i++) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/self/missing-%ld", i);
		REQUIRE(open(path, O_RDONLY) < 0);
	}
	return unused;
}

static void *nothing(void *unused)
{
	return unused;
}

static void *threads(void *unused)
{
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		REQUIRE(!pthread_create(&thread, NULL, nothing, NULL) &&
			!pthread_join(thread, NULL));
	}
	return unused;
}

OWN_FRAME static unsigned long descend(int depth, unsigned long value)
{
	if (depth)
		return descend(depth - 1, value) + 1;
	for (int i = 0; i < 1000; i++)
		value = value * 6364136223846793005UL + 1;
	return value;
}

/** A fixed amount of arithmetic, under a deep stack. */
static void *busy(void *unused)
{
	unsigned long value = 1;
	for (long i = 0; i < count; i++)
		value = descend(STACK_DEPTH, value);
	return value ? unused : NULL;
}

static void *idle(void *unused)
{
	sleep((unsigned)count);
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*run)(void *);
	} loads[] = { { "writes", writes },
		      { "opens", opens },
		      { "threads", threads },
		      { "busy", busy },
		      { "idle", idle } };
	REQUIRE(argc >= 3);
	count = strtol(argv[2], NULL, 10);
	thread_count = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
	size_t load = 0;
	while (strcmp(loads[load].name, argv[1]))
		REQUIRE(++load < sizeof(loads) / sizeof(*loads));
	static pthread_t others[1024];
	REQUIRE(thread_count <= 1024);
	double start = now();
	for (long i = 1; i < thread_count; i++)
		REQUIRE(!pthread_create(&others[i], NULL, loads[load].run, NULL));
	loads[load].run(NULL);
	for (long i = 1; i < thread_count; i++)
		REQUIRE(!pthread_join(others[i], NULL));
	return printf("seconds %.9f\n", now() - start) < 0;
}
