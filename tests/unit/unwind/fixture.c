/* Builds the kind of stack that its argument names, and stops there at a breakpoint. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/unit/unwind/processor.h"

/* Keeps a value alive, and the call before it from becoming a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define FUNCTION __attribute__((noinline, used))

static volatile int wants_breakpoint = 1;
static volatile size_t varying_size = 100;
static char other_stack[65536];

FUNCTION static void leaf(void)
{
	if (wants_breakpoint)
		__asm__ volatile(BREAKPOINT);
}

// NOLINTNEXTLINE(misc-no-recursion)
FUNCTION static void descend(size_t depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
	USE(depth);
}

/* gcc finds this frame's caller through a DWARF expression. */
FUNCTION static void realigned(void)
{
	_Alignas(64) char aligned[64];
	char varying[varying_size];
	descend(0);
	USE(aligned);
	USE(&varying[0]);
}

FUNCTION static void large(void)
{
	char array[200000];
	leaf();
	USE(array);
}

FUNCTION static void handler(int number)
{
	leaf();
	USE(number);
}

FUNCTION static void *worker(void *argument)
{
	leaf();
	USE(argument);
	return NULL;
}

FUNCTION static void coroutine(void)
{
	leaf();
	USE(0);
}

FUNCTION static void on_signal(int flags)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	kill(getpid(), SIGUSR1);
	USE(0);
}

FUNCTION static void on_thread(void)
{
	pthread_t thread;
	if (!pthread_create(&thread, NULL, worker, NULL))
		pthread_join(thread, NULL);
}

FUNCTION static void on_context(void)
{
	ucontext_t own, other;
	getcontext(&other);
	other.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	other.uc_link = &own;
	makecontext(&other, coroutine, 0);
	swapcontext(&own, &other);
}

FUNCTION static void on_generated_code(void)
{
	static const uint32_t code[] = { GENERATED_CODE };
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(leaf);
	USE(0);
}

FUNCTION static void tour(void)
{
	struct timespec now;
	wants_breakpoint = 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	realigned();
	on_signal(0);
	on_thread();
}

int main(int argc, char **argv)
{
	const char *kind = argv[argc - 1];
	if (strcmp(kind, "recursion") == 0)
		descend(3);
	else if (strcmp(kind, "realigned") == 0)
		realigned();
	else if (strcmp(kind, "large") == 0)
		large();
	else if (strcmp(kind, "signal") == 0)
		on_signal(0);
	else if (strcmp(kind, "alternate") == 0)
		on_signal(SA_ONSTACK);
	else if (strcmp(kind, "thread") == 0)
		on_thread();
	else if (strcmp(kind, "context") == 0)
		on_context();
	else if (strcmp(kind, "generated") == 0)
		on_generated_code();
	else
		tour();
	return 0;
}
