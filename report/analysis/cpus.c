/* System mode: how busy each CPU was, and with whom. */
#include "report/analysis/topic.h"

/** How many regions are open on a CPU's location once that one has been entered. */
enum depth {
	IN_ROOT = 1,
	IN_PROCESS, /**< Or in <idle>. */
	IN_THREAD,
};

struct cpu_seat {
	struct cpu_use use;
	bool is_cpu;
	bool is_left_out;     /**< By the selection. It is read only for the samples of threads. */
	bool has_own_samples; /**< Of a thread's location. */
	uint32_t depth, process, thread; /**< Two contexts; the second is NONE between threads. */
	uint64_t begin, process_since;
};

struct occupancy {
	struct cpu_seat *seats;	   /**< By location. */
	struct hash_map locations; /**< Of the threads that have one, plus one; by tid and host. */
};

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	bool has_cpus = false;
	array_for_each (location, &trace->locations)
		has_cpus |= cpu_of_location(location) >= 0;
	if (!has_cpus)
		return false;
	analysis->occupancy = xcalloc(1, sizeof(*analysis->occupancy));
	analysis->occupancy->seats = xcalloc(trace->locations.count, sizeof(struct cpu_seat));
	for (uint32_t i = 0; i < trace->locations.count; i++)
		analysis->occupancy->seats[i].is_left_out =
			!selection_has(&analysis->selection, trace, i);
	array_cover(&analysis->system.processes, trace->regions.count);
	return true;
}

static void destroy(struct analysis *analysis)
{
	hash_map_free(&analysis->occupancy->locations);
	free(analysis->occupancy->seats);
	free(analysis->occupancy);
	array_free(&analysis->system.cpus);
	array_free(&analysis->system.processes);
}

bool is_cpu_location(const struct analysis *analysis, uint32_t location)
{
	return analysis->occupancy && analysis->occupancy->seats[location].is_cpu;
}

bool is_idle_cpu(const struct analysis *analysis, uint32_t location)
{
	return is_cpu_location(analysis, location) &&
	       analysis->occupancy->seats[location].thread == NONE;
}

bool is_left_out_cpu(const struct analysis *analysis, uint32_t location)
{
	return analysis->occupancy && analysis->occupancy->seats[location].is_left_out;
}

static struct process_use *process_on(const struct analysis *analysis, const struct cpu_seat *seat)
{
	return &analysis->system.processes.items[region_of(analysis, seat->process)];
}

static void on_begin(struct analysis *analysis, const struct event *event)
{
	const struct location *location = &analysis->trace->locations.items[event->location];
	const char *host = process_of(analysis->trace, event->location)->host;
	struct cpu_use use = { host, .number = cpu_of_location(location) };
	struct cpu_seat *seat = &analysis->occupancy->seats[event->location];
	if (use.number >= 0)
		*seat = (struct cpu_seat){ use, true, seat->is_left_out, .thread = NONE,
					   .begin = analysis->now };
	else if (location->tid && location->type == OTF2_LOCATION_TYPE_CPU_THREAD)
		hash_map_put(&analysis->occupancy->locations, (uint64_t)location->tid,
			     (uintptr_t)host, event->location + UINT64_C(1));
}

static void on_end(struct analysis *analysis, const struct event *event)
{
	struct cpu_seat *seat = &analysis->occupancy->seats[event->location];
	seat->use.time = analysis->now - seat->begin;
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	struct cpu_seat *seat = &analysis->occupancy->seats[event->location];
	if (!seat->is_cpu)
		return;
	if (++seat->depth == IN_PROCESS) {
		seat->process = event->id;
		seat->process_since = analysis->now;
	} else if (seat->depth == IN_THREAD) {
		seat->thread = event->id;
		seat->use.turns++;
		process_on(analysis, seat)->turns++;
	}
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	struct cpu_seat *seat = &analysis->occupancy->seats[event->location];
	if (!seat->is_cpu)
		return;
	uint64_t time = analysis->now - seat->process_since;
	if (seat->depth == IN_THREAD) {
		seat->thread = NONE;
	} else if (seat->depth == IN_PROCESS &&
		   !strcmp(name_of(analysis, seat->process), IDLE_NAME)) {
		seat->use.idle += time;
	} else if (seat->depth == IN_PROCESS) {
		seat->use.busy += time;
		process_on(analysis, seat)->time += time;
	}
	seat->depth--;
}

uint32_t cpus_place_sample(struct analysis *analysis, uint32_t location)
{
	struct cpu_seat *seat = &analysis->occupancy->seats[location];
	seat->use.samples++;
	seat->has_own_samples = !seat->is_cpu;
	if (!seat->is_cpu || seat->thread == NONE)
		return location;
	process_on(analysis, seat)->samples++;
	const char *id = strrchr(name_of(analysis, seat->thread), '(');
	uint64_t tid = id ? strtoull(id + 1, NULL, 10) : 0;
	uintptr_t host = (uintptr_t)seat->use.host;
	uint32_t own = (uint32_t)hash_map_get(&analysis->occupancy->locations, tid, host) - 1;
	if (own == NONE || analysis->threads[own].state == THREAD_ABSENT)
		return location;
	return analysis->occupancy->seats[own].has_own_samples ? NONE : own;
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_use *a = left, *b = right;
	return descending(a->time, b->time);
}

static void finish(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct cpu_results *results = &analysis->system;
	for (size_t i = 0; i < trace->locations.count; i++) {
		if (analysis->occupancy->seats[i].is_cpu && !is_left_out_cpu(analysis, (uint32_t)i))
			array_append(&results->cpus, analysis->occupancy->seats[i].use);
	}
	size_t kept = 0;
	for (size_t i = 0; i < trace->regions.count; i++) {
		struct process_use process = results->processes.items[i];
		process.name = trace->regions.items[i].name;
		if (process.time && results->cpus.count)
			results->processes.items[kept++] = process;
	}
	results->processes.count = kept;
	array_sort(&results->processes, compare_processes);
}

const struct topic cpus_topic = {
	.create = create,
	.on = { [EVENT_BEGIN] = on_begin,
		[EVENT_END] = on_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave },
	.finish = finish,
	.destroy = destroy,
};
