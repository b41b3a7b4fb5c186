/* System mode: how busy each CPU was, and with whom. */
#include "report/analysis/core/run.h"

#define MOST_CPUS 32

struct cpu_use {
	const char *host;
	int number;
	uint64_t time, busy, idle; /**< Under --cgroup, other tasks and idling are neither. */
	uint64_t turns, samples;
};

/** A process on any of the CPUs, for as long as it had one name. */
struct process_use {
	const char *name;
	uint64_t time, turns, samples;
};

/** How many regions are open on a CPU's location once that one has been entered. */
enum depth {
	IN_ROOT = 1,
	IN_PROCESS, /**< Or in <idle>. */
	IN_THREAD,
};

struct cpu_state {
	struct cpu_use use;
	bool is_left_out;     /**< By the selection. It is read only for the samples of threads. */
	bool has_own_samples; /**< Of a thread's location. */
	uint32_t depth, process, thread; /**< Two contexts; the second is NONE between threads. */
	uint64_t begin, process_since;
};

struct state {
	struct run *run;
	ARRAY(struct cpu_use) cpus;
	ARRAY(struct process_use) processes; /**< By region, until the events have ended. */
	bool has_several_hosts;
	struct cpu_state *states;  /**< By location. */
	struct hash_map locations; /**< Of the threads that have one, plus one; by tid and host. */
};

static bool init(struct state *system, struct run *run)
{
	bool has_cpus = false;
	array_for_each (location, &run->trace->locations)
		has_cpus |= cpu_of_location(location) >= 0;
	if (!has_cpus)
		return false;
	system->run = run;
	system->states = RUN_ARRAY(run, locations, struct cpu_state);
	for (uint32_t i = 0; i < run->trace->locations.count; i++)
		system->states[i].is_left_out = !selection_has(&run->selection, run->trace, i);
	array_for_each (region, &run->trace->regions)
		array_append(&system->processes, (struct process_use){ .name = region->name });
	return true;
}

static struct process_use *process_on(const struct state *system, const struct cpu_state *cpu)
{
	return &system->processes.items[region_of(system->run, cpu->process)];
}

static void on_begin(struct state *system, const struct event *event)
{
	struct run *run = system->run;
	const struct location *location = &run->trace->locations.items[event->location];
	const char *host = process_of(run->trace, event->location)->host;
	struct cpu_state *cpu = &system->states[event->location];
	int number = cpu_of_location(location);
	if (number >= 0) {
		cpu->use = (struct cpu_use){ .host = host, .number = number };
		cpu->thread = NONE;
		cpu->begin = run->now;
		run->threads[event->location].is_cpu = true;
		run->threads[event->location].is_idle_cpu = true;
	} else if (location->tid && location->type == OTF2_LOCATION_TYPE_CPU_THREAD) {
		hash_map_put(&system->locations, (uint64_t)location->tid, (uintptr_t)host,
			     event->location + UINT64_C(1));
	}
}

static void on_end(struct state *system, const struct event *event)
{
	struct cpu_state *cpu = &system->states[event->location];
	cpu->use.time = system->run->now - cpu->begin;
}

static void on_enter(struct state *system, const struct event *event)
{
	struct cpu_state *cpu = &system->states[event->location];
	cpu->depth++;
	if (cpu->depth == IN_PROCESS) {
		cpu->process = event->id;
		cpu->process_since = system->run->now;
	} else if (cpu->depth == IN_THREAD) {
		cpu->thread = event->id;
		system->run->threads[event->location].is_idle_cpu = false;
		cpu->use.turns++;
		process_on(system, cpu)->turns++;
	}
}

static void on_leave(struct state *system, const struct event *event)
{
	struct cpu_state *cpu = &system->states[event->location];
	uint64_t time = system->run->now - cpu->process_since;
	if (cpu->depth == IN_THREAD) {
		cpu->thread = NONE;
		system->run->threads[event->location].is_idle_cpu = true;
	} else if (cpu->depth == IN_PROCESS &&
		   !strcmp(name_of(system->run, cpu->process), IDLE_NAME)) {
		cpu->use.idle += time;
	} else if (cpu->depth == IN_PROCESS) {
		cpu->use.busy += time;
		process_on(system, cpu)->time += time;
	}
	cpu->depth--;
}

