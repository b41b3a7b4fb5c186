#include "writer/convert/core/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/procfs.h"
#include "base/thread.h"

#define DISPLAY_INTERVAL (200 * NS_PER_MS)
#define HEARTBEAT_INTERVAL (50 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

void progress_init(struct progress *progress, _Atomic uint32_t *heartbeat)
{
	*progress = (struct progress){
		.heartbeat = heartbeat,
		.on_terminal = log_enabled(LOG_NORMAL) && isatty(STDERR_FILENO),
		.next_display = clock_read(CLOCK_MONOTONIC) + NS_PER_S,
	};
}

void progress_deinit(struct progress *progress)
{
	if (atomic_exchange(&progress->displayed, false))
		dprintf(STDERR_FILENO, CLEAR_LINE);
}

void progress_phase(struct progress *progress, const char *phase, uint64_t total)
{
	progress->phase = phase;
	progress->total = total;
	progress->done = 0;
	progress_advance(progress, 0);
}

void progress_advance(struct progress *progress, uint64_t amount)
{
	if (progress->heartbeat)
		++*progress->heartbeat;
	if (!progress->on_terminal)
		return;
	uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
	uint64_t time = clock_read(CLOCK_MONOTONIC), due = progress->next_display;
	if (time < due ||
	    !atomic_compare_exchange_strong(&progress->next_display, &due, time + DISPLAY_INTERVAL))
		return;
	progress->displayed = true;
	if (progress->total)
		dprintf(STDERR_FILENO, CLEAR_LINE "lo2s: %s: %d%%", progress->phase,
			(int)min_u64(100, 100 * done / progress->total));
	else
		dprintf(STDERR_FILENO, CLEAR_LINE "lo2s: %s", progress->phase);
}

struct work {
	void (*task)(void *context, size_t index);
	void *context;
	size_t count;
	_Atomic size_t next;
};

static void *take_tasks(void *argument)
{
	struct work *work = argument;
	for (size_t index; (index = work->next++) < work->count;)
		work->task(work->context, index);
	return NULL;
}

static size_t allowed_cpus(void)
{
	id_list cpus = list_allowed_cpus(0);
	size_t count = cpus.count;
	array_free(&cpus);
	return count ? count : MAX_CPUS;
}

static void wait_for(pthread_t thread, struct progress *progress)
{
	struct timespec deadline;
	do {
		progress_advance(progress, 0);
		deadline = timespec_from_ns(clock_read(CLOCK_REALTIME) + HEARTBEAT_INTERVAL);
	} while (pthread_timedjoin_np(thread, NULL, &deadline));
}

void work_in_parallel(struct progress *progress, size_t max_threads, size_t count,
		      void (*task)(void *context, size_t index), void *context)
{
	struct work work = { .task = task, .context = context, .count = count };
	size_t wanted = min_u64(min_u64(max_threads, count), allowed_cpus()), started = 0;
	AUTO_FREE pthread_t *threads = xcalloc(wanted, sizeof(*threads));
	while (started < wanted && !thread_start(&threads[started], take_tasks, &work))
		started++;
	if (!started)
		take_tasks(&work);
	for (size_t i = 0; i < started; i++)
		wait_for(threads[i], progress);
}
