/* When each thread ran, and where; the time of a sample; too many threads, and moving ones. */
#include "report/analysis/topic.h"
#include "report/analysis/units.h"

/* A trace does not show cold caches; this is about the time to fill a core's own again. */
#define MIGRATION_COST (50 * NS_PER_US)
#define LONGEST_MOVE (5 * NS_PER_MS)
enum {
	MANY_MIGRATIONS = 100,
	MANY_MIGRATIONS_PER_SECOND = 200,
};

struct host {
	uint32_t cpus, runnable;
	uint64_t since;
	ARRAY(uint64_t) time_by_runnable;
};

struct seat {
	uint32_t host;
	uint64_t cpu;		 /**< Plus one; 0 before the first. */
	uint64_t preempted_then; /**< Its preempted time when it last got a CPU. */
	uint64_t blocked_then;
	uint64_t turns; /**< How often it got one. */
	uint64_t migration_cost, blocked_before_moves;
};

struct scheduling {
	ARRAY(struct host) hosts;
	struct seat *seats; /**< By location. */
	struct table cpus_seen;
	bool has_off_cpu_regions;
	tally sampled, migrated;
	uint32_t
		widest_parallel; /**< The parallel region entered with the most runnable threads. */
	uint32_t widest_runnable;
};

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct scheduling *scheduling = analysis->scheduling = xcalloc(1, sizeof(*scheduling));
	analysis->threads = xcalloc(trace->locations.count + 1, sizeof(struct thread));
	scheduling->seats = xcalloc(trace->locations.count + 1, sizeof(struct seat));
	scheduling->widest_parallel = NONE;
	scheduling->has_off_cpu_regions = has_region_kind(analysis, REGION_BLOCKED) ||
					  has_region_kind(analysis, REGION_PREEMPTED);
	analysis->has_scheduling = scheduling->has_off_cpu_regions;
	struct string_set names = { 0 };
	for (size_t i = 0; i < trace->locations.count; i++) {
		const char *name = process_of(trace, i)->host;
		scheduling->seats[i].host = string_set_add(&names, name, strlen(name));
		array_cover(&scheduling->hosts, scheduling->seats[i].host);
		analysis->threads[i].last_sample = NONE;
	}
	string_set_free(&names);
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct scheduling *scheduling = analysis->scheduling;
	array_for_each (host, &scheduling->hosts)
		array_free(&host->time_by_runnable);
	array_free(&scheduling->hosts);
	array_free(&scheduling->sampled);
	array_free(&scheduling->migrated);
	table_free(&scheduling->cpus_seen);
	free(scheduling->seats);
	free(scheduling);
	free(analysis->threads);
}

static struct host *host_of(const struct analysis *analysis, uint32_t location)
{
	return &analysis->scheduling->hosts.items[analysis->scheduling->seats[location].host];
}

static bool is_runnable(enum thread_state state)
{
	return state == THREAD_RUNNING || state == THREAD_PREEMPTED;
}

static void set_state(struct analysis *analysis, uint32_t location, enum thread_state state,
		      uint64_t now)
{
	struct thread *thread = &analysis->threads[location];
	if (thread->is_listed && is_runnable(state) != is_runnable(thread->state)) {
		struct host *host = host_of(analysis, location);
		array_cover(&host->time_by_runnable, host->runnable);
		host->time_by_runnable.items[host->runnable] += analysis->now - host->since;
		host->since = analysis->now;
		host->runnable = is_runnable(state) ? host->runnable + 1 : host->runnable - 1;
	}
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
}

