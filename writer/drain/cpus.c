#include "writer/drain/cpus.h"

#include "writer/drain/metrics.h"
#include "writer/drain/residents.h"
#include "writer/drain/samples.h"
#include "writer/drain/tasks.h"

enum level {
	LEVEL_PROCESS, /**< Or <idle>. */
	LEVEL_THREAD,
	LEVEL_SYSCALL,
	LEVELS,
};

struct cpu_timeline {
	bool is_watched;
	bool is_known; /**< A record has told who runs on it. */
	uint64_t start;
	struct spool_stream *stream, *metric_stream; /**< NULL while the model is muted. */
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
static struct resident *show(struct model *model, struct cpu_timeline *cpu, int pid, int tid,
			     uint64_t time)
{
	uint32_t nodes[LEVELS] = { 0 };
	struct resident *resident = pid > 0 && tid > 0 ? resident_get(model, pid, tid, time) : NULL;
	if (resident) {
		nodes[LEVEL_THREAD] = resident_node(model, resident);
		nodes[LEVEL_PROCESS] = resident->parent_node;
		if (resident->syscall_region)
			nodes[LEVEL_SYSCALL] =
				catalog_node(&model->catalog, resident->node,
					     resident->syscall_region, (struct site){ 0 });
	} else if (tid != UNSEEN_TASK) {
		nodes[LEVEL_PROCESS] = tid ? model->cpus.ended_node : model->cpus.idle_node;
	}
	move_to(cpu, time, nodes);
	return resident;
}

/** With no switch before it, a CPU's first record tells who has been there from the start. */
static struct resident *occupy(struct model *model, struct cpu_timeline *cpu, int pid, int tid,
			       uint64_t time)
{
	time = cpu->is_known ? time : cpu->start;
	cpu->is_known = true;
	return show(model, cpu, pid, tid, time);
}

static struct spool_stream *open_location(struct model *model, enum spool_location type,
					  const char *contents, const struct cpu_timeline *cpu)
{
	AUTO_FREE char *name = xasprintf("%s for cpu %td", contents, cpu - model->cpus.cpus.items);
	return spool_stream_open(model->catalog.spool,
				 location_define(model, type, MACHINE_GROUP, name));
}

static void reveal(struct model *model, struct cpu_timeline *cpu, uint64_t time)
{
	cpu->start = time;
	cpu->stream = open_location(model, LOCATION_ACTIVITY, "samples", cpu);
	spool_event(cpu->stream, SPOOL_THREAD_BEGIN, time, NULL);
	for (size_t level = 0; level < LEVELS; level++)
		write_node(cpu, SPOOL_ENTER, time, cpu->nodes[level]);
}

void cpus_reveal(struct model *model, uint64_t time)
{
	array_for_each (cpu, &model->cpus.cpus) {
		if (cpu->is_watched)
			reveal(model, cpu, time);
	}
}

static uint32_t outermost_node(struct catalog *catalog, const char *name)
{
	return catalog_node(catalog, ROOT_NODE,
			    catalog_region(catalog, ROLE_ARTIFICIAL, NAMING_PLAIN, name),
			    (struct site){ 0 });
}

static void begin_cpu(struct model *model, const struct observation *seen)
{
	struct cpus_model *cpus = &model->cpus;
	if (!cpus->is_on) {
		cpus->is_on = true;
		cpus->idle_node = outermost_node(&model->catalog, "<idle>");
		cpus->ended_node = outermost_node(&model->catalog, "<ended task>");
		/* Outside the cgroup, a process could take another name unseen. */
		if (!seen->is_filtered)
			residents_list_processes(model, seen->time);
	}
	array_cover(&cpus->cpus, seen->cpu);
	struct cpu_timeline *cpu = &cpus->cpus.items[seen->cpu];
	*cpu = (struct cpu_timeline){ .is_watched = true, .start = seen->time };
	cpu->is_known = seen->tid == UNSEEN_TASK;
	if (!model->muted)
		reveal(model, cpu, seen->time);
}

static struct cpu_timeline *find_cpu(const struct model *model, int number)
{
	const struct cpus_model *cpus = &model->cpus;
	bool exists = (size_t)number < cpus->cpus.count && cpus->cpus.items[number].is_watched;
	return exists ? &cpus->cpus.items[number] : NULL;
}

static void take_sample(struct model *model, struct cpu_timeline *cpu,
			const struct observation *sample)
{
	if (sample->pid <= 0 || sample->tid <= 0 || !cpu->stream)
		return;
	const struct resident *resident =
		occupy(model, cpu, sample->pid, sample->tid, sample->time);
	uint32_t node = cpu->nodes[cpu->nodes[LEVEL_SYSCALL] ? LEVEL_SYSCALL : LEVEL_THREAD];
	struct process *process = resident_process(model, resident, sample->time);
	write_node(cpu, SPOOL_SAMPLE, sample->time,
		   samples_add_stack(model, process, node, sample));
}

static void take_reading(struct model *model, struct cpu_timeline *cpu,
			 const struct observation *seen)
{
	if (!cpu->stream)
		return;
	if (!cpu->metric_stream)
		cpu->metric_stream = open_location(model, LOCATION_METRICS, "metrics", cpu);
	const struct group_layout *group = &model->counters.layout->items[seen->counter_group];
	metric_write(cpu->metric_stream, model->counters.first_metric + seen->counter_group,
		     seen->time, (const union metric_value *)seen->data,
		     group->counter_count + GROUP_TIMES);
}

void cpus_observe(struct model *model, const struct observation *seen)
{
	struct cpu_timeline *cpu = find_cpu(model, seen->cpu);
	if (seen->kind == OBSERVED_CPU_START) {
		begin_cpu(model, seen);
	} else if (cpu && seen->kind == OBSERVED_CPU_SWITCH) {
		if (!cpu->is_known)
			occupy(model, cpu, seen->parent.pid, seen->parent.tid, seen->time);
		show(model, cpu, seen->pid, seen->tid, seen->time);
	} else if (cpu && seen->kind == OBSERVED_SAMPLE) {
		take_sample(model, cpu, seen);
	} else if (cpu && seen->kind == OBSERVED_COUNTERS) {
		take_reading(model, cpu, seen);
	} else if (seen->pid > 0 && seen->tid > 0) {
		bool is_renamed = seen->kind == OBSERVED_EXEC || seen->kind == OBSERVED_NAME;
		if (cpu && is_renamed)
			occupy(model, cpu, seen->pid, seen->tid, seen->time);
		residents_observe(model, seen);
		if (cpu && is_renamed)
			show(model, cpu, seen->pid, seen->tid, seen->time);
	}
}

static struct resident *find_caller(struct model *model, struct cpu_timeline *cpu, int pid, int tid,
				    uint64_t time)
{
	bool belongs_here = cpu && pid > 0 && tid > 0 && !thread_find(model, tid);
	return belongs_here ? occupy(model, cpu, pid, tid, time) : NULL;
}

void cpus_enter_syscall(struct model *model, int number, int pid, int tid, uint64_t time,
			uint32_t region)
{
	struct cpu_timeline *cpu = find_cpu(model, number);
	struct resident *resident = find_caller(model, cpu, pid, tid, time);
	if (!resident)
		return;
	/* The return from the call before may have been lost. */
	write_node(cpu, SPOOL_LEAVE, time, cpu->nodes[LEVEL_SYSCALL]);
	cpu->nodes[LEVEL_SYSCALL] = 0;
	resident->syscall_region = region;
	show(model, cpu, pid, tid, time);
}

void cpus_leave_syscall(struct model *model, int number, int pid, int tid, uint64_t time, int error)
{
	struct cpu_timeline *cpu = find_cpu(model, number);
	struct resident *resident = find_caller(model, cpu, pid, tid, time);
	if (!resident || !resident->syscall_region)
		return;
	if (cpu->stream)
		spool_event(cpu->stream, error ? SPOOL_LEAVE_FAILED : SPOOL_LEAVE, time,
			    FIELDS(cpu->nodes[LEVEL_SYSCALL], (uint64_t)error));
	cpu->nodes[LEVEL_SYSCALL] = resident->syscall_region = 0;
}

void cpus_checkpoint(struct model *model, uint64_t time)
{
	residents_forget_ended(model, time);
}

void cpus_finish(struct model *model, uint64_t time)
{
	array_for_each (cpu, &model->cpus.cpus) {
		if (!cpu->stream)
			continue;
		move_to(cpu, time, (uint32_t[LEVELS]){ 0 });
		spool_event(cpu->stream, SPOOL_THREAD_END, time, NULL);
		spool_stream_close(cpu->stream);
		if (cpu->metric_stream)
			spool_stream_close(cpu->metric_stream);
	}
	array_free(&model->cpus.cpus);
	residents_forget_ended(model, UINT64_MAX);
	hash_map_free(&model->cpus.residents);
}
