/* One planted fault in the use of files or CPUs: fault_system KIND */
#include "work.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>

static void OWN_FRAME tiny_io(void)
{
	int fd = open("tiny", O_WRONLY | O_CREAT, 0666);
	for (int i = 0; i < 100000; i++)
		REQUIRE(write(fd, "abc", 3) == 3); // mark: tiny_io
	REQUIRE(open("missing", O_RDONLY) < 0);
}

static void *feed_slowly(void *fd)
{
	for (int i = 0; i < 5; i++) {
		usleep(80000);
		REQUIRE(write(*(int *)fd, "block", 5) == 5);
	}
	return NULL;
}

/* A named pipe stands in for a slow file system. */
static void OWN_FRAME slow_io(void)
{
	REQUIRE(!mkfifo("slow", 0666));
	int fd = open("slow", O_RDWR);
	pthread_t feeder;
	REQUIRE(!pthread_create(&feeder, NULL, feed_slowly, &fd));
	char block[5];
	for (int i = 0; i < 5; i++)
		REQUIRE(read(fd, block, sizeof(block)) == sizeof(block)); // mark: slow_io
	pthread_join(feeder, NULL);
}

static cpu_set_t first_cpus[2];

static void OWN_FRAME migration(void)
{
	cpu_set_t allowed;
	REQUIRE(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			CPU_SET(cpu, &first_cpus[found++]);
	for (int i = 0; i < 600; i++) {
		REQUIRE(!sched_setaffinity(0, sizeof(cpu_set_t), &first_cpus[i % 2]));
		// clang-format off
		for (int spin = 0; spin < 400000; spin++) __asm__ volatile("" : "+r"(spin)); // mark: migration
		// clang-format on
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (!strcmp(argv[1], "tiny_io"))
		tiny_io();
	else if (!strcmp(argv[1], "slow_io"))
		slow_io();
	else
		migration();
	return 0;
}
