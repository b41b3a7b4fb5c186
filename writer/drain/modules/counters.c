#include "writer/drain/modules/counters.h"

#include <math.h>

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/metrics.h"

struct counters_run {
	uint32_t first_metric; /**< Each group has one, in order. */
};

struct member_history {
	double last;   /**< As it was read. */
	double paused; /**< The part of that which was counted during pauses. */
};

struct counters_thread {
	uint64_t switches, migrations; /**< From its switch records. */
	bool has_records;	       /**< Without perf's records, those two are unknown. */
	int last_cpu;		       /**< Plus one; 0 before the first. */
	bool is_off;
	ARRAY(struct member_history) members; /**< Of all groups, in order. */
};

static void define_metrics(struct drain_state *state)
{
	if (!state->setup.counters)
		return;
	state->counters->first_metric = state->defs.metric_count + 1;
	array_for_each (group, state->setup.counters)
		metric_define(state, group->members, group->counter_count + GROUP_TIMES);
}

void counters_write(struct drain_state *state, struct spool_stream *stream,
		    const struct observation *seen)
{
	const struct group_layout *group = &state->setup.counters->items[seen->counter_group];
	metric_write(state, stream, state->counters->first_metric + seen->counter_group, seen->time,
		     (const union metric_value *)seen->data, group->counter_count + GROUP_TIMES);
}

/** The kernel counts on through a pause. An interval belongs to the state in which it ends. */
static void leave_out_pauses(struct thread *thread, const struct group_layout *group,
			     union metric_value *values)
{
	size_t first = 0, count = group->counter_count + GROUP_TIMES;
	for (const struct group_layout *before = thread->state->setup.counters->items;
	     before < group; before++)
		first += before->counter_count + GROUP_TIMES;
	array_cover(&thread->counters->members, first + count - 1);
	for (size_t i = 0; i < count; i++) {
		struct member_history *history = &thread->counters->members.items[first + i];
		bool is_time = i >= group->counter_count;
		double value = is_time ? (double)values[i].count : values[i].real;
		if (!thread->stream)
			history->paused += value - history->last;
		history->last = value;
		if (is_time)
			values[i].count -= (uint64_t)history->paused;
		else
			values[i].real -= history->paused;
	}
}

static void observe_reading(struct drain_state *state, const struct observation *seen)
{
	struct thread *thread = thread_find(state, seen->tid);
	if (!thread)
		return;
	const struct group_layout *group = &state->setup.counters->items[seen->counter_group];
	size_t count = group->counter_count + GROUP_TIMES;
	union metric_value values[MAX_COUNTERS + GROUP_TIMES];
	memcpy(values, seen->data, count * sizeof(*values));
	leave_out_pauses(thread, group, values);
	bool has_run = values[group->counter_count].count;
	for (size_t i = 0; i < group->counter_count; i++) {
		enum derivation derivation = group->derivations[i];
		if (derivation != COUNTED && has_run && !thread->counters->has_records)
			values[i].real = NAN;
		else if (derivation == DERIVED_SWITCHES)
			values[i].real = (double)thread->counters->switches;
		else if (derivation == DERIVED_MIGRATIONS)
			values[i].real = (double)thread->counters->migrations;
	}
	metric_write_for_thread(thread, state->counters->first_metric + seen->counter_group,
				seen->time, values, count);
}

/** Any record from the thread's own perf events shows that its switches would be seen. */
static void observe_perf_record(struct drain_state *state, const struct observation *seen)
{
	const struct thread *thread = thread_find(state, seen->tid);
	if (thread && seen->event_set)
		thread->counters->has_records = true;
}

static void observe_switch(struct drain_state *state, const struct observation *seen)
{
	const struct thread *thread = thread_find(state, seen->tid);
	if (!thread)
		return;
	struct counters_thread *counts = thread->counters;
	bool is_off = seen->kind != OBSERVED_SWITCH_IN;
	/* Two sets of events may both report a switch, so only a change counts. */
	if (thread->stream && is_off && !counts->is_off)
		counts->switches++;
	if (thread->stream && counts->last_cpu && counts->last_cpu != seen->cpu + 1)
		counts->migrations++;
	counts->has_records = true;
	counts->is_off = is_off;
	counts->last_cpu = seen->cpu + 1;
}

static void forget_thread(struct thread *thread)
{
	array_free(&thread->counters->members);
}

const struct drain_module counters_drain_module = {
	.run_size = sizeof(struct counters_run),
	.thread_size = sizeof(struct counters_thread),
	.observations[OBSERVED_COUNTERS] = observe_reading,
	.observations[OBSERVED_SWITCH_IN] = observe_switch,
	.observations[OBSERVED_BLOCK] = observe_switch,
	.observations[OBSERVED_PREEMPTION] = observe_switch,
	.observations[OBSERVED_SAMPLE] = observe_perf_record,
	.observations[OBSERVED_NAME] = observe_perf_record,
	.observations[OBSERVED_EXEC] = observe_perf_record,
	.observations[OBSERVED_MAPPING] = observe_perf_record,
	.observations[OBSERVED_EXIT] = observe_perf_record,
	.start = define_metrics,
	.thread_exit = forget_thread,
};
