/* Kernel metrics, from the readings that threads take of themselves and the writer of them. */
#include "protocol/kernel_files.h"
#include "writer/drain/api/api.h"
#include "writer/drain/metrics.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

/** The reads that a thread may have made for a reading of which it has not told yet. */
#define UNTOLD_TRANSFERS 2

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

static uint32_t define(struct model *model, bool rates)
{
	uint8_t listed[KERNEL_VALUES];
	struct metric_member members[KERNEL_VALUES];
	size_t count = kernel_list(&model->api.kernel, rates, listed);
	for (size_t i = 0; i < count; i++)
		members[i] = (struct metric_member){ kernel_value_name(listed[i]),
						     meanings[listed[i]].unit,
						     meanings[listed[i]].description,
						     rates ? METRIC_ABSOLUTE_LAST
							   : METRIC_ACCUMULATED_START,
						     .type = METRIC_DOUBLE };
	return count ? metric_define(model, members, count) : 0;
}

void kernel_metrics_define(struct model *model)
{
	model->api.rising_metric = define(model, false);
	model->api.rate_metric = define(model, true);
}

static void take_reading(struct thread *thread, uint64_t time, const struct kernel_reading *reading)
{
	struct kernel_thread *kernel = &thread->api.kernel;
	kernel_advance(&kernel->totals, reading, kernel->own_transfers);
	kernel->read_at = time;
	thread->model->api.idle = max_u64(thread->model->api.idle, reading->idle);
}

void kernel_metrics_take_record(struct thread *thread, const struct kernel_record *record)
{
	struct thread *subject = thread;
	if (record->header.detail)
		subject = thread_find(thread->model, (int)record->header.detail);
	else
		thread->api.kernel.own_transfers = record->own_transfers;
	if (subject && subject->process == thread->process)
		take_reading(subject, record->header.time, &record->reading);
}

void kernel_metrics_write_rising(struct thread *thread, uint64_t time)
{
	const struct api_model *api = &thread->model->api;
	struct kernel_thread *kernel = &thread->api.kernel;
	if (!api->rising_metric || !kernel->read_at || !thread->stream)
		return;
	/* These two go on without the thread. */
	kernel->totals.reading.idle = api->idle;
	kernel->totals.reading.age += time - min_u64(time, kernel->read_at);
	kernel->read_at = max_u64(time, kernel->read_at);
	uint8_t listed[KERNEL_VALUES];
	union metric_value values[KERNEL_VALUES];
	size_t count = kernel_list(&api->kernel, false, listed);
	for (size_t i = 0; i < count; i++)
		values[i].real = kernel_rising_value(&kernel->totals, &api->kernel, listed[i]);
	metric_write_on_thread(thread, api->rising_metric, time, values, count);
}

void kernel_metrics_write_all(struct thread *thread, uint64_t time)
{
	const struct api_model *api = &thread->model->api;
	kernel_metrics_write_rising(thread, time);
	if (!api->rate_metric)
		return;
	double rates[KERNEL_RATES];
	kernel_take_rates(&thread->api.kernel.totals, &thread->api.kernel.mark, time, rates);
	uint8_t listed[KERNEL_VALUES];
	union metric_value values[KERNEL_VALUES];
	size_t count = kernel_list(&api->kernel, true, listed);
	for (size_t i = 0; i < count; i++)
		values[i].real = rates[listed[i] - KERNEL_FIRST_RATE];
	metric_write_on_thread(thread, api->rate_metric, time, values, count);
}

void kernel_metrics_poll(struct model *model, const struct trace_clock *clock,
			 struct observations *inbox)
{
	const struct kernel_choice *choice = &model->api.kernel;
	uint64_t idle = kernel_has(choice, KERNEL_IDLE_TIME) ? proc_idle_time() : 0;
	AUTO_FREE char *text = xcalloc(PROC_STATUS_SIZE, 1);
	model_for_each_thread(thread, model)
	{
		char path[48];
		snprintf(path, sizeof(path), "/proc/%d/task/%d", thread->process->pid, thread->tid);
		struct kernel_reading reading;
		if (!thread->stream || !proc_read_thread(path, choice, text, &reading))
			continue;
		reading.idle = idle;
		/* Dated afterwards, so that it cannot exceed what the thread itself reads later. */
		struct observation head = { trace_time(clock), .kind = OBSERVED_KERNEL,
					    .pid = thread->process->pid, .tid = thread->tid };
		memcpy(observations_add(inbox, &head, sizeof(reading))->data, &reading,
		       sizeof(reading));
	}
}

void kernel_metrics_observe(struct model *model, const struct observation *seen)
{
	struct thread *thread = thread_find(model, seen->tid);
	if (!thread || thread->process->pid != seen->pid)
		return;
	struct kernel_reading reading;
	memcpy(&reading, seen->data, sizeof(reading));
	if (thread->api.kernel.own_transfers)
		reading.transfers -= min_u64(reading.transfers, UNTOLD_TRANSFERS);
	take_reading(thread, seen->time, &reading);
	/* A reading from outside does not end the thread's time off the CPU. */
	timeline_show_absence(thread, seen->time);
	enum cpu_state state = thread->cpu_state;
	if (!thread->off_node)
		thread->off_since = max_u64(thread->off_since, seen->time);
	thread->cpu_state = CPU_UNKNOWN;
	kernel_metrics_write_all(thread, seen->time);
	thread->cpu_state = state;
}
