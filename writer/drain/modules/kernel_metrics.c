/* Kernel metrics, from the readings that threads take of themselves and the writer of them. */
#include "protocol/kernel_files.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/core/timeline.h"

/** The reads that a thread may have made for a reading that it has not recorded yet. */
#define UNREPORTED_TRANSFERS 2

struct kernel_metrics_thread {
	struct kernel_totals totals;
	struct kernel_mark mark;
	uint64_t own_transfers;
	uint64_t read_at; /**< 0 before the first reading. */
};

struct kernel_metrics_run {
	struct kernel_choice choice;
	uint32_t rising_metric, rate_metric; /**< 0 if none of the kind is chosen. */
	uint64_t idle;
};

static const struct {
	const char *unit, *description;
} meanings[KERNEL_VALUES] = {
	{ "#", "Page faults, context switches, and calls of the read and write families" },
	{ "ms", "Time on a CPU" },
	{ "ms", "Time since the thread began" },
	{ "ms", "Idle time of all the machine's CPUs" },
	{ "#", "Context switches" },
	{ "B", "Bytes sent through sockets" },
	{ "B", "Bytes received through sockets" },
	{ "B/s", "Sent through sockets" },
	{ "B/s", "Received through sockets" },
	{ "B/s", "Sent through TCP" },
	{ "B/s", "Received through TCP" },
};

static uint32_t define(struct drain_state *state, bool rates)
{
	uint8_t listed[KERNEL_VALUES];
	struct metric_member members[KERNEL_VALUES];
	size_t count = kernel_list(&state->kernel_metrics->choice, rates, listed);
	for (size_t i = 0; i < count; i++)
		members[i] = (struct metric_member){ .name = kernel_value_name(listed[i]),
						     .unit = meanings[listed[i]].unit,
						     .description = meanings[listed[i]].description,
						     .mode = rates ? METRIC_ABSOLUTE_LAST
								   : METRIC_ACCUMULATED_START,
						     .type = METRIC_DOUBLE };
	return count ? metric_define(state, members, count) : 0;
}

static void take_reading(struct thread *thread, uint64_t time, const struct kernel_reading *reading)
{
	struct kernel_metrics_thread *kernel = thread->kernel_metrics;
	kernel_advance(&kernel->totals, reading, kernel->own_transfers);
	kernel->read_at = time;
	thread->state->kernel_metrics->idle =
		max_u64(thread->state->kernel_metrics->idle, reading->idle);
}

static void take_socket_bytes(struct thread *thread, const void *data)
{
	const struct socket_record *record = data;
	kernel_add_bytes(&thread->kernel_metrics->totals, record->header.detail, record->bytes);
}

static void take_own_reading(struct thread *thread, const void *data)
{
	const struct kernel_record *record = data;
	struct thread *subject = thread;
	if (record->header.detail)
		subject = thread_find(thread->state, (int)record->header.detail);
	else
		thread->kernel_metrics->own_transfers = record->own_transfers;
	if (subject && subject->process == thread->process)
		take_reading(subject, record->header.time, &record->reading);
}

static void write_rising(struct thread *thread, uint64_t time)
{
	const struct kernel_metrics_run *run = thread->state->kernel_metrics;
	struct kernel_metrics_thread *kernel = thread->kernel_metrics;
	if (!run->rising_metric || !kernel->read_at || !thread->stream)
		return;
	/* These two go on without the thread. */
	kernel->totals.reading.idle = run->idle;
	kernel->totals.reading.age += excess(time, kernel->read_at);
	kernel->read_at = max_u64(time, kernel->read_at);
	uint8_t listed[KERNEL_VALUES];
	union metric_value values[KERNEL_VALUES];
	size_t count = kernel_list(&run->choice, false, listed);
	for (size_t i = 0; i < count; i++)
		values[i].real = kernel_rising_value(&kernel->totals, &run->choice, listed[i]);
	metric_write_on_thread(thread, run->rising_metric, time, values, count);
}

