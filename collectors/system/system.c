/* -a, -A and --cgroup: one perf event for each CPU, whose records become observations. */
#include <sched.h>
#include <sys/ioctl.h>

#include "base/epoll.h"
#include "base/lock.h"
#include "base/log.h"
#include "collectors/events/open.h"
#include "collectors/perf/losses.h"
#include "collectors/perf/native_clock.h"
#include "collectors/perf/synthesize.h"
#include "collectors/system/cpu_counters.h"

/** Holds the switches of some 20 ms on the busiest of CPUs. */
#define SWITCH_BUFFER_BYTES MIB

struct watched_cpu {
	int number, fd;
	bool began_vacant; /**< No task of the cgroup was on it. */
	struct perf_buffer buffer;
};

struct system {
	pthread_mutex_t lock; /**< Guards all below, once the run has started. */
	struct perf_plan plan;
	struct counter_plan counter_plan;
	const struct collector_context *context;
	int cgroup_fd; /**< -1 for all tasks. */
	ARRAY(struct watched_cpu) cpus;
	struct perf_event_attr attr;
	struct perf_reader reader;
	struct observations queue;
	struct cpu_counters counters;
	struct losses losses;
	bool is_running;
};

static char *explain(int error)
{
	long long paranoid = perf_paranoid_level();
	if (error == EMFILE)
		return xstrdup("the writer is out of descriptors; raise ulimit -Hn");
	if (error != EACCES || paranoid <= 0)
		return perf_explain(error, true);
	return xasprintf("it takes root or CAP_PERFMON, as kernel.perf_event_paranoid is %lld; use "
			 "sudo lo2s-run -u, or have an administrator run: sysctl "
			 "kernel.perf_event_paranoid=0",
			 paranoid);
}

/** @return NULL if this user can record CPUs, or the cause and the remedy. The caller frees it. */
static char *try_cpu(void)
{
	int error = perf_probe(perf_dummy_event(), -1, sched_getcpu());
	return error ? explain(error) : NULL;
}

static void close_cpus(struct system *system)
{
	array_for_each (cpu, &system->cpus) {
		perf_buffer_unmap(&cpu->buffer);
		close(cpu->fd);
	}
	array_free(&system->cpus);
}

static struct perf_event_attr cpu_event(const struct perf_plan *plan, size_t pages)
{
	struct perf_event_attr attr = perf_sampler_for(plan, pages);
	attr.disabled = attr.context_switch = 1;
	attr.mmap = attr.mmap2 = plan->sampling;
	attr.exclude_idle = plan->sampling && attr.type == PERF_TYPE_SOFTWARE;
	return attr;
}

/** @return 0 or an errno, which is ENOBUFS for lack of locked memory. */
static int open_cpus(struct system *system, const id_list *numbers, size_t pages)
{
	system->attr = cpu_event(&system->plan, pages);
	struct perf_event_attr without_samples = perf_without_samples(system->attr);
	array_for_each (number, numbers) {
		int fd = perf_open_on_cpu(&system->attr, system->cgroup_fd, *number);
		if (fd == -ENOENT || fd == -EINVAL)
			fd = perf_open_on_cpu(&without_samples, system->cgroup_fd, *number);
		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return -fd;
		array_append(&system->cpus, (struct watched_cpu){ .number = *number, .fd = fd });
		struct perf_buffer *buffer = &system->cpus.items[system->cpus.count - 1].buffer;
		if (!perf_buffer_map(buffer, fd, pages, true))
			return ENOBUFS;
		buffer->event_set = CPU_WIDE_EVENT_SET;
	}
	return system->cpus.count ? 0 : ENODEV;
}

