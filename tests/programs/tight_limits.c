/* Lowers one resource limit to what it needs, in a process each, and goes on working. */
#include "check.h"

#include <sys/mman.h>
#include <sys/resource.h>

static int null_fd;

static void limit(int resource, rlim_t value)
{
	REQUIRE(setrlimit(resource, &(struct rlimit){ value, value }) == 0);
}

static void *write_null(void *unused)
{
	REQUIRE(write(null_fd, "x", 1) == 1);
	return unused;
}

static void no_descriptors(void)
{
	limit(RLIMIT_NOFILE, 0);
	in_thread(write_null, NULL);
	REQUIRE(open("/dev/null", O_RDONLY) == -1 && errno == EMFILE);
}

static void one_descriptor(void)
{
	closefrom(3);
	limit(RLIMIT_NOFILE, 4);
	touch_everywhere("/dev/null");
}

static void no_address_space(void)
{
	in_thread(write_null, NULL); /* Leaves a stack for the next one. */
	limit(RLIMIT_AS, 0);
	touch_everywhere("/dev/null");
}

static void no_processes(void)
{
	pthread_t thread;
	limit(RLIMIT_NPROC, 0);
	if (geteuid() != 0)
		REQUIRE(pthread_create(&thread, NULL, write_null, NULL) == EAGAIN && fork() == -1);
	touch_null();
}

static void no_file_size(void)
{
	limit(RLIMIT_FSIZE, 0);
	limit(RLIMIT_MEMLOCK, 0);
	limit(RLIMIT_SIGPENDING, 0);
	touch_everywhere("/dev/null");
}

static void small_stack(void)
{
	limit(RLIMIT_STACK, 64 << 10);
	REQUIRE(shell("echo x >/dev/null") == 0);
}

static void locked_memory(void)
{
	struct rlimit locked;
	REQUIRE(getrlimit(RLIMIT_MEMLOCK, &locked) == 0);
	if (locked.rlim_cur < 8 << 20)
		return;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	REQUIRE(pthread_setattr_default_np(&small) == 0 && mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	touch_everywhere("/dev/null");
}

int main(void)
{
	void (*const cases[])(void) = { no_descriptors, one_descriptor, no_address_space,
					no_processes,	no_file_size,	small_stack,
					locked_memory };
	null_fd = open("/dev/null", O_WRONLY);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		pid_t child = fork();
		if (child == 0) {
			cases[i]();
			exit(0);
		}
		REQUIRE(exit_code(child) == 0);
	}
	return 0;
}
