/* Ends with status 5 while another thread, which sleeps or spins, has next to no stack left. */
#include "check.h"

#include <alloca.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define LEFT 256

static atomic_bool is_deep;
static bool sleeps;

static void *use_up_stack(void *unused)
{
	pthread_attr_t attributes;
	void *lowest;
	size_t size;
	REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
	REQUIRE(pthread_attr_getstack(&attributes, &lowest, &size) == 0);
	size_t room = (size_t)((char *)__builtin_frame_address(0) - (char *)lowest);
	volatile char *used = alloca(room - LEFT - sizeof(attributes));
	used[0] = 1;
	is_deep = true;
	/* Not through libc, whose frames would not fit. */
	for (long call = SYS_pause; used[0]; call = SYS_pause) {
		if (sleeps)
			__asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
	}
	return unused;
}

static void *end(void *unused)
{
	(void)unused;
	while (!is_deep)
		usleep(1000);
	exit(5);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	sleeps = !strcmp(argv[2], "sleeps");
	bool first_is_deep = !strcmp(argv[1], "first");
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, first_is_deep ? end : use_up_stack, NULL) == 0);
	(first_is_deep ? use_up_stack : end)(NULL);
}
