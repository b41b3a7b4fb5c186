/* Why threads that were ready did not run: they were too many, or other work had the CPUs. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/series.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/openmp/openmp.h"

/* A launcher or a script touches CPUs that the program may not use. */
#define LEAST_USE_OF_CPU 0.02
/* Every node has some other work. */
#define LEAST_OTHER_WORK 0.1

struct host {
	uint32_t runnable, running;
	uint32_t wanted;      /**< The sum over its processes. */
	uint32_t most_usable; /**< By any of them. */
	uint64_t since;
	/** The time while threads wait: by `runnable`, and by `wanted` and `running`. */
	struct hash_map waiting;
	struct hash_map cpus; /**< From a CPU to the threads' time on it, plus one. */
	/** The latest totals of time off the CPU, which all its threads have at the same moment. */
	struct {
		uint64_t at, span, blocked, preempted;
		uint32_t runnable, wanted;
	} folded;
};

struct process_demand {
	uint32_t host, runnable;
	uint32_t seen_on; /**< So many CPUs. */
	uint32_t wanted;  /**< The CPUs that it could use now. */
};

struct thread_demand {
	enum thread_state state;
	uint64_t cpu; /**< Plus one; 0 before the first. */
	uint64_t runnable_then;
};

struct state {
	struct run *run;
	ARRAY(struct host) hosts;
	struct process_demand *processes;
	struct thread_demand *threads; /**< By location. */
	struct hash_map process_cpus;
	context_amounts sampled;
	/** The parallel region that was entered with the most runnable threads. */
	uint32_t widest_parallel, widest_runnable;
};

static const struct finding_kind oversubscription_kind = {
	.name = "oversubscription",
	.title = "More threads than CPUs",
	.advice = "Give the job a CPU for each thread, as with srun -c, and check its binding. "
		  "Starting fewer threads instead saves only their switching and spinning.",
};

static const struct finding_kind busy_node_kind = {
	.name = "busy_node",
	.title = "Other work took the CPUs",
	.advice = "This is no fault of the code. Run again on CPUs that nothing else uses before "
		  "you compare times.",
	.is_outside_program = true,
};

static bool init(struct state *contention, struct run *run)
{
	contention->run = run;
	contention->processes = RUN_ARRAY(run, processes, struct process_demand);
	contention->threads = RUN_ARRAY(run, locations, struct thread_demand);
	contention->widest_parallel = NONE;
	struct string_set names = { 0 };
	for (size_t i = 0; i < run->trace->processes.count; i++) {
		const char *name = run->trace->processes.items[i].host;
		contention->processes[i].host = string_set_add(&names, name, strlen(name));
		array_cover(&contention->hosts, contention->processes[i].host);
	}
	string_set_free(&names);
	return true;
}

static struct host *host_of(const struct state *contention, uint32_t location)
{
	uint32_t process = contention->run->trace->locations.items[location].process;
	return &contention->hosts.items[contention->processes[process].host];
}

static bool is_runnable(enum thread_state state)
{
	return state == THREAD_RUNNING || state == THREAD_PREEMPTED;
}

/** Brings the counts in line with a thread's state. */
static void follow_thread(struct state *contention, uint32_t location)
{
	struct run *run = contention->run;
	struct thread_demand *thread = &contention->threads[location];
	enum thread_state from = thread->state, to = run->threads[location].state;
	struct host *host = host_of(contention, location);
	if (host->running < host->runnable)
		add_to_map(&host->waiting, host->runnable,
			   (uint64_t)host->wanted << 32 | host->running, run->now - host->since);
	host->since = run->now;
	thread->state = to;
	uint32_t index = run->trace->locations.items[location].process;
	struct process_demand *process = &contention->processes[index];
	if (is_runnable(from)) {
		process->runnable--;
		host->runnable--;
	}
	if (is_runnable(to)) {
		process->runnable++;
		host->runnable++;
	}
	if (from == THREAD_RUNNING)
		host->running--;
	if (to == THREAD_RUNNING)
		host->running++;

	/* Other work may keep all of its threads off a CPU that they are allowed to use. */
	uint32_t allowed = run->trace->processes.items[index].allowed_cpus;
	uint64_t usable = max_u64(max_u64(allowed, process->seen_on), 1);
	host->most_usable = (uint32_t)max_u64(host->most_usable, allowed);
	host->wanted -= process->wanted;
	process->wanted = (uint32_t)min_u64(process->runnable, usable);
	host->wanted += process->wanted;
}

static void leave_cpu(struct state *contention, uint32_t location)
{
	struct thread_demand *thread = &contention->threads[location];
	const struct thread *clocks = &contention->run->threads[location];
	/* A thread that other work keeps off its CPU has that CPU all the same. */
	uint64_t runnable = clocks->time_in[THREAD_RUNNING] + clocks->time_in[THREAD_PREEMPTED];
	if (thread->cpu)
		add_to_map(&host_of(contention, location)->cpus, thread->cpu, 0,
			   runnable - thread->runnable_then);
	thread->runnable_then = runnable;
}

