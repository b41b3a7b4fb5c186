#include "writer/drain/counters.h"

#include <math.h>

#include "writer/drain/metrics.h"
#include "writer/drain/tasks.h"

static struct metric_member describe(const struct counter *counter)
{
	const struct event *event = &counter->event;
	struct perf_event_attr attr = { .type = event->encodings.items[0].type,
					.config = event->encodings.items[0].config };
	bool is_time = event_counts_time(&attr);
	const char *description = "Counted by perf, and scaled for multiplexing";
	if (counter->derivation != COUNTED)
		description = "Counted from the thread's switch records";
	else if (counter->user_only && !is_time)
		description = "Counted by perf in user mode only, and scaled for multiplexing";
	const char *unit = is_time ? "ns" : "#";
	return (struct metric_member){ event->name, event->unit ? event->unit : unit, description,
				       METRIC_ACCUMULATED_START, .type = METRIC_DOUBLE };
}

static uint32_t define_group(struct model *model, const struct counter_group *group)
{
	struct metric_member members[MAX_COUNTERS + 2], *end = members;
	for (size_t i = group->first_shown; i < group->counters.count; i++)
		*end++ = describe(&group->counters.items[i]);
	*end++ = (struct metric_member){ "time_enabled", "ns", "Time that was to be counted",
					 METRIC_ACCUMULATED_START, .type = METRIC_UNSIGNED };
	*end++ = (struct metric_member){ "time_running", "ns", "Time that was counted",
					 METRIC_ACCUMULATED_START, .type = METRIC_UNSIGNED };
	return metric_define(model, members, (size_t)(end - members));
}

void counters_init(struct model *model, const struct counter_plan *plan)
{
	if (!plan || !plan->groups.count)
		return;
	model->counters = (struct counters_model){ plan, define_group(model, plan->groups.items) };
	for (size_t i = 1; i < plan->groups.count; i++)
		define_group(model, &plan->groups.items[i]);
}

static size_t count_shown(const struct counter_group *group)
{
	return group->counters.count - group->first_shown;
}

/** The kernel counts on through a pause. An interval belongs to the state in which it ends. */
static void leave_out_pauses(struct thread *thread, const struct counter_group *group,
			     union metric_value *values)
{
	size_t first = 0, shown = count_shown(group);
	for (const struct counter_group *before = thread->model->counters.plan->groups.items;
	     before < group; before++)
		first += count_shown(before) + 2;
	array_cover(&thread->counters.members, first + shown + 1);
	for (size_t i = 0; i < shown + 2; i++) {
		struct member_history *history = &thread->counters.members.items[first + i];
		double value = i < shown ? values[i].real : (double)values[i].count;
		if (!thread->stream)
			history->paused += value - history->last;
		history->last = value;
		if (i < shown)
			values[i].real -= history->paused;
		else
			values[i].count -= (uint64_t)history->paused;
	}
}

static void write_reading(struct thread *thread, const struct observation *seen)
{
	const struct counters_model *counters = &thread->model->counters;
	const struct counter_group *group = &counters->plan->groups.items[seen->counter_group];
	size_t shown = count_shown(group);
	union metric_value values[MAX_COUNTERS + 2];
	memcpy(values, seen->data, (shown + 2) * sizeof(*values));
	leave_out_pauses(thread, group, values);
	for (size_t i = 0; i < shown; i++) {
		enum derivation derivation =
			group->counters.items[group->first_shown + i].derivation;
		bool has_run = values[shown].count;
		if (derivation != COUNTED && has_run && !thread->counters.has_records)
			values[i].real = NAN;
		else if (derivation == DERIVED_SWITCHES)
			values[i].real = (double)thread->counters.switches;
		else if (derivation == DERIVED_MIGRATIONS)
			values[i].real = (double)thread->counters.migrations;
	}
	metric_write_for_thread(thread, counters->first_metric + seen->counter_group, seen->time,
				values, shown + 2);
}

/** Two sets of events may both report a switch, so only a change counts. */
static void count_switch(struct thread *thread, const struct observation *seen)
{
	struct counters_thread *counts = &thread->counters;
	bool is_off = seen->kind != OBSERVED_SWITCH_IN;
	if (thread->stream) {
		counts->switches += is_off && !counts->is_off;
		counts->migrations += counts->last_cpu && counts->last_cpu != seen->cpu + 1;
	}
	counts->is_off = is_off;
	counts->last_cpu = seen->cpu + 1;
}

void counters_observe(struct model *model, const struct observation *seen)
{
	struct thread *thread = thread_find(model, seen->tid);
	if (!thread)
		return;
	thread->counters.has_records |= seen->source && seen->kind != OBSERVED_FORK;
	if (seen->kind == OBSERVED_COUNTERS)
		write_reading(thread, seen);
	else if (seen->kind == OBSERVED_SWITCH_IN || seen->kind == OBSERVED_BLOCK ||
		 seen->kind == OBSERVED_PREEMPTION)
		count_switch(thread, seen);
}
