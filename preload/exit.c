#include "preload/exit.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/real.h"
#include "preload/writer_link.h"

DECLARE_REAL(_exit);
DECLARE_REAL(_Exit);
DECLARE_REAL(quick_exit);

static bool is_first_process(void)
{
	/* The child of a vfork shares the flag. */
	return library.process && library.process->waits_at_exit &&
	       library.process->native_pid == sys(getpid);
}

static void finish_run(int status)
{
	struct process_state *process = library.process;
	struct area *area = library.area;
	/* The program has chosen its status: a signal that comes now must not change it. */
	signals_block();
	uint32_t nobody = 0;
	atomic_compare_exchange_strong(&process->exiting_tid, &nobody, (uint32_t)sys(gettid));
	process->gate = UINT32_MAX;

	nobody = 0;
	atomic_compare_exchange_strong(&area->exit_code, &nobody, 1 + ((uint32_t)status & 0xff));
	area_ring_doorbell(area);
	struct patience patience = { 0 };
	bool timed_out = false;
	while (!area->may_exit && writer_worth_waiting(&patience, timed_out))
		timed_out = !futex_wait(&area->may_exit, 0, WAIT_SLICE_NS);
	if (!area->may_exit && mutex_has_owner(&area->writer_alive))
		complain("lo2s-writer does not respond; the trace will be finished when it does",
			 0);
}

/** Registered before the program's own handlers and destructors, so it runs after them. */
static void on_normal_exit(int status, void *unused)
{
	(void)unused;
	if (!is_first_process())
		return;
	/* exit's own last step, done early. fflush(NULL) would wait for a thread in fgets. */
	fcloseall();
	finish_run(status);
	/* A handler that was registered even earlier may need the other threads. */
	library.sources = 0;
	library.process->exiting_tid = 0;
	futex_wake(&library.process->exiting_tid);
}

static int quick_status;

static void on_quick_exit(void)
{
	if (is_first_process())
		finish_run(quick_status);
}

void exit_wait_for_trace(void)
{
	if (!is_first_process())
		return;
	on_exit(on_normal_exit, NULL);
	at_quick_exit(on_quick_exit);
}

EXPORT void _exit(int status)
{
	if (is_first_process())
		finish_run(status);
	REAL(_exit)(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	if (is_first_process())
		finish_run(status);
	REAL(_Exit)(status);
	__builtin_unreachable();
}

/* The older version also runs the destructors of thread-local objects; it stays libc's. */
EXPORT void quick_exit(int status)
{
	quick_status = status;
	REAL(quick_exit)(status);
	__builtin_unreachable();
}
