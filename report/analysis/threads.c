/* When each thread ran, and where; threads that move too often. */
#include "report/analysis/topic.h"
#include "report/analysis/units.h"

/* A trace does not show cold caches; this is about the time to fill a core's own again. */
#define MIGRATION_COST (50 * NS_PER_US)
/* A longer wait for the new CPU is due to other work there. */
#define LONGEST_MOVE (200 * NS_PER_US)
enum {
	MANY_MIGRATIONS = 100,
	MANY_MIGRATIONS_PER_SECOND = 200,
};

struct seat {
	uint64_t cpu;		 /**< Plus one; 0 before the first. */
	uint64_t preempted_then; /**< Its preempted time when it last got a CPU. */
	uint64_t last_event;
	uint64_t blocked_then;
	uint64_t turns; /**< How often it got one. */
	uint64_t migration_cost, blocked_before_moves;
};

struct scheduling {
	struct seat *seats; /**< By location. */
	bool has_off_cpu_regions;
	tally migrated;
};

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct scheduling *scheduling = analysis->scheduling = xcalloc(1, sizeof(*scheduling));
	analysis->threads = xcalloc(trace->locations.count + 1, sizeof(struct thread));
	scheduling->seats = xcalloc(trace->locations.count + 1, sizeof(struct seat));
	scheduling->has_off_cpu_regions = has_region_kind(analysis, REGION_BLOCKED) ||
					  has_region_kind(analysis, REGION_PREEMPTED);
	analysis->has_scheduling = scheduling->has_off_cpu_regions;
	for (size_t i = 0; i < trace->locations.count; i++)
		analysis->threads[i].last_sample = NONE;
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct scheduling *scheduling = analysis->scheduling;
	array_free(&scheduling->migrated);
	free(scheduling->seats);
	free(scheduling);
	free(analysis->threads);
}

static void set_state(struct analysis *analysis, uint32_t location, enum thread_state state,
		      uint64_t now)
{
	struct thread *thread = &analysis->threads[location];
	thread->time_in[thread->state] += now - thread->since;
	thread->since = now;
	thread->state = state;
}

static void on_begin(struct analysis *analysis, const struct event *event)
{
	analysis->threads[event->location].is_listed =
		analysis->trace->locations.items[event->location].type ==
			OTF2_LOCATION_TYPE_CPU_THREAD &&
		cpu_of_location(&analysis->trace->locations.items[event->location]) < 0;
	set_state(analysis, event->location, THREAD_RUNNING, event->time);
	analysis->scheduling->seats[event->location].last_event = event->time;
}

static void on_end(struct analysis *analysis, const struct event *event)
{
	set_state(analysis, event->location, THREAD_ABSENT, event->time);
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	enum region_kind kind = kind_of(analysis, event->id);
	analysis->scheduling->seats[event->location].last_event = event->time;
	if (kind == REGION_BLOCKED || kind == REGION_PAUSED)
		set_state(analysis, event->location, THREAD_BLOCKED, event->time);
	else if (kind == REGION_PREEMPTED)
		set_state(analysis, event->location, THREAD_PREEMPTED, event->time);
	else if (kind == REGION_NOT_RECORDED)
		set_state(analysis, event->location, THREAD_NOT_RECORDED, event->time);
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	enum region_kind kind = kind_of(analysis, event->id);
	analysis->scheduling->seats[event->location].last_event = event->time;
	if (is_off_cpu(kind) || kind == REGION_PAUSED || kind == REGION_NOT_RECORDED)
		set_state(analysis, event->location, THREAD_RUNNING, event->time);
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	if (is_cpu_location(analysis, event->location))
		return;
	struct thread *thread = &analysis->threads[event->location];
	thread->samples++;
	analysis->scheduling->seats[event->location].last_event = event->time;
	if (!analysis->sample.waits && !analysis->sample.is_tracers)
		thread->last_sample = event->id;
}

