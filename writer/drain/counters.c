#include "writer/drain/counters.h"

#include <math.h>

#include "writer/drain/metrics.h"
#include "writer/drain/tasks.h"

void counters_init(struct model *model, const counter_layout *layout)
{
	if (!layout)
		return;
	model->counters.layout = layout;
	array_for_each (group, layout) {
		uint32_t metric =
			metric_define(model, group->members, group->counter_count + GROUP_TIMES);
		if (group == layout->items)
			model->counters.first_metric = metric;
	}
}

/** The kernel counts on through a pause. An interval belongs to the state in which it ends. */
static void leave_out_pauses(struct thread *thread, const struct group_layout *group,
			     union metric_value *values)
{
	size_t first = 0, shown = group->counter_count;
	for (const struct group_layout *before = thread->model->counters.layout->items;
	     before < group; before++)
		first += before->counter_count + 2;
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
	const struct group_layout *group = &counters->layout->items[seen->counter_group];
	size_t shown = group->counter_count;
	union metric_value values[MAX_COUNTERS + 2];
	memcpy(values, seen->data, (shown + 2) * sizeof(*values));
	leave_out_pauses(thread, group, values);
	for (size_t i = 0; i < shown; i++) {
		enum derivation derivation = group->derivations[i];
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
	thread->counters.has_records |= seen->event_set && seen->kind != OBSERVED_FORK;
	if (seen->kind == OBSERVED_COUNTERS)
		write_reading(thread, seen);
	else if (seen->kind == OBSERVED_SWITCH_IN || seen->kind == OBSERVED_BLOCK ||
		 seen->kind == OBSERVED_PREEMPTION)
		count_switch(thread, seen);
}