static bool open_largest_buffers(struct system *system)
{
	struct perf_plan *plan = &system->plan;
	if (!run_options.mmap_pages)
		plan->most_pages =
			max_u64(plan->most_pages, SWITCH_BUFFER_BYTES / (size_t)getpagesize());
	AUTO_ARRAY id_list online = list_online_cpus();
	size_t pages = perf_budget(plan, online.count, perf_allowance(online.count)).cpu_pages;
	int error = open_cpus(system, &online, pages);
	while (error == ENOBUFS && pages > plan->smallest_pages) {
		close_cpus(system);
		pages /= 2;
		error = open_cpus(system, &online, pages);
	}
	if (error == ENOBUFS) {
		log_error("cannot lock a buffer for each CPU; raise ulimit -l");
	} else if (error && system->cgroup_fd >= 0 && error != EMFILE) {
		log_error("perf cannot follow the cgroup '%s': %s; that takes a kernel with "
			  "CONFIG_CGROUP_PERF, and a group of perf_event's hierarchy",
			  run_options.cgroup, strerror(error));
	} else if (error) {
		AUTO_FREE char *cause = explain(error);
		log_error("cannot record all CPUs: %s", cause);
	}
	return !error;
}

static void note_offline_cpus(struct system *system)
{
	AUTO_FREE char *text = read_text("/sys/devices/system/cpu/present");
	AUTO_FREE char *names = NULL;
	AUTO_ARRAY id_list present = list_cpus(text ? text : "");
	size_t next = 0;
	array_for_each (number, &present) {
		while (next < system->cpus.count && system->cpus.items[next].number < *number)
			next++;
		if (next < system->cpus.count && system->cpus.items[next].number == *number)
			continue;
		AUTO_FREE char *name = xasprintf("%d", *number);
		append_text(&names, ",", name);
	}
	if (names)
		array_append(system->plan.notes,
			     xasprintf("offline CPUs were not recorded: %s", names));
}

static void note_limits(struct system *system)
{
	struct perf_plan *plan = &system->plan;
	note_offline_cpus(system);
	if (namespace_id("pid") && namespace_id("pid") != INITIAL_PID_NAMESPACE)
		array_append(plan->notes,
			     xstrdup("tasks outside this PID namespace show as <idle>; record on "
				     "the host, in Docker with --pid=host"));
	if (system->attr.sample_stack_user < plan->events[EVENT_SAMPLER].sample_stack_user)
		array_append(plan->notes,
			     xasprintf("stack copies were shortened to %zu KiB to fit the locked "
				       "memory; for deeper call stacks, raise ulimit -l",
				       system->attr.sample_stack_user / KIB));
}

/** Tries all that can be refused, and starts nothing. */
static bool prepare(void *state, const struct collector_context *context, struct run_plan *run)
{
	(void)context;
	struct system *system = state;
	*system = (struct system){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.plan = { .options = &run_options,
			  .settings = perf_settings,
			  .notes = &run->notes },
		.cgroup_fd = -1,
	};
	AUTO_FREE char *reason = try_cpu();
	if (reason)
		return log_fail("cannot record all CPUs: %s", reason);
	if (run_options.cgroup) {
		system->cgroup_fd = cgroup_open(run_options.cgroup);
		if (system->cgroup_fd < 0)
			return false;
	}
	if (!perf_plan_complete(&system->plan))
		return false;
	if (!open_largest_buffers(system))
		return false;
	note_limits(system);
	perf_plan_publish(&system->plan, run);
	struct counter_plan *counters = &system->counter_plan;
	if (!counter_plan_init(counters, &system->plan.events[EVENT_SAMPLER], &run->notes))
		return false;
	run->counters = &counters->layout;
	/* A process from before the run must be looked at before it ends. */
	run->drain_interval = min_u64(run->drain_interval, run_options.readout_interval_ns);
	array_for_each (group, &counters->groups)
		if (!group->period)
			run->drain_interval = min_u64(run->drain_interval, group->poll_interval);
	return true;
}

static void close_system(void *state)
{
	struct system *system = state;
	cpu_counters_deinit(&system->counters);
	close_cpus(system);
	cleanup_close(&system->cgroup_fd);
	observations_free(&system->queue);
	counter_plan_deinit(&system->counter_plan);
}

/** A cgroup's clock runs on a CPU only while one of its tasks does. */
static bool cgroup_is_on(int cgroup_fd, int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK };
	AUTO_CLOSE int fd = perf_open_on_cpu(&attr, cgroup_fd, cpu);
	uint64_t time = 0;
	return read(fd, &time, sizeof(time)) == sizeof(time) && time;
}