/**
 * @return The location of the sample's thread, if that has one. NONE for a CPU's sample of a thread
 *         that is sampled itself, as a rank is whose node another rank records.
 */
static uint32_t assign_sample(struct state *system, uint32_t location)
{
	struct cpu_state *cpu = &system->states[location];
	cpu->use.samples++;
	cpu->has_own_samples = !system->run->threads[location].is_cpu;
	if (cpu->has_own_samples || cpu->thread == NONE)
		return location;
	process_on(system, cpu)->samples++;
	const char *id = strrchr(name_of(system->run, cpu->thread), '(');
	uint64_t tid = id ? strtoull(id + 1, NULL, 10) : 0;
	uintptr_t host = (uintptr_t)cpu->use.host;
	uint32_t own = (uint32_t)hash_map_get(&system->locations, tid, host) - 1;
	if (own == NONE || system->run->threads[own].state == THREAD_ABSENT)
		return location;
	return system->states[own].has_own_samples ? NONE : own;
}

/** Moves each sample to its thread, and hides the CPUs that the selection leaves out. */
static bool filter(struct state *system, struct event *event)
{
	bool is_cpu = system->run->threads[event->location].is_cpu;
	if (event->kind == EVENT_BEGIN)
		on_begin(system, event);
	else if (event->kind == EVENT_END)
		on_end(system, event);
	else if (event->kind == EVENT_ENTER && is_cpu)
		on_enter(system, event);
	else if (event->kind == EVENT_LEAVE && is_cpu)
		on_leave(system, event);
	else if (event->kind == EVENT_SAMPLE)
		event->location = assign_sample(system, event->location);
	return event->location != NONE && !system->states[event->location].is_left_out;
}

static void finish(struct state *system)
{
	const struct trace *trace = system->run->trace;
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct cpu_state *cpu = &system->states[i];
		if (!system->run->threads[i].is_cpu || cpu->is_left_out)
			continue;
		array_append(&system->cpus, cpu->use);
		if (strcmp(cpu->use.host, system->cpus.items->host) != 0)
			system->has_several_hosts = true;
	}
	system->run->recorded_cpus = system->cpus.count;
	array_keep_if(process, &system->processes, process->time && system->cpus.count);
	array_sort_by(&system->processes, time);
}

static void describe_cpu(struct row *row, const void *item)
{
	const struct cpu_use *cpu = item;
	row_detail(row, "cpu", "CPU", AS_COUNT((uint64_t)cpu->number));
	row->label.before = row_text(row, "%d", cpu->number);
	row_detail(row, "host", "Host", AS_STRING(cpu->host));
	row_field(row, "time", AS_TIME(cpu->time));
	row_column(row, NULL, "Share", 6, AS_BAR(ratio(cpu->busy, cpu->time, 0)));
	row_column(row, "busy", "Busy", 9, AS_TIME(cpu->busy));
	row_column(row, "idle", "Idle", 9, AS_TIME(cpu->idle));
	row_column(row, "turns", "Turns", 10, AS_COUNT(cpu->turns));
	row_column(row, "samples", "Samples", 10, AS_COUNT(cpu->samples));
	const struct state *system = row->table->context;
	if (system->has_several_hosts)
		row->label.after = row_text(row, " of %s", cpu->host);
}

static void describe_process(struct row *row, const void *item)
{
	const struct process_use *process = item;
	row_detail(row, "name", "Process", AS_STRING(process->name));
	row_column(row, "time", "Time", 9, AS_TIME(process->time));
	row_column(row, "turns", "Turns", 10, AS_COUNT(process->turns));
	row_column(row, "samples", "Samples", 10, AS_COUNT(process->samples));
}

static void add_tables(struct state *system, struct run *run)
{
	struct table *cpus = add_table(run, "cpu_use", "CPUs", &system->cpus, describe_cpu);
	cpus->context = system;
	cpus->text_rows = MOST_CPUS;
	cpus->text_order = offsetof(struct cpu_use, busy);
	add_table(run, "cpu_processes", "Processes on the CPUs", &system->processes,
		  describe_process);
}

const struct analysis cpus_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.filter = filter,
	.finish = finish,
	.add_tables = add_tables,
};
