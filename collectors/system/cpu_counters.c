#include "collectors/system/cpu_counters.h"

#define BUFFER_PAGES 32

void cpu_counters_deinit(struct cpu_counters *counters)
{
	array_for_each (group, &counters->groups)
		open_group_deinit(&group->open);
	array_free(&counters->groups);
}

static bool map_buffer(struct open_group *open)
{
	size_t pages = BUFFER_PAGES;
	while (pages && !perf_buffer_map(&open->buffer, open->fds.items[0], pages, true))
		pages /= 2;
	return pages;
}

int cpu_counters_add(struct cpu_counters *counters, int cpu, int cgroup_fd)
{
	const struct counter_plan *plan = counters->plan;
	for (uint32_t i = 0; i < plan->groups.count; i++) {
		struct cpu_group group = { .cpu = cpu, .index = i };
		int error = open_group_init(&group.open, &plan->groups.items[i], cgroup_fd, cpu,
					    START_LATER);
		if (error == ENXIO)
			continue;
		if (error)
			return error;
		bool is_ready = !plan->groups.items[i].period || map_buffer(&group.open);
		array_append(&counters->groups, group);
		if (!is_ready)
			return ENOBUFS;
	}
	return 0;
}

static void queue_reading(struct cpu_counters *counters, const struct cpu_group *group,
			  uint64_t time)
{
	struct observation head = { .time = time,
				    .kind = OBSERVED_COUNTERS,
				    .cpu = group->cpu,
				    .event_set = CPU_WIDE_EVENT_SET,
				    .counter_group = group->index };
	open_group_queue(&group->open, &head, counters->queue);
}

static void read_group(struct cpu_counters *counters, struct cpu_group *group, uint64_t now,
		       bool is_last)
{
	struct open_group *open = &group->open;

	for (uint64_t time; open_group_next(open, now, &time, &counters->losses);)
		queue_reading(counters, group, time);
	if (!is_last && (open->buffer.header || now < group->next_poll))
		return;
	/* The caller comes once an interval, and a little early is better than one late. */
	group->next_poll = now + open->group->poll_interval / 8 * 7;
	if (open_group_poll(open, is_last))
		queue_reading(counters, group, now);
	if (is_last && open->never_ran)
		counters->losses.counts[COUNTERS_NEVER_RAN]++;
}

void cpu_counters_update(struct cpu_counters *counters, bool is_last)
{
	const struct collector_context *context = counters->context;
	uint64_t now = trace_time(context->clock);
	if (now < context->window_start)
		return;
	array_for_each (group, &counters->groups) {
		if (counters->have_started)
			read_group(counters, group,
				   min_u64(trace_time(context->clock), context->window_end),
				   is_last);
		else
			open_group_start(&group->open);
	}
	counters->have_started = true;
	counter_losses_report(&counters->losses, counters->queue, now);
}