static bool open_system(void *state, const struct collector_context *context)
{
	struct system *system = state;
	system->context = context;
	bool is_filtered = system->cgroup_fd >= 0;
	system->reader = (struct perf_reader){ .attr = &system->attr,
					       .queue = &system->queue,
					       .queue_limit = PERF_QUEUE_LIMIT,
					       .first_sample_time = context->window_start,
					       .is_filtered = is_filtered };
	if (!system->attr.use_clockid)
		clock_map_init(&system->reader.times, context->clock, native_clock_read);
	system->counters = (struct cpu_counters){ .plan = &system->counter_plan,
						  .context = context,
						  .queue = &system->queue };
	array_for_each (cpu, &system->cpus) {
		int error = cpu_counters_add(&system->counters, cpu->number, system->cgroup_fd);
		if (!error)
			continue;
		AUTO_FREE char *cause =
			error == ENOBUFS ? xstrdup("raise ulimit -l") : explain(error);
		return log_fail("cannot count on CPU %d: %s", cpu->number, cause);
	}
	array_for_each (cpu, &system->cpus) {
		struct observation start = { .time = trace_time(context->clock),
					     .kind = OBSERVED_CPU_START,
					     .cpu = cpu->number,
					     .event_set = CPU_WIDE_EVENT_SET,
					     .is_filtered = is_filtered };
		epoll_watch(context->epoll_fd, cpu->fd, EPOLLIN | EPOLLET);
		ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0);
		cpu->began_vacant = is_filtered && !cgroup_is_on(system->cgroup_fd, cpu->number);
		start.tid = cpu->began_vacant ? UNSEEN_TASK : 0;
		observations_add(&system->queue, &start, 0);
	}
	cpu_counters_update(&system->counters, false);
	system->is_running = true;
	return true;
}

static void read_buffers(struct system *system)
{
	array_for_each (cpu, &system->cpus)
		perf_buffer_read(&cpu->buffer, &system->reader);
}

static int handle_input(void *state, bool is_readable)
{
	struct system *system = state;
	/* Only this thread can read perf's own clock, so it does that in every turn. */
	if (!is_readable && system->attr.use_clockid)
		return -1;
	LOCK_FOR_SCOPE(system);
	if (system->reader.times.clock)
		clock_map_update(&system->reader.times);
	epoll_clear(system->context->epoll_fd);
	read_buffers(system);
	if (system->queue.bytes > BATCH_BYTES)
		shm_wake_drain(system->context->shm);
	return -1;
}

/** @param lost What the events themselves have counted, which no record may have told. */
static void report_losses(struct system *system, uint64_t lost)
{
	losses_report_reader(&system->losses, &system->reader, lost,
			     trace_time(system->context->clock));
}

static void collect(void *state, struct observations *to)
{
	struct system *system = state;
	LOCK_FOR_SCOPE(system);
	if (system->is_running) {
		read_buffers(system);
		cpu_counters_update(&system->counters, false);
		report_losses(system, 0);
	}
	observations_move(&system->queue, to);
}

static void stop(void *state)
{
	struct system *system = state;
	LOCK_FOR_SCOPE(system);
	cpu_counters_update(&system->counters, true);
	uint64_t lost = 0,
		 end = min_u64(trace_time(system->context->clock), system->context->window_end);
	AUTO_ARRAY id_list silent = { 0 };
	array_for_each (cpu, &system->cpus) {
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
		lost += perf_lost_count(cpu->fd);
		if (!cpu->buffer.header->data_head && !cpu->began_vacant)
			array_append(&silent, cpu->number);
	}
	read_buffers(system);
	report_losses(system, lost);
	synthesize_running_tasks(&system->queue, end, &silent);
	cpu_counters_deinit(&system->counters);
	close_cpus(system);
	system->is_running = false;
}

static void check(check_printer *print)
{
	AUTO_FREE char *remedy = try_cpu();
	print("all CPUs: -a, -A, --cgroup", remedy);
}

static bool is_wanted(void)
{
	return run_options.all_cpus;
}

const struct collector system_collector = {
	.name = "all CPUs",
	.state_size = sizeof(struct system),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.check = check,
	.prepare = prepare,
	.open = open_system,
	.has_inputs = true,
	.handle_input = handle_input,
	.collect = collect,
	.stop = stop,
	.close = close_system,
};
