/*
 * Makes CUPTI hand over its buffers at intervals and at exit. Its own periodic flush would deliver
 * only those that are full. Nothing here waits for a device, whose kernel may never end.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "accelerators/nvidia/parts.h"

#define LONGEST_SLEEP (250 * NS_PER_MS)
#define EXIT_PATIENCE_S 5

/** Taken before CUPTI's locks, and so never in a callback. */
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_exiting, is_over;
static pid_t owner;

/** Without force, a buffer stays with CUPTI until all its activities have ended. */
static bool flush(uint32_t flags, const char *consequence)
{
	if (is_over || !succeeded(cupti.cuptiActivityFlushAll(flags), consequence))
		return false;
	activities_count_dropped(NULL, 0);
	activities_name_devices();
	return true;
}

/**
 * After pthread_exit in main, the process ends with its last thread. These system calls take no
 * descriptor from the program, and are not recorded as its I/O.
 */
static bool is_last_thread(void)
{
	char byte;
	struct stat tasks;
	bool main_has_ended = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &byte, 1) < 0;
	/* Two links, and one each for the first thread and for this. */
	return main_has_ended && !syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) &&
	       tasks.st_nlink <= 4;
}

static void *flush_at_intervals(void *unused)
{
	pthread_setname_np(pthread_self(), "lo2s-cupti");
	uint64_t interval = port->flush_interval(), slept = 0;
	for (bool goes_on = true; goes_on && !is_last_thread();) {
		uint64_t sleep = min_u64(interval - slept, LONGEST_SLEEP);
		nanosleep(&(struct timespec){ .tv_nsec = (long)sleep }, NULL);
		slept += sleep;
		if (slept < interval)
			continue;
		slept = 0;
		pthread_mutex_lock(&flushing);
		goes_on = !is_exiting && flush(0, "activity is not handed over at intervals");
		pthread_mutex_unlock(&flushing);
	}
	return unused;
}

static void start_thread(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	int error = pthread_create(&thread, NULL, flush_at_intervals, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		note("activity is handed over only in full buffers and at exit, as no thread could "
		     "be started (%s); raise ulimit -u",
		     strerror(error));
	else
		pthread_detach(thread);
}

/** The launches that a missing flush leaves behind are counted by the writer. */
static bool flush_in_exit(uint32_t flags)
{
	/* The child of a fork has the handlers, but neither the devices nor CUPTI's threads. */
	if (getpid() != owner)
		return false;
	is_exiting = true;
	/* Then exit comes from a signal handler, and this thread may hold CUPTI's locks. */
	if (calls_thread_is_inside())
		return false;
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += EXIT_PATIENCE_S;
	if (pthread_mutex_timedlock(&flushing, &deadline)) {
		is_over = true;
		return false;
	}
	bool has_flushed = flush(flags, "activity is not handed over at exit");
	pthread_mutex_unlock(&flushing);
	return has_flushed;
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
	uint32_t last_launch = calls_last_launch();
	bool has_flushed = flush_in_exit(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	is_over = true;
	if (!has_flushed || !activities_were_all_readable())
		return;
	if (!last_launch || activities_have_reached(last_launch))
		port->tell(ACCELERATOR_NVIDIA, MESSAGE_FLUSHED_AT_EXIT, 0, NULL);
	else
		note("CUPTI reported nothing of the last launch, as happens when the program takes "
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
	start_thread();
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