static void take_cpu(struct analysis *analysis, uint32_t location, uint64_t cpu, uint64_t now)
{
	struct scheduling *scheduling = analysis->scheduling;
	struct thread *thread = &analysis->threads[location];
	struct seat *seat = &scheduling->seats[location];
	/* A new thread exists from its fork, but gets its first CPU only later. */
	if (!seat->cpu && thread->state == THREAD_RUNNING) {
		set_state(analysis, location, THREAD_BLOCKED,
			  max_u64(seat->last_event, thread->since));
		set_state(analysis, location, THREAD_RUNNING, now);
	}
	uint64_t preempted = thread_clock(thread, THREAD_PREEMPTED, now);
	uint64_t blocked = thread_clock(thread, THREAD_BLOCKED, now);
	if (seat->cpu && seat->cpu != cpu + 1) {
		thread->migrations++;
		seat->migration_cost +=
			MIGRATION_COST + min_u64(preempted - seat->preempted_then, LONGEST_MOVE);
		seat->blocked_before_moves += min_u64(blocked - seat->blocked_then, LONGEST_MOVE);
		if (thread->last_sample != NONE)
			tally_add(&scheduling->migrated, thread->last_sample, 1);
	}
	seat->cpu = cpu + 1;
	seat->preempted_then = preempted;
	seat->blocked_then = blocked;
	seat->turns++;
}

static void on_metric(struct analysis *analysis, const struct event *event)
{
	const struct series *series = &analysis->trace->series.items[event->id];
	if (!is_cpu_series(series) || analysis->threads[series->thread].state == THREAD_ABSENT)
		return;
	analysis->has_scheduling = true;
	bool runs = names_cpu(event->value);
	if (runs)
		take_cpu(analysis, series->thread, (uint64_t)event->value, event->time);
	if (!analysis->scheduling->has_off_cpu_regions)
		set_state(analysis, series->thread, runs ? THREAD_RUNNING : THREAD_BLOCKED,
			  event->time);
}

/**
 * A thread that changes its own affinity blocks until it has moved. One that only sleeps often
 * wakes where it was, which tells the two apart.
 */
static uint64_t migration_cost(const struct thread *thread, const struct seat *seat)
{
	bool blocks_to_move = thread->migrations >= seat->turns / 4 * 3;
	return seat->migration_cost + (blocks_to_move ? seat->blocked_before_moves : 0);
}

static void find_migration(struct analysis *analysis)
{
	uint64_t cost = 0;
	size_t worst = 0;
	for (size_t i = 0; i < analysis->trace->locations.count; i++) {
		const struct thread *thread = &analysis->threads[i];
		uint64_t own_cost = migration_cost(thread, &analysis->scheduling->seats[i]);
		double per_second =
			ratio(thread->migrations, thread->time_in[THREAD_RUNNING], 0) * NS_PER_S;
		if (thread->migrations >= MANY_MIGRATIONS &&
		    per_second >= MANY_MIGRATIONS_PER_SECOND && own_cost > cost) {
			cost = own_cost;
			worst = i;
		}
	}
	if (!is_worth_finding(analysis, cost))
		return;
	const struct thread *thread = &analysis->threads[worst];
	add_finding(analysis, FINDING_MIGRATION, cost,
		    largest_charge(analysis, &analysis->scheduling->migrated).place,
		    "Thread %s changed its CPU %s times in %s of running. The cost is its wait for "
		    "the new CPU, and an estimated %s each time for cold caches.",
		    analysis->trace->locations.items[worst].name,
		    say_count(thread->migrations).text,
		    say_time(thread->time_in[THREAD_RUNNING]).text, say_time(MIGRATION_COST).text);
}

static void finish(struct analysis *analysis)
{
	uint64_t running = 0, preempted = 0;
	for (size_t i = 0; i < analysis->trace->locations.count; i++) {
		if (!analysis->threads[i].is_listed)
			continue;
		running += analysis->threads[i].time_in[THREAD_RUNNING];
		preempted += analysis->threads[i].time_in[THREAD_PREEMPTED];
	}
	analysis->undisturbed_duration =
		scale(recorded_time(analysis), ratio(running, running + preempted, 1));
	find_migration(analysis);
}

const struct topic threads_topic = {
	.create = create,
	.on = { [EVENT_BEGIN] = on_begin,
		[EVENT_END] = on_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_METRIC] = on_metric },
	.finish = finish,
	.destroy = destroy,
};
