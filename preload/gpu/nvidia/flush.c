/*
 * Makes CUPTI hand over its buffers at intervals and at exit. Its own periodic flush would deliver
 * only those that are full. Nothing here waits for a device, whose kernel may never end.
 */
#include <stdlib.h>

#include "preload/gpu/flusher.h"
#include "preload/gpu/nvidia/parts.h"

_Thread_local unsigned cuda_call_depth;
_Atomic uint32_t last_launch;

/** CUPTI must not be called any more. */
static _Atomic bool is_over;
static pid_t owner;

/** Without force, a buffer stays with CUPTI until all its activities have ended. */
static bool flush(uint32_t flags, const char *consequence)
{
	if (is_over || !cupti_check(cupti.cuptiActivityFlushAll(flags), consequence))
		return false;
	activities_count_dropped(NULL, 0);
	activities_name_devices();
	return true;
}

static bool flush_at_interval(void)
{
	return flush(0, "activity is not handed over at intervals");
}

/** The launches that a missing flush leaves behind are counted by the writer. */
static bool flush_in_exit(uint32_t flags)
{
	/* The child of a fork has the handlers, but neither the devices nor CUPTI's threads. */
	if (getpid() != owner)
		return false;
	flusher_stop();
	/* Then exit comes from a signal handler, and this thread may hold CUPTI's locks. */
	if (cuda_call_depth)
		return false;
	if (!is_over && !flusher_finish())
		is_over = true;
	return flush(flags, "activity is not handed over at exit");
}

/** Not forced, as the program's older handlers may yet wait for its kernels. */
static void before_teardown(void)
{
	KEEP_ERRNO;
	flush_in_exit(0);
}

static void flush_the_rest(void)
{
	KEEP_ERRNO;
	uint32_t launch = last_launch;
	bool has_flushed = flush_in_exit(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	is_over = true;
	if (!has_flushed || !activities_were_all_readable())
		return;
	if (!launch || activities_have_reached(launch))
		tracer->message(ACCELERATOR_NVIDIA, MESSAGE_FLUSHED_AT_EXIT, 0, NULL);
	else
		tracer_note("CUPTI reported nothing of the last launch, as happens when the "
			    "program takes "
			    "it over; switch off the program's own profiler");
}

void flush_init(void)
{
	owner = getpid();
	/* Handlers run in reverse order, so this one precedes those of CUPTI. */
	atexit(flush_the_rest);
}

void flush_start(void)
{
	static _Atomic bool has_started;
	if (likely(has_started) || atomic_exchange(&has_started, true) || getpid() != owner)
		return;
	/* By now the driver and the runtime have their handlers, which must not meet our thread. */
	atexit(before_teardown);
	flusher_start("lo2s-cupti", flush_at_interval);
}

/* The times of activities lie in the context's memory until a flush. */
void flush_before_reset(void)
{
	if (!is_over && getpid() == owner)
		cupti.cuptiActivityFlushAll(0);
}

void flush_give_up(void)
{
	is_over = true;
}
