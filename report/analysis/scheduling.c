/* Keeps each thread's state and clocks, and finds threads that change their CPU too often. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/series.h"
#include "report/analysis/core/user_code.h"

/* A trace does not show cold caches; this is about the time to fill a core's own again. */
#define MIGRATION_COST (10 * NS_PER_US)
/* A longer wait for the new CPU is due to other work there. */
#define LONGEST_MOVE (200 * NS_PER_US)
#define MANY_MIGRATIONS 100
#define MANY_MIGRATIONS_PER_SECOND 200

struct cpu_history {
	uint64_t cpu;		 /**< Plus one; 0 before the first. */
	uint64_t preempted_then; /**< Its preempted time when it last got a CPU. */
	uint64_t last_event;
	uint64_t blocked_then;
	uint64_t turns; /**< How often it got one. */
	uint64_t migration_cost, blocked_before_moves;
	uint64_t folded[THREAD_STATES]; /**< It counts as running until the thread's end. */
};

struct state {
	struct run *run;
	struct cpu_history *histories; /**< By location. */
	bool has_off_cpu_regions;
	context_amounts migrated;
};

static const struct finding_kind migration_kind = {
	.name = "migration",
	.title = "Migrating threads",
	.advice = "Pin each thread to a CPU, with OMP_PROC_BIND=true or taskset.",
};

static bool init(struct state *scheduling, struct run *run)
{
	scheduling->run = run;
	scheduling->histories = THREAD_ARRAY(run, struct cpu_history);
	scheduling->has_off_cpu_regions =
		has_region_kind(run, REGION_BLOCKED) || has_region_kind(run, REGION_PREEMPTED);
	run->has_scheduling = scheduling->has_off_cpu_regions;
	return true;
}

static void set_state(struct run *run, uint32_t location, enum thread_state state, uint64_t now)
{
	struct thread *thread = &run->threads[location];
	thread->time_in[thread->state] += now - thread->since;
	thread->since = now;
	thread->state = state;
}

static void on_begin(struct state *scheduling, const struct event *event)
{
	const struct location *location = &scheduling->run->trace->locations.items[event->location];
	scheduling->run->threads[event->location].is_listed =
		location->type == OTF2_LOCATION_TYPE_CPU_THREAD && cpu_of_location(location) < 0;
	set_state(scheduling->run, event->location, THREAD_RUNNING, event->time);
	scheduling->histories[event->location].last_event = event->time;
}

static void on_end(struct state *scheduling, const struct event *event)
{
	set_state(scheduling->run, event->location, THREAD_ABSENT, event->time);
	uint64_t *time_in = scheduling->run->threads[event->location].time_in;
	for (enum thread_state state = 0; state < THREAD_STATES; state++) {
		uint64_t time = min_u64(scheduling->histories[event->location].folded[state],
					time_in[THREAD_RUNNING]);
		time_in[THREAD_RUNNING] -= time;
		time_in[state] += time;
	}
}

static void on_totals(struct state *scheduling, const struct event *event)
{
	enum region_kind kind = kind_of(scheduling->run, event->id);
	if (!is_off_cpu(kind))
		return;
	struct thread *thread = &scheduling->run->threads[event->location];
	struct cpu_history *history = &scheduling->histories[event->location];
	const uint64_t *values = event->totals->values;
	uint64_t migrations = values[TOTAL_MIGRATIONS];
	history->folded[kind == REGION_BLOCKED ? THREAD_BLOCKED : THREAD_PREEMPTED] +=
		values[TOTAL_TIME];
	history->turns += values[TOTAL_COUNT];
	thread->migrations += migrations;
	uint64_t moving = migrations * min_u64(values[TOTAL_TIME] / max_u64(values[TOTAL_COUNT], 1),
					       LONGEST_MOVE);
	history->migration_cost += migrations * MIGRATION_COST;
	if (kind == REGION_BLOCKED)
		history->blocked_before_moves += moving;
	else
		history->migration_cost += moving;
	if (thread->last_sample != NONE)
		add_to_context(&scheduling->migrated, thread->last_sample, migrations);
}

static void on_enter(struct state *scheduling, const struct event *event)
{
	struct run *run = scheduling->run;
	enum region_kind kind = kind_of(run, event->id);
	scheduling->histories[event->location].last_event = event->time;
	if (kind == REGION_BLOCKED || kind == REGION_PAUSED)
		set_state(run, event->location, THREAD_BLOCKED, event->time);
	else if (kind == REGION_PREEMPTED)
		set_state(run, event->location, THREAD_PREEMPTED, event->time);
	else if (kind == REGION_NOT_RECORDED)
		set_state(run, event->location, THREAD_NOT_RECORDED, event->time);
}