static void on_change(struct state *contention, const struct event *event)
{
	const struct thread *thread = &contention->run->threads[event->location];
	if (!thread->is_listed || thread->state == contention->threads[event->location].state)
		return;
	follow_thread(contention, event->location);
	if (thread->state == THREAD_ABSENT)
		leave_cpu(contention, event->location);
}

static void on_enter(struct state *contention, const struct event *event)
{
	on_change(contention, event);
	if (kind_of(contention->run, event->id) == REGION_PARALLEL &&
	    host_of(contention, event->location)->runnable > contention->widest_runnable) {
		contention->widest_runnable = host_of(contention, event->location)->runnable;
		contention->widest_parallel = event->id;
	}
}

static void on_sample(struct state *contention, const struct event *event)
{
	const struct current_sample *sample = &contention->run->sample;
	if (!sample->waits && !sample->is_tracers &&
	    !contention->run->threads[event->location].is_cpu)
		add_to_context(&contention->sampled, event->id, sample->amount);
}

static void on_metric(struct state *contention, const struct event *event)
{
	struct run *run = contention->run;
	const struct series *series = &run->trace->series.items[event->id];
	if (!is_cpu_series(series) || !names_cpu(event->value) ||
	    run->threads[series->thread].state == THREAD_ABSENT)
		return;
	uint64_t cpu = (uint64_t)event->value + 1;
	if (cpu == contention->threads[series->thread].cpu)
		return;
	leave_cpu(contention, series->thread);
	contention->threads[series->thread].cpu = cpu;
	struct host *host = host_of(contention, series->thread);
	if (!hash_map_get(&host->cpus, cpu, 0)) {
		hash_map_put(&host->cpus, cpu, 0, 1);
		run->cpus++;
	}
	uint32_t process = run->trace->locations.items[series->thread].process;
	if (!hash_map_get(&contention->process_cpus, process, cpu)) {
		hash_map_put(&contention->process_cpus, process, cpu, 1);
		contention->processes[process].seen_on++;
		follow_thread(contention, series->thread);
	}
}

/** Totals do not say who waited together, so the waiting is taken to be spread evenly. */
static void book_folded(struct host *host)
{
	uint64_t span = max_u64(host->folded.span, 1), preempted = host->folded.preempted;
	uint64_t runnable = excess(host->folded.runnable, (host->folded.blocked + span / 2) / span);
	for (uint64_t more = 0; preempted && more <= 1; more++) {
		uint64_t waiting = preempted / span + more, all = max_u64(runnable, waiting);
		uint64_t time = more ? preempted % span : span - preempted % span;
		if (waiting)
			add_to_map(&host->waiting, all,
				   min_u64(host->folded.wanted, all) << 32 | (all - waiting), time);
	}
	host->folded.span = host->folded.blocked = host->folded.preempted = 0;
}

static void on_totals(struct state *contention, const struct event *event)
{
	struct run *run = contention->run;
	enum region_kind kind = kind_of(run, event->id);
	if (!is_off_cpu(kind))
		return;
	struct host *host = host_of(contention, event->location);
	if (host->folded.at != run->now) {
		book_folded(host);
		host->folded.at = run->now;
		host->folded.runnable = host->runnable;
		host->folded.wanted = host->wanted;
	}
	host->folded.span = max_u64(host->folded.span, event->totals->end - event->totals->start);
	if (kind == REGION_BLOCKED)
		host->folded.blocked += event->totals->values[TOTAL_TIME];
	else
		host->folded.preempted += event->totals->values[TOTAL_TIME];
}

/** What waiting for CPUs has cost on one host. */
struct shortage {
	uint64_t queueing_cost, queueing_time; /**< Behind the trace's own threads. */
	uint64_t most_threads, most_cpus;      /**< While they did. */
	uint64_t taken_cost;		       /**< While something else had their CPUs. */
	uint64_t taken_time;		       /**< The same, summed over threads. */
	bool knows_affinity;
};

static struct shortage shortage_on(const struct run *run, const struct host *host)
{
	uint64_t usable = 0;
	hash_map_for_each (cpu, &host->cpus)
		if (ratio(cpu->value, recorded_time(run), 0) >= LEAST_USE_OF_CPU)
			usable++;
	usable = max_u64(max_u64(usable, host->most_usable), 1);
	uint64_t known_cpus = max_u64(usable, host->cpus.count);
	struct shortage shortage = { .knows_affinity = host->most_usable != 0 };
	hash_map_for_each (entry, &host->waiting) {
		uint64_t runnable = entry->key[0], wanted = entry->key[1] >> 32;
		/* Merged ranks' clocks differ a little, so two threads may seem to run on one CPU.
		 */
		uint64_t running = min_u64((uint32_t)entry->key[1], known_cpus);
		uint64_t cpus = max_u64(running, min_u64(wanted, usable));
		shortage.taken_cost += scale(entry->value, ratio(cpus - running, cpus, 0));
		shortage.taken_time += entry->value * (cpus - running);
		if (runnable <= cpus)
			continue;
		shortage.queueing_cost += scale(entry->value, ratio(runnable - cpus, runnable, 0));
		shortage.queueing_time += entry->value;
		shortage.most_threads = max_u64(shortage.most_threads, runnable);
		shortage.most_cpus = max_u64(shortage.most_cpus, cpus);
	}
	return shortage;
}

