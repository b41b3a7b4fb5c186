#include "writer/drain/modules/system_mode/cpus.h"

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/modules/counters.h"
#include "writer/drain/modules/samples.h"
#include "writer/drain/modules/system_mode/system_tasks.h"

enum level {
	LEVEL_PROCESS, /**< Or <idle>. */
	LEVEL_THREAD,
	LEVEL_SYSCALL,
	LEVELS,
};

struct cpu_timeline {
	bool is_recorded;
	bool is_known; /**< A record has told who runs on it. */
	uint64_t start, samples;
	struct spool_stream *stream, *metric_stream; /**< NULL until --delay is over. */
	uint32_t nodes[LEVELS];			     /**< Those entered; 0 from some level on. */
};

static void write_node(const struct cpu_timeline *cpu, enum spool_kind kind, uint64_t time,
		       uint32_t node)
{
	if (cpu->stream && node)
		spool_event(cpu->stream, kind, time, FIELDS(node));
}

static void move_to(struct cpu_timeline *cpu, uint64_t time, const uint32_t nodes[static LEVELS])
{
	size_t kept = 0;
	while (kept < LEVELS && cpu->nodes[kept] == nodes[kept])
		kept++;
	for (size_t level = LEVELS; level-- > kept;)
		write_node(cpu, SPOOL_LEAVE, time, cpu->nodes[level]);
	for (size_t level = kept; level < LEVELS; level++) {
		cpu->nodes[level] = nodes[level];
		write_node(cpu, SPOOL_ENTER, time, nodes[level]);
	}
}

/** @return NULL if those ids name no task. */
static struct system_thread *show(struct drain_state *state, struct cpu_timeline *cpu, int pid,
				  int tid, uint64_t time)
{
	uint32_t nodes[LEVELS] = { 0 };
	struct system_thread *thread =
		pid > 0 && tid > 0 ? system_thread_get(state, pid, tid, time) : NULL;
	if (thread) {
		nodes[LEVEL_THREAD] = system_thread_node(state, thread);
		nodes[LEVEL_PROCESS] = thread->parent_node;
		if (thread->syscall_region)
			nodes[LEVEL_SYSCALL] = defs_node(&state->defs, thread->node,
							 thread->syscall_region, NO_ADDRESS);
	} else if (tid != UNSEEN_TASK) {
		nodes[LEVEL_PROCESS] =
			tid ? state->system_mode->ended_node : state->system_mode->idle_node;
	}
	move_to(cpu, time, nodes);
	return thread;
}

/** With no switch before it, a CPU's first record tells who has been there from the start. */
static struct system_thread *show_running(struct drain_state *state, struct cpu_timeline *cpu,
					  int pid, int tid, uint64_t time)
{
	time = cpu->is_known ? time : cpu->start;
	cpu->is_known = true;
	return show(state, cpu, pid, tid, time);
}

static struct spool_stream *open_location(struct drain_state *state, enum spool_location type,
					  const char *contents, const struct cpu_timeline *cpu)
{
	AUTO_FREE char *name = xasprintf("%s" CPU_LOCATION_INFIX "%td", contents,
					 cpu - state->system_mode->cpus.items);
	return location_open(state, type, MACHINE_GROUP, name);
}

static void start_stream(struct drain_state *state, struct cpu_timeline *cpu, uint64_t time)
{
	cpu->start = time;
	cpu->stream = open_location(state, LOCATION_ACTIVITY, "samples", cpu);
	spool_event(cpu->stream, SPOOL_THREAD_BEGIN, time, NULL);
	for (size_t level = 0; level < LEVELS; level++)
		write_node(cpu, SPOOL_ENTER, time, cpu->nodes[level]);
}

static void start_streams(struct drain_state *state)
{
	array_for_each (cpu, &state->system_mode->cpus) {
		if (cpu->is_recorded)
			start_stream(state, cpu, state->setup.window_start);
	}
}

static uint32_t outermost_node(struct definitions *defs, const char *name)
{
	return defs_node(defs, ROOT_NODE, defs_artificial_region(defs, name), NO_ADDRESS);
}

bool cpus_are_recorded(const struct drain_state *state)
{
	return state->system_mode->cpus.count > 0;
}

static void begin_cpu(struct drain_state *state, const struct observation *seen)
{
	struct system_mode_run *run = state->system_mode;
	if (!cpus_are_recorded(state)) {
		run->idle_node = outermost_node(&state->defs, IDLE_NAME);
		run->ended_node = outermost_node(&state->defs, "<ended task>");
		/* Outside the cgroup, a process could take another name unseen. */
		if (!seen->is_filtered)
			system_tasks_list_processes(state, seen->time);
	}
	array_cover(&run->cpus, seen->cpu);
	struct cpu_timeline *cpu = &run->cpus.items[seen->cpu];
	*cpu = (struct cpu_timeline){ .is_recorded = true, .start = seen->time };
	cpu->is_known = seen->tid == UNSEEN_TASK;
	if (!state->before_window)
		start_stream(state, cpu, seen->time);
}

static struct cpu_timeline *find_cpu(const struct drain_state *state, int number)
{
	const struct system_mode_run *run = state->system_mode;
	bool exists = (size_t)number < run->cpus.count && run->cpus.items[number].is_recorded;
	return exists ? &run->cpus.items[number] : NULL;
}