/** The rising values, and the rates since they were last written. */
static void write_all(struct thread *thread, uint64_t time)
{
	const struct kernel_metrics_run *run = thread->state->kernel_metrics;
	write_rising(thread, time);
	if (!run->rate_metric)
		return;
	double rates[KERNEL_RATES];
	kernel_take_rates(&thread->kernel_metrics->totals, &thread->kernel_metrics->mark, time,
			  rates);
	uint8_t listed[KERNEL_VALUES];
	union metric_value values[KERNEL_VALUES];
	size_t count = kernel_list(&run->choice, true, listed);
	for (size_t i = 0; i < count; i++)
		values[i].real = rates[listed[i] - KERNEL_FIRST_RATE];
	metric_write_on_thread(thread, run->rate_metric, time, values, count);
}

/** Reads every thread from /proc. */
static void poll_threads(struct drain_state *state)
{
	const struct kernel_choice *choice = &state->kernel_metrics->choice;
	uint64_t idle = kernel_has(choice, KERNEL_IDLE_TIME) ? proc_idle_time() : 0;
	AUTO_FREE char *text = xcalloc(PROC_STATUS_SIZE, 1);
	for_each_thread (thread, state) {
		char path[48];
		snprintf(path, sizeof(path), "/proc/%d/task/%d", thread->process->pid, thread->tid);
		struct kernel_reading reading;
		if (!thread->stream || !proc_read_thread(path, choice, text, &reading))
			continue;
		reading.idle = idle;
		/* Dated afterwards, so that it cannot exceed what the thread itself reads later. */
		struct observation head = { .time = trace_time(state->setup.clock),
					    .kind = OBSERVED_KERNEL,
					    .pid = thread->process->pid,
					    .tid = thread->tid };
		struct observation *added = observations_add(&state->inbox, &head, sizeof(reading));
		memcpy(added->data, &reading, sizeof(reading));
	}
}

static void observe_reading(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = thread_find(state, seen->tid);
	if (!thread || thread->process->pid != seen->pid)
		return;
	struct kernel_reading reading;
	memcpy(&reading, seen->data, sizeof(reading));
	if (thread->kernel_metrics->own_transfers)
		reading.transfers -= min_u64(reading.transfers, UNREPORTED_TRANSFERS);
	take_reading(thread, seen->time, &reading);
	/* A reading from outside does not end the thread's time off the CPU. */
	timeline_show_off_cpu(thread, seen->time);
	enum cpu_state cpu_state = thread->cpu_state;
	if (!thread->off_node)
		thread->off_since = max_u64(thread->off_since, seen->time);
	thread->cpu_state = CPU_UNKNOWN;
	write_all(thread, seen->time);
	thread->cpu_state = cpu_state;
}

static void restart_rates(struct thread *thread, uint64_t time)
{
	struct kernel_metrics_thread *kernel = thread->kernel_metrics;
	kernel->mark.time = time;
	memcpy(kernel->mark.bytes, kernel->totals.bytes, sizeof(kernel->mark.bytes));
}

static void write_last(struct thread *thread)
{
	write_all(thread, thread->last_time);
}

static void start(struct drain_state *state)
{
	struct kernel_metrics_run *run = state->kernel_metrics;
	run->choice = state->setup.settings->kernel;
	run->rising_metric = define(state, false);
	run->rate_metric = define(state, true);
	if (run->rising_metric)
		state->at_region_boundary = write_rising;
}

const struct drain_module kernel_metrics_drain_module = {
	.run_size = sizeof(struct kernel_metrics_run),
	.thread_size = sizeof(struct kernel_metrics_thread),
	.records[RECORD_KERNEL] = TAKE(take_own_reading, struct kernel_record),
	.records[RECORD_SOCKET] = TAKE(take_socket_bytes, struct socket_record),
	.observations[OBSERVED_KERNEL] = observe_reading,
	.start = start,
	.thread_shown = restart_rates,
	.poll = poll_threads,
	.thread_exit = write_last,
};
