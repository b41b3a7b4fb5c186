#include "writer/main/drain_thread.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "base/thread.h"
#include "collectors/bpf_io/bpf_io.h"
#include "writer/main/run_info.h"

/** With the lag of the drain, a kill costs less than a second. */
#define CHECKPOINT_NS (NS_PER_S * 3 / 4)
/** The first ones come sooner, so that a job killed in its first second leaves something too. */
#define FIRST_CHECKPOINT_NS (CHECKPOINT_NS / 8)

static void sleep_until(struct drain_thread *thread, uint64_t deadline)
{
	struct shm *shm = thread->setup.shm;
	uint64_t now = trace_time(thread->setup.clock);
	if (deadline > now && !thread->stop_wanted)
		futex_wait(&shm->wakeup, 0, min_u64(deadline - now, CHECKPOINT_NS));
	shm->wakeup = 0;
	if (shm->exit_code && !shm->may_exit)
		eventfd_write(thread->event_fd, 1);
}

/** Drains all that is older than @p lag. @return The time. */
static uint64_t drain_round(struct drain_thread *thread, uint64_t lag)
{
	/* The time comes first: whatever has happened by then is in the buffers that are read. */
	uint64_t now = min_u64(trace_time(thread->setup.clock), thread->window_end);
	collection_collect(thread->collection, drain_inbox(thread->drain));
	drain_advance(thread->drain, now < thread->window_end ? now - lag : now);
	return now;
}

void drain_thread_check_spool(struct drain_thread *thread, const char *property)
{
	int error = spool_error(thread->setup.spool);
	if (!error)
		return;
	spool_state_failure(thread->setup.spool, property);
	const char *limit = run_options.max_size
				    ? "lo2s stays within --max-size, and a tenth of the free space"
				    : "lo2s takes at most a tenth of the free space";
	if (!thread->failure_told)
		log_warning("%s is short of room (%s); events are dropped until there is more",
			    thread->folder_name, error == ENOSPC ? limit : strerror(error));
	thread->failure_told = true;
}

static void save_checkpoint(struct drain_thread *thread, uint64_t now)
{
	drain_checkpoint(thread->drain);
	collection_slow_sampling(thread->collection, drain_weight_bits, thread->drain);
	/* The first pair starts the trace. */
	if (now >= thread->setup.window_start)
		define_clock_pair(thread->setup.spool, thread->setup.clock);
	spool_checkpoint(thread->setup.spool);
	drain_thread_check_spool(thread, NULL);
}

static uint64_t next_checkpoint(const struct drain_thread *thread, uint64_t now, uint64_t period)
{
	uint64_t start = thread->setup.window_start;
	return now < start ? min_u64(now + period, start) : now + period;
}

/** @return When they are next due. */
static uint64_t read_kernel_metrics(struct drain_thread *thread, uint64_t now)
{
	if (!thread->kernel_interval)
		return UINT64_MAX;
	if (now >= thread->kernel_due) {
		drain_read_kernel_metrics(thread->drain);
		/* From afterwards, so that many threads cannot take all the drain's time. */
		thread->kernel_due = trace_time(thread->setup.clock) + thread->kernel_interval;
	}
	return thread->kernel_due;
}

static void empty_sink(void *thread)
{
	drain_round(thread, 0);
}

/** @return The time up to which all is drained. */
static uint64_t drain_until_stopped(struct drain_thread *thread)
{
	const struct trace_clock *clock = thread->setup.clock;
	uint64_t now = trace_time(clock), period = FIRST_CHECKPOINT_NS;
	uint64_t checkpoint = next_checkpoint(thread, now, period);
	while (!thread->stop_wanted && now < thread->window_end) {
		uint64_t next = min_u64(read_kernel_metrics(thread, now), checkpoint);
		next = min_u64(next, now + thread->interval);
		sleep_until(thread, min_u64(next, thread->window_end));
		bool is_due = trace_time(clock) >= checkpoint;
		if (is_due || thread->stop_wanted)
			collection_sweep(thread->collection);
		/* Totals have no times, so they must be read as soon as the window opens. */
		uint64_t lag = drain_lag(thread->drain);
		now = drain_round(thread, now < thread->setup.window_start ? 0 : lag);
		if (!is_due)
			continue;
		save_checkpoint(thread, now);
		period = min_u64(2 * period, CHECKPOINT_NS);
		checkpoint = next_checkpoint(thread, now, period);
	}
	return now;
}

static void record_window(struct drain_thread *thread)
{
	struct spool_writer *spool = thread->setup.spool;
	define_topology(spool);
	thread->drain = drain_create(&thread->setup);
	uint64_t now = drain_until_stopped(thread);
	if (now >= thread->window_end)
		drain_close_totals(thread->drain);
	/* The last pair ends the trace, and closing the CPUs' events takes a while. */
	bool is_cut = run_options.all_cpus && now >= thread->window_end;
	if (is_cut)
		define_clock_pair(spool, thread->setup.clock);
	read_kernel_metrics(thread, UINT64_MAX);
	collection_stop(thread->collection, COLLECTION_STOP_TIMEOUT_NS, empty_sink, thread);
	uint64_t end = drain_round(thread, 0);
	struct bpf_io *bpf_io = collection_state(thread->collection, &bpf_io_collector);
	drain_finish(thread->drain, end, bpf_io ? bpf_io_remedy(bpf_io) : NULL);
	thread->setup.shm->state = RUN_STOPPED;
	if (!is_cut)
		define_clock_pair(spool, thread->setup.clock);
	spool_define(spool, SPOOL_FINISH, FIELDS(end), NULL, 0);
}

static void *run(void *argument)
{
	struct drain_thread *thread = argument;
	record_window(thread);
	thread->window_over = true;
	eventfd_write(thread->event_fd, 1);
	if (!thread->stop_wanted) {
		spool_writer_finish(thread->setup.spool);
		drain_thread_check_spool(thread, NULL);
	}
	/* After --duration the program runs on, and its tasks must still be followed. */
	struct observations unwanted = { 0 };
	while (!thread->stop_wanted) {
		sleep_until(thread, UINT64_MAX);
		thread->setup.shm->progress++;
		collection_sweep(thread->collection);
		collection_collect(thread->collection, &unwanted);
		observations_free(&unwanted);
	}
	return NULL;
}

bool drain_thread_start(struct drain_thread *thread)
{
	thread->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int error = thread->event_fd < 0 ? errno : thread_start(&thread->id, run, thread);
	if (error)
		log_error("cannot start the writer's second thread: %s; raise ulimit -u, -v and -n",
			  strerror(error));
	return !error;
}

void drain_thread_stop(struct drain_thread *thread)
{
	thread->stop_wanted = true;
	thread->setup.shm->wakeup = 1;
	futex_wake(&thread->setup.shm->wakeup);
	pthread_join(thread->id, NULL);
	close(thread->event_fd);
}
