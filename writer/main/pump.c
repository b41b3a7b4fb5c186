#include "writer/main/pump.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "base/thread.h"
#include "writer/main/machine.h"

#define CHECKPOINT_NS NS_PER_S
/** The first ones come sooner, so that a job killed in its first second leaves something too. */
#define FIRST_CHECKPOINT_NS (CHECKPOINT_NS / 8)

static void sleep_until(struct pump *pump, uint64_t deadline)
{
	struct shm *shm = pump->setup.shm;
	uint64_t now = trace_time(pump->setup.clock);
	if (deadline > now && !pump->stop_wanted)
		futex_wait(&shm->wakeup, 0, min_u64(deadline - now, CHECKPOINT_NS));
	shm->wakeup = 0;
	if (shm->exit_code && !shm->may_exit)
		eventfd_write(pump->event_fd, 1);
}

static uint64_t drain_round(struct pump *pump, struct drain *drain)
{
	uint64_t horizon = watcher_collect(pump->watcher, drain_inbox(drain));
	system_collect(pump->system, drain_inbox(drain));
	syscall_io_collect(pump->syscall_io, drain_inbox(drain));
	collection_collect(pump->collection, drain_inbox(drain));
	horizon = min_u64(horizon, pump->window_end);
	drain_advance(drain, horizon);
	return horizon;
}

void pump_check_spool(struct pump *pump, const char *property)
{
	int error = spool_error(pump->setup.spool);
	if (!error)
		return;
	spool_state_failure(pump->setup.spool, property);
	if (!pump->failure_told)
		log_warning("%s is short of room (%s); events are dropped until there is more",
			    pump->folder_name,
			    error == ENOSPC ? "lo2s takes at most a tenth of the free space"
					    : strerror(error));
	pump->failure_told = true;
}

static void save_checkpoint(struct pump *pump, struct drain *drain, uint64_t now)
{
	drain_checkpoint(drain, now);
	/* The first pair starts the trace. */
	if (now >= pump->setup.window_start)
		define_clock_pair(pump->setup.spool, pump->setup.clock);
	spool_flush(pump->setup.spool);
	pump_check_spool(pump, NULL);
}

static uint64_t next_checkpoint(const struct pump *pump, uint64_t now, uint64_t period)
{
	uint64_t start = pump->setup.window_start;
	return now < start ? min_u64(now + period, start) : now + period;
}

/** @return When they are next due. */
static uint64_t read_kernel_metrics(struct pump *pump, struct drain *drain, uint64_t now)
{
	if (!pump->kernel_interval)
		return UINT64_MAX;
	if (now >= pump->kernel_due) {
		drain_read_kernel_metrics(drain);
		/* From afterwards, so that many threads cannot take all the drain's time. */
		pump->kernel_due = trace_time(pump->setup.clock) + pump->kernel_interval;
	}
	return pump->kernel_due;
}

struct round {
	struct pump *pump;
	struct drain *drain;
};

static void take_round(void *argument)
{
	const struct round *round = argument;
	drain_round(round->pump, round->drain);
}

static void record(struct pump *pump)
{
	struct spool_writer *spool = pump->setup.spool;
	const struct trace_clock *clock = pump->setup.clock;
	define_topology(spool);
	struct drain *drain = drain_create(&pump->setup);
	uint64_t now = trace_time(clock), period = FIRST_CHECKPOINT_NS;
	uint64_t checkpoint = next_checkpoint(pump, now, period);
	while (!pump->stop_wanted && now < pump->window_end) {
		uint64_t next = min_u64(read_kernel_metrics(pump, drain, now), checkpoint);
		sleep_until(pump, min_u64(min_u64(now + pump->interval, next), pump->window_end));
		bool due = trace_time(clock) >= checkpoint;
		if (due || pump->stop_wanted)
			watcher_sweep(pump->watcher);
		now = drain_round(pump, drain);
		if (!due)
			continue;
		save_checkpoint(pump, drain, now);
		period = min_u64(2 * period, CHECKPOINT_NS);
		checkpoint = next_checkpoint(pump, now, period);
	}
	/* The last pair ends the trace, and closing the CPUs' events takes a while. */
	bool is_cut = pump->system && now >= pump->window_end;
	if (is_cut)
		define_clock_pair(spool, clock);
	read_kernel_metrics(pump, drain, UINT64_MAX);
	watcher_stop(pump->watcher);
	system_stop(pump->system);
	struct round round = { pump, drain };
	collection_on_full_sink(pump->collection, take_round, &round);
	collection_stop(pump->collection, COLLECTION_PATIENCE_NS);
	uint64_t end = drain_round(pump, drain);
	syscall_io_stop(pump->syscall_io);
	bool wants_io =
		pump->setup.settings->domains & DOMAIN_IO && !pump->setup.settings->hides_io;
	drain_finish(drain, end, wants_io ? syscall_io_remedy(pump->syscall_io) : NULL);
	pump->setup.shm->state = RUN_STOPPED;
	if (!is_cut)
		define_clock_pair(spool, clock);
	spool_define(spool, SPOOL_FINISH, FIELDS(end), NULL, 0);
}

static void *run(void *argument)
{
	struct pump *pump = argument;
	record(pump);
	pump->window_over = true;
	eventfd_write(pump->event_fd, 1);
	if (!pump->stop_wanted) {
		spool_writer_finish(pump->setup.spool);
		pump_check_spool(pump, NULL);
	}
	struct observations unwanted = { 0 };
	while (!pump->stop_wanted) {
		sleep_until(pump, UINT64_MAX);
		pump->setup.shm->progress++;
		watcher_sweep(pump->watcher);
		watcher_collect(pump->watcher, &unwanted);
		observations_free(&unwanted);
	}
	return NULL;
}

bool pump_start(struct pump *pump)
{
	pump->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int error = pump->event_fd < 0 ? errno : thread_start(&pump->thread, run, pump);
	if (error)
		log_error("cannot start the writer's second thread: %s; raise ulimit -u, -v and -n",
			  strerror(error));
	return !error;
}

void pump_stop(struct pump *pump)
{
	pump->stop_wanted = true;
	pump->setup.shm->wakeup = 1;
	futex_wake(&pump->setup.shm->wakeup);
	pthread_join(pump->thread, NULL);
	close(pump->event_fd);
}
