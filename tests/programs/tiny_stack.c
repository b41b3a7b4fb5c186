/* Threads on PTHREAD_STACK_MIN stacks (glibc's and our own) can still use 4 KiB themselves and do
 * I/O. */
// build: -Wl,-z,now
#include "check.h"

#include <sys/mman.h>

static void *worker(void *arg)
{
	volatile char mine[4096];
	for (size_t i = 0; i < sizeof mine; i++)
		mine[i] = (char)i;
	touch_null();
	BURN_MS(10);
	REQUIRE(mine[1] == 1 && mine[4095] == (char)4095);
	return arg;
}

static void run(pthread_attr_t *attr)
{
	static int token;
	pthread_t t;
	void *res;
	REQUIRE(pthread_create(&t, attr, worker, &token) == 0); // EINVAL with large static TLS
	REQUIRE(pthread_join(t, &res) == 0 && res == &token);
}

int main(void)
{
	size_t size = PTHREAD_STACK_MIN, guard = 1 << 20, got;
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	REQUIRE(pthread_attr_setstacksize(&attr, size) == 0);
	run(&attr);
	REQUIRE(pthread_attr_getstacksize(&attr, &got) == 0 && got == size);

	// A stack that the caller supplies cannot be enlarged by the tool.
	char *area = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(area != MAP_FAILED && mprotect(area + guard, size, PROT_READ | PROT_WRITE) == 0);
	REQUIRE(pthread_attr_setstack(&attr, area + guard, size) == 0);
	run(&attr);
	PASS("tiny_stack");
	return 0;
}
