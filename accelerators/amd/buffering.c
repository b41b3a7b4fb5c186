/*
 * Has the buffer emptied at intervals and at exit. The thread starts at the first use of a device:
 * rocprofiler-sdk aborts at a flush during its start, and a program may fork between the two.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "accelerators/amd/tool.h"
#include "common/syscall.h"

#define LONGEST_SLEEP_NS (100 * NS_PER_MS)

static struct sdk_id buffer;
static bool is_prepared;
/** The process that has used a device, or 0. */
static _Atomic int owner;
/** Held during a flush, and guards has_ended. Only the owner takes it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_ended;

void buffering_prepare(struct sdk_id created)
{
	buffer = created;
	is_prepared = true;
}

bool buffering_is_inherited(void)
{
	return owner && owner != getpid();
}

/** @return Whether there may be another. */
static bool flush(bool is_last)
{
	pthread_mutex_lock(&lock);
	if (!has_ended && sdk.flush_buffer(buffer) == SDK_SUCCESS && is_last)
		port->tell(ACCELERATOR_AMD, MESSAGE_FLUSHED_AT_EXIT, 0, NULL);
	bool goes_on = !has_ended && !is_last;
	has_ended = !goes_on;
	pthread_mutex_unlock(&lock);
	return goes_on;
}

/** From then on the process ends with its last thread, which must not be ours. */
static bool main_thread_has_ended(void)
{
	char first;
	return sys(readlinkat, AT_FDCWD, "/proc/self/exe", &first, 1) == -ENOENT &&
	       sys(readlinkat, AT_FDCWD, "/proc/thread-self/exe", &first, 1) > 0;
}

static void *flush_at_intervals(void *unused)
{
	pthread_setname_np(pthread_self(), "lo2s-flush");
	do {
		for (uint64_t left = port->flush_interval(), slice; left; left -= slice) {
			slice = min_u64(left, LONGEST_SLEEP_NS);
			struct timespec time = timespec_from_ns(slice);
			nanosleep(&time, NULL);
			if (main_thread_has_ended())
				return unused;
		}
	} while (flush(false));
	return unused;
}

void buffering_begin(void)
{
	if (likely(owner) || !atomic_compare_exchange_strong(&owner, &(int){ 0 }, getpid()))
		return;
	int saved_errno = errno;
	port->tell(ACCELERATOR_AMD, MESSAGE_BUFFERING, 0, NULL);
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	int error = pthread_create(&thread, NULL, flush_at_intervals, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		note("activity is handed over only in large batches, as no thread could be "
		     "started; raise ulimit -u and -v");
	else
		pthread_detach(thread);
	errno = saved_errno;
}

void buffering_end(void)
{
	if (is_prepared && !buffering_is_inherited())
		flush(true);
}
