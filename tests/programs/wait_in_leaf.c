// build: -fstack-protector-strong
// Sleeps in syscall(), below a buffer that still holds the return addresses of earlier calls.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile int result;

__attribute__((noinline)) static void earlier(int depth)
{
	if (depth)
		earlier(depth - 1);
	result++;
}

__attribute__((noinline)) static void doze(void)
{
	struct timespec times[40];
	times[20] = (struct timespec){ .tv_nsec = 500000000 };
	result = (int)syscall(SYS_nanosleep, &times[20], NULL);
}

__attribute__((noinline)) static void outer(void)
{
	earlier(100);
	doze();
}

int main(void)
{
	/* Lazy binding would overwrite what the earlier calls have left. */
	syscall(SYS_getpid);
	outer();
	return result;
}