static void on_end(struct analysis *analysis, const struct event *event)
{
	set_state(analysis, event->location, THREAD_ABSENT, event->time);
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	enum region_kind kind = kind_of(analysis, event->id);
	struct scheduling *scheduling = analysis->scheduling;
	if (kind == REGION_BLOCKED || kind == REGION_PAUSED) {
		set_state(analysis, event->location, THREAD_BLOCKED, event->time);
	} else if (kind == REGION_PREEMPTED) {
		set_state(analysis, event->location, THREAD_PREEMPTED, event->time);
	} else if (kind == REGION_PARALLEL &&
		   host_of(analysis, event->location)->runnable > scheduling->widest_runnable) {
		scheduling->widest_runnable = host_of(analysis, event->location)->runnable;
		scheduling->widest_parallel = event->id;
	}
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	enum region_kind kind = kind_of(analysis, event->id);
	if (kind == REGION_BLOCKED || kind == REGION_PREEMPTED || kind == REGION_PAUSED)
		set_state(analysis, event->location, THREAD_RUNNING, event->time);
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	if (is_cpu_location(analysis, event->location))
		return;
	struct thread *thread = &analysis->threads[event->location];
	uint64_t running = thread_clock(thread, THREAD_RUNNING, event->time);
	/* Without scheduling, a sleep would pass for CPU time. */
	bool uses_period = !analysis->has_scheduling && analysis->trace->sample_is_timed;
	analysis->sample_time =
		uses_period ? analysis->trace->sample_period : running - thread->sampled_until;
	thread->sampled_until = running;
	thread->samples++;
	if (!thread->waits_in_openmp) {
		thread->last_sample = event->id;
		tally_add(&analysis->scheduling->sampled, event->id, analysis->sample_time);
	}
}

static void take_cpu(struct analysis *analysis, uint32_t location, uint64_t cpu, uint64_t now)
{
	struct scheduling *scheduling = analysis->scheduling;
	struct thread *thread = &analysis->threads[location];
	struct seat *seat = &scheduling->seats[location];
	uint64_t preempted = thread_clock(thread, THREAD_PREEMPTED, now);
	uint64_t blocked = thread_clock(thread, THREAD_BLOCKED, now);
	if (seat->cpu != cpu + 1 && !table_get(&scheduling->cpus_seen, seat->host, cpu)) {
		table_put(&scheduling->cpus_seen, seat->host, cpu, 1);
		host_of(analysis, location)->cpus++;
		analysis->cpus++;
	}
	if (seat->cpu && seat->cpu != cpu + 1) {
		thread->migrations++;
		seat->migration_cost += MIGRATION_COST + preempted - seat->preempted_then;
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
	bool runs = event->value >= 0 && event->value < UINT32_MAX;
	if (runs)
		take_cpu(analysis, series->thread, (uint64_t)event->value, event->time);
	if (!analysis->scheduling->has_off_cpu_regions)
		set_state(analysis, series->thread, runs ? THREAD_RUNNING : THREAD_BLOCKED,
			  event->time);
}

/** Only the trace's own threads count, so other programs on the node cause no finding. */
static void find_oversubscription(struct analysis *analysis)
{
	struct scheduling *scheduling = analysis->scheduling;
	uint64_t worst_cost = 0, worst_time = 0;
	size_t threads = 0;
	uint32_t cpus = 0;
	array_for_each (host, &scheduling->hosts) {
		uint64_t cost = 0, time = 0;
		for (size_t n = host->cpus + 1; host->cpus && n < host->time_by_runnable.count;
		     n++) {
			cost += host->time_by_runnable.items[n] / n * (n - host->cpus);
			time += host->time_by_runnable.items[n];
		}
		if (cost > worst_cost) {
			worst_cost = cost;
			worst_time = time;
			threads = host->time_by_runnable.count - 1;
			cpus = host->cpus;
		}
	}
	if (!is_worth_finding(analysis, worst_cost))
		return;
	struct place place = scheduling->widest_runnable > cpus
				     ? users_place(analysis, scheduling->widest_parallel)
				     : largest_charge(analysis, &scheduling->sampled).place;
	add_finding(analysis, FINDING_OVERSUBSCRIPTION, worst_cost, place,
		    "Up to %zu threads were ready to run on %u CPU%s; for %s, some had to queue.",
		    threads, cpus, plural(cpus), say_time(worst_time).text);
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
		(uint64_t)((double)analysis->duration * ratio(running, running + preempted, 1));
	find_oversubscription(analysis);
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
