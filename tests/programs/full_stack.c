/* Ends with status 5 while another thread, which sleeps or spins, has next to no stack left. */
#include "check.h"

#include <alloca.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define LEFT 256

static atomic_bool is_deep;
static bool sleeps;

INLINED void wait_for_signal(void)
{
#ifdef __x86_64__
	long call = SYS_pause;
	__asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
#else
	__asm__ volatile("mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %0; svc 0"
			 :
			 : "i"(SYS_ppoll)
			 : "x0", "x1", "x2", "x3", "x8", "memory");
#endif
}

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
	while (used[0]) {
		if (sleeps)
			wait_for_signal();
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
