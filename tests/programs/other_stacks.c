/*
 * A thread's first I/O comes on a small signal stack, or in a context that moves between threads.
 */
// build: -Wl,-z,now
// trace: stacks.dat has 4 bytes written and 0 bytes read
#include "check.h"

#include <sys/mman.h>
#include <ucontext.h>

#ifdef _SC_MINSIGSTKSZ
#define SIGNAL_FRAME_SIZE (size_t) sysconf(_SC_MINSIGSTKSZ)
#else
#define SIGNAL_FRAME_SIZE (size_t)12288 /* Enough for AMX. */
#endif

/* What the guarantees allow a wrapper, with a little for the frames here. */
#define ROOM 1536

static ucontext_t caller, coroutine;

static stack_t guarded_stack(size_t size)
{
	size_t guard = 64 << 10;
	char *area = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(area != MAP_FAILED && mprotect(area + guard, size, PROT_READ | PROT_WRITE) == 0);
	return (stack_t){ .ss_sp = area + guard, .ss_size = size };
}

static void handle(int signal)
{
	(void)signal;
	touch("stacks.dat");
}

static void *on_signal_stack(void *unused)
{
	stack_t stack = guarded_stack(SIGNAL_FRAME_SIZE + ROOM), old;
	REQUIRE(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
	raise(SIGUSR1);
	return unused;
}

static void take_turns(void)
{
	for (;;) {
		touch("stacks.dat");
		BURN_MS(3);
		swapcontext(&coroutine, &caller);
	}
}

static void *resume(void *unused)
{
	REQUIRE(swapcontext(&caller, &coroutine) == 0);
	return unused;
}

int main(void)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };
	REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
	in_thread(on_signal_stack, NULL);
	REQUIRE(getcontext(&coroutine) == 0);
	coroutine.uc_stack = guarded_stack(ROOM);
	makecontext(&coroutine, take_turns, 0);
	resume(NULL);
	in_thread(resume, NULL);
	resume(NULL);
	PASS("other_stacks");
	return 0;
}