static void observe_switch(struct drain_state *state, const struct observation *seen)
{
	struct cpu_timeline *cpu = find_cpu(state, seen->cpu);
	if (!cpu)
		return;
	if (!cpu->is_known)
		show_running(state, cpu, seen->parent.pid, seen->parent.tid, seen->time);
	show(state, cpu, seen->pid, seen->tid, seen->time);
}

static void observe_sample(struct drain_state *state, const struct observation *sample)
{
	struct cpu_timeline *cpu = find_cpu(state, sample->cpu);
	if (!cpu || !cpu->stream || sample->pid <= 0 || sample->tid <= 0)
		return;
	unsigned weight_bits = budget_is_past_first(&state->budget, ++state->system_mode->samples)
				       ? state->budget.weight_bits
				       : 0;
	if (!sample_is_kept(++cpu->samples, weight_bits))
		return;
	const struct system_thread *thread =
		show_running(state, cpu, sample->pid, sample->tid, sample->time);
	uint32_t node = cpu->nodes[cpu->nodes[LEVEL_SYSCALL] ? LEVEL_SYSCALL : LEVEL_THREAD];
	struct process *process = system_thread_process(state, thread, sample->time);
	node = samples_add_stack(process, node, sample);
	if (node)
		spool_event(cpu->stream, sample_kind(weight_bits), sample->time,
			    FIELDS(node, weight_bits));
}

static void observe_counters(struct drain_state *state, const struct observation *seen)
{
	struct cpu_timeline *cpu = find_cpu(state, seen->cpu);
	if (!cpu || !cpu->stream)
		return;
	if (!cpu->metric_stream)
		cpu->metric_stream = open_location(state, LOCATION_METRICS, "metrics", cpu);
	counters_write(state, cpu->metric_stream, seen);
}

static void observe_task(struct drain_state *state, const struct observation *seen)
{
	if (seen->pid > 0 && seen->tid > 0)
		system_tasks_observe(state, seen);
}

static void observe_rename(struct drain_state *state, const struct observation *seen)
{
	struct cpu_timeline *cpu = find_cpu(state, seen->cpu);
	if (seen->pid <= 0 || seen->tid <= 0)
		return;
	if (cpu)
		show_running(state, cpu, seen->pid, seen->tid, seen->time);
	system_tasks_observe(state, seen);
	if (cpu)
		show(state, cpu, seen->pid, seen->tid, seen->time);
}

static struct system_thread *find_caller(struct drain_state *state, struct cpu_timeline *cpu,
					 const struct syscall_event *event)
{
	if (!cpu || event->pid <= 0 || event->tid <= 0)
		return NULL;
	return show_running(state, cpu, event->pid, event->tid, event->time);
}

void cpus_enter_syscall(struct drain_state *state, const struct syscall_event *event,
			uint32_t region)
{
	struct cpu_timeline *cpu = find_cpu(state, event->cpu);
	struct system_thread *thread = find_caller(state, cpu, event);
	if (!thread)
		return;
	/* The return from the call before may have been lost. */
	write_node(cpu, SPOOL_LEAVE, event->time, cpu->nodes[LEVEL_SYSCALL]);
	cpu->nodes[LEVEL_SYSCALL] = 0;
	thread->syscall_region = region;
	show(state, cpu, event->pid, event->tid, event->time);
}

void cpus_leave_syscall(struct drain_state *state, const struct syscall_event *event)
{
	struct cpu_timeline *cpu = find_cpu(state, event->cpu);
	struct system_thread *thread = find_caller(state, cpu, event);
	if (!thread || !thread->syscall_region)
		return;
	if (cpu->stream)
		spool_event(cpu->stream, event->error ? SPOOL_LEAVE_FAILED : SPOOL_LEAVE,
			    event->time, FIELDS(cpu->nodes[LEVEL_SYSCALL], (uint64_t)event->error));
	cpu->nodes[LEVEL_SYSCALL] = 0;
	thread->syscall_region = 0;
}

static void finish(struct drain_state *state)
{
	array_for_each (cpu, &state->system_mode->cpus) {
		if (!cpu->stream)
			continue;
		move_to(cpu, state->time, (uint32_t[LEVELS]){ 0 });
		spool_event(cpu->stream, SPOOL_THREAD_END, state->time, NULL);
		spool_stream_close(cpu->stream);
		metric_stream_close(state, cpu->metric_stream);
	}
	array_free(&state->system_mode->cpus);
	system_tasks_forget_ended(state);
	hash_map_free(&state->system_mode->threads);
}

const struct drain_module system_mode_drain_module = {
	.run_size = sizeof(struct system_mode_run),
	.cpu_observations[OBSERVED_CPU_START] = begin_cpu,
	.cpu_observations[OBSERVED_CPU_SWITCH] = observe_switch,
	.cpu_observations[OBSERVED_SAMPLE] = observe_sample,
	.cpu_observations[OBSERVED_COUNTERS] = observe_counters,
	.cpu_observations[OBSERVED_FORK] = observe_task,
	.cpu_observations[OBSERVED_EXIT] = observe_task,
	.cpu_observations[OBSERVED_MAPPING] = observe_task,
	.cpu_observations[OBSERVED_NAME] = observe_rename,
	.cpu_observations[OBSERVED_EXEC] = observe_rename,
	.window_opens = start_streams,
	.checkpoint = system_tasks_forget_ended,
	.finish = finish,
};
