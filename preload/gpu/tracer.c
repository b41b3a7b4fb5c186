#include "preload/gpu/tracer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

#define LONGEST_SLEEP_NS (100 * NS_PER_MS)
#define FINISH_TIMEOUT_NS (5 * NS_PER_S)

const struct accelerator_api *tracer;
/** How many such libraries this process may load, this one included. */
static unsigned library_count;
static enum accelerator own_accelerator;

static const char *flusher_name;
static bool (*flush_once)(void);
/** Taken before the vendor's locks, and so never in a callback. */
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_stopped;

bool tracer_connect(enum accelerator accelerator)
{
	static const enum accelerator with_library[] = { ACCELERATOR_NVIDIA, ACCELERATOR_AMD };
	accelerator_api_getter *find =
		(accelerator_api_getter *)dlsym(RTLD_DEFAULT, ACCELERATOR_API_SYMBOL);
	/* The program must not find an error of ours there. */
	dlerror();
	own_accelerator = accelerator;
	tracer = find ? find(ACCELERATOR_API_VERSION, accelerator) : NULL;
	for (size_t i = 0; tracer && i < COUNT_OF(with_library); i++) {
		if (find(ACCELERATOR_API_VERSION, with_library[i]))
			library_count++;
	}
	return tracer;
}

void tracer_note(const char *format, ...)
{
	char sentence[1024];
	va_list values;
	va_start(values, format);
	vsnprintf(sentence, sizeof(sentence), format, values);
	va_end(values);
	tracer->message(own_accelerator, MESSAGE_NOTE, 0, sentence);
}

/**
 * After pthread_exit in main, the process ends with its last thread. These system calls take no
 * descriptor from the program, and are not recorded as its I/O.
 */
static bool program_has_no_thread(void)
{
	char byte;
	struct stat tasks = { 0 };
	bool main_has_ended = sys(readlinkat, AT_FDCWD, "/proc/self/exe", &byte, 1) < 0;
	/* Two links, one for the first thread, and one for each library's flusher. */
	return main_has_ended && !sys(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) &&
	       tasks.st_nlink <= 3 + library_count;
}

/** @return false if the thread must end. */
static bool sleep_for(uint64_t duration)
{
	for (uint64_t slice; duration; duration -= slice) {
		slice = min_u64(duration, LONGEST_SLEEP_NS);
		struct timespec time = timespec_from_ns(slice);
		nanosleep(&time, NULL);
		if (program_has_no_thread())
			return false;
	}
	return true;
}

static void *flush_at_intervals(void *unused)
{
	pthread_setname_np(pthread_self(), flusher_name);
	for (bool goes_on = true; goes_on && sleep_for(tracer->flush_interval());) {
		pthread_mutex_lock(&flushing);
		goes_on = !is_stopped && flush_once();
		pthread_mutex_unlock(&flushing);
	}
	return unused;
}

void flusher_start(const char *thread_name, bool (*flush)(void))
{
	flusher_name = thread_name;
	flush_once = flush;
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	int error = pthread_create(&thread, NULL, flush_at_intervals, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		tracer_note("activity is handed over only in full buffers and at exit, as no "
			    "thread could be started (%s); raise ulimit -u and -v",
			    strerror(error));
	else
		pthread_detach(thread);
}

void flusher_stop(void)
{
	is_stopped = true;
}

bool flusher_finish(void)
{
	flusher_stop();
	struct timespec deadline = timespec_from_ns(clock_read(CLOCK_REALTIME) + FINISH_TIMEOUT_NS);
	if (pthread_mutex_timedlock(&flushing, &deadline))
		return false;
	pthread_mutex_unlock(&flushing);
	return true;
}