/** A property that is a time for the whole run, for the part that is selected. */
static uint64_t time_in_window(const struct run *run, const char *property)
{
	return scale(trace_number(run->trace, property),
		     ratio(run->duration, run->trace->duration, 1));
}

static bool has_account_of_node(const struct run *run)
{
	return trace_property(run->trace, PROPERTY_NODE_CPU_TIME);
}

/** The CPU time of all that ran on the node beside the program and the writer. */
static uint64_t other_cpu_time(const struct run *run)
{
	const struct trace *trace = run->trace;
	uint64_t own = max_u64(trace_number(trace, PROPERTY_CPU_TIME), run->cpu_time);
	return excess(trace_number(trace, PROPERTY_NODE_CPU_TIME),
		      own + trace_number(trace, PROPERTY_WRITER_CPU_TIME));
}

static void find_oversubscription(struct state *contention, const struct shortage *worst)
{
	struct run *run = contention->run;
	if (!is_worth_finding(run, worst->queueing_cost))
		return;
	/* Independent threads lose nothing by queueing, if the node has no more CPUs to give. */
	if (!openmp_of(run)->threads && !run->has_mpi && run->trace->cpu_count &&
	    worst->most_cpus >= run->trace->cpu_count)
		return;
	/* A short run is over before the writer has read its affinity. */
	if (!worst->knows_affinity && other_cpu_time(run) > worst->queueing_time / 2)
		return;
	struct source_location source =
		contention->widest_runnable > worst->most_cpus
			? user_source(run, contention->widest_parallel)
			: largest_user_line(run, &contention->sampled).source;
	add_finding(run, &oversubscription_kind, worst->queueing_cost, source,
		    "Up to %s threads were ready to run on %s CPU%s; for %s, some had to queue.",
		    say_count(worst->most_threads).text, say_count(worst->most_cpus).text,
		    plural(worst->most_cpus), say_time(worst->queueing_time).text);
}

static void find_busy_node(struct run *run, const struct shortage *all)
{
	/* The threads that a selection leaves out would pass for other work. */
	if (run->selection.tid || run->selection.rank != NO_RANK)
		return;
	uint64_t writer = time_in_window(run, PROPERTY_WRITER_CPU_TIME);
	run->tracer.preempted = min_u64(writer, all->taken_time);
	uint64_t by_others = all->taken_time - run->tracer.preempted;
	/* The kernel also queues threads on one CPU for a while, though another is idle. */
	if (has_account_of_node(run))
		by_others = min_u64(by_others, other_cpu_time(run));
	double share = ratio(by_others, all->taken_time, 0);
	uint64_t cost = scale(all->taken_cost, share) + run->stolen_time;
	if (ratio(cost, recorded_time(run), 0) < LEAST_OTHER_WORK || !is_worth_finding(run, cost))
		return;
	/* A team waits as long as any one member does. */
	if (!is_worth_finding(run, all->queueing_cost))
		cost = max_u64(cost, scale(openmp_of(run)->team_delay, share));
	run->other_work = min_u64(cost, recorded_time(run));
	add_finding(run, &busy_node_kind, cost, UNKNOWN_SOURCE,
		    "For %s in all, threads were ready to run while something outside the trace "
		    "had their CPUs.",
		    say_time(by_others + run->stolen_time).text);
}

static void finish(struct state *contention)
{
	struct run *run = contention->run;
	struct shortage worst = { 0 }, all = { 0 };
	array_for_each (host, &contention->hosts) {
		if (!host->cpus.count)
			continue;
		book_folded(host);
		struct shortage shortage = shortage_on(run, host);
		if (shortage.queueing_cost > worst.queueing_cost)
			worst = shortage;
		all.taken_cost = max_u64(all.taken_cost, shortage.taken_cost);
		all.taken_time += shortage.taken_time;
	}
	/* Only the node's own account tells other work from CPUs that are slow to wake. */
	if (has_account_of_node(run) && !is_worth_finding(run, worst.queueing_cost)) {
		all.taken_cost += openmp_of(run)->wake_delay;
		all.taken_time += openmp_of(run)->wake_delay;
	}
	all.queueing_cost = worst.queueing_cost;
	find_oversubscription(contention, &worst);
	find_busy_node(run, &all);
}

const struct analysis contention_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_change,
		[EVENT_END] = on_change,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_change,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_METRIC] = on_metric,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
};