static void on_leave(struct state *scheduling, const struct event *event)
{
	enum region_kind kind = kind_of(scheduling->run, event->id);
	scheduling->histories[event->location].last_event = event->time;
	if (is_off_cpu(kind) || kind == REGION_PAUSED || kind == REGION_NOT_RECORDED)
		set_state(scheduling->run, event->location, THREAD_RUNNING, event->time);
}

static void on_sample(struct state *scheduling, const struct event *event)
{
	struct run *run = scheduling->run;
	if (run->threads[event->location].is_cpu)
		return;
	struct thread *thread = &run->threads[event->location];
	thread->samples++;
	scheduling->histories[event->location].last_event = event->time;
	if (!run->sample.waits && !run->sample.is_tracers)
		thread->last_sample = event->id;
}

static void take_cpu(struct state *scheduling, uint32_t location, uint64_t cpu, uint64_t now)
{
	struct thread *thread = &scheduling->run->threads[location];
	struct cpu_history *history = &scheduling->histories[location];
	/* A new thread exists from its fork, but gets its first CPU only later. */
	if (!history->cpu && thread->state == THREAD_RUNNING) {
		set_state(scheduling->run, location, THREAD_BLOCKED,
			  max_u64(history->last_event, thread->since));
		set_state(scheduling->run, location, THREAD_RUNNING, now);
	}
	uint64_t preempted = thread_clock(thread, THREAD_PREEMPTED, now);
	uint64_t blocked = thread_clock(thread, THREAD_BLOCKED, now);
	if (history->cpu && history->cpu != cpu + 1) {
		thread->migrations++;
		history->migration_cost +=
			MIGRATION_COST + min_u64(preempted - history->preempted_then, LONGEST_MOVE);
		history->blocked_before_moves +=
			min_u64(blocked - history->blocked_then, LONGEST_MOVE);
		if (thread->last_sample != NONE)
			add_to_context(&scheduling->migrated, thread->last_sample, 1);
	}
	history->cpu = cpu + 1;
	history->preempted_then = preempted;
	history->blocked_then = blocked;
	history->turns++;
}

static void on_metric(struct state *scheduling, const struct event *event)
{
	struct run *run = scheduling->run;
	const struct series *series = &run->trace->series.items[event->id];
	if (!is_cpu_series(series) || run->threads[series->thread].state == THREAD_ABSENT)
		return;
	run->has_scheduling = true;
	bool runs = names_cpu(event->value);
	if (runs)
		take_cpu(scheduling, series->thread, (uint64_t)event->value, event->time);
	if (!scheduling->has_off_cpu_regions)
		set_state(run, series->thread, runs ? THREAD_RUNNING : THREAD_BLOCKED, event->time);
}

/**
 * A thread that changes its own affinity blocks until it has moved. One that only sleeps often
 * wakes where it was, which tells the two apart.
 */
static uint64_t migration_cost(const struct thread *thread, const struct cpu_history *history)
{
	bool blocks_to_move = thread->migrations >= history->turns / 4 * 3;
	return history->migration_cost + (blocks_to_move ? history->blocked_before_moves : 0);
}

static void find_migration(struct state *scheduling)
{
	struct run *run = scheduling->run;
	uint64_t cost = 0;
	size_t worst = 0;
	for (size_t i = 0; i < run->trace->locations.count; i++) {
		const struct thread *thread = &run->threads[i];
		uint64_t own_cost = migration_cost(thread, &scheduling->histories[i]);
		double per_second =
			ratio(thread->migrations, thread->time_in[THREAD_RUNNING], 0) * NS_PER_S;
		if (thread->migrations >= MANY_MIGRATIONS &&
		    per_second >= MANY_MIGRATIONS_PER_SECOND && own_cost > cost) {
			cost = own_cost;
			worst = i;
		}
	}
	if (!is_worth_finding(run, cost))
		return;
	const struct thread *thread = &run->threads[worst];
	add_finding(run, &migration_kind, cost,
		    largest_user_line(run, &scheduling->migrated).source,
		    "Thread %s changed its CPU %s times in %s of running. The cost is its wait for "
		    "the new CPU, and an estimated %s each time for cold caches.",
		    run->trace->locations.items[worst].name, say_count(thread->migrations).text,
		    say_time(thread->time_in[THREAD_RUNNING]).text, say_time(MIGRATION_COST).text);
}

static void finish(struct state *scheduling)
{
	struct run *run = scheduling->run;
	uint64_t running = 0, preempted = 0;
	for (size_t i = 0; i < run->trace->locations.count; i++) {
		if (!run->threads[i].is_listed)
			continue;
		run->listed_threads++;
		running += run->threads[i].time_in[THREAD_RUNNING];
		preempted += run->threads[i].time_in[THREAD_PREEMPTED];
	}
	run->undisturbed_duration =
		scale(recorded_time(run), ratio(running, running + preempted, 1));
	find_migration(scheduling);
}

const struct analysis scheduling_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin,
		[EVENT_END] = on_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_METRIC] = on_metric,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
};
