#include "collectors/system/system.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/cgroup.h"
#include "base/log.h"
#include "collectors/perf/budget.h"
#include "collectors/perf/losses.h"
#include "collectors/perf/native_clock.h"
#include "collectors/system/cpu_counters.h"
#include "collectors/system/occupants.h"

/** Holds the switches of some 20 ms on the busiest of CPUs. */
#define SWITCH_BUFFER_BYTES MIB

struct watched_cpu {
	int number, fd;
	bool began_vacant; /**< No task of the cgroup was on it. */
	struct perf_buffer buffer;
};

struct system {
	pthread_mutex_t lock; /**< Guards all below, once the run has started. */
	const struct options *options;
	struct perf_plan plan;
	struct system_setup setup;
	int cgroup_fd, epoll_fd; /**< The first is -1 for all tasks. */
	ARRAY(struct watched_cpu) cpus;
	struct perf_event_attr attr;
	struct perf_reader reader;
	struct observations queue;
	struct cpu_counters *counters;
	struct losses losses;
	bool is_running;
};

static int open_on_cpu(const struct perf_event_attr *attr, int cgroup_fd, int cpu)
{
	struct perf_event_attr copy = *attr;
	return (int)sys(perf_event_open, &copy, cgroup_fd, cpu, -1,
			PERF_FLAG_FD_CLOEXEC | (cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP));
}

static char *explain(int error)
{
	long long paranoid = read_number("/proc/sys/kernel/perf_event_paranoid", 0);
	if (error == EMFILE)
		return xstrdup("the writer is out of descriptors; raise ulimit -Hn");
	if (error != EACCES || paranoid <= 0)
		return perf_explain(error, true);
	return xasprintf("it takes root or CAP_PERFMON, as kernel.perf_event_paranoid is %lld; use "
			 "sudo lo2s-run -u, or have an administrator run: sysctl "
			 "kernel.perf_event_paranoid=0",
			 paranoid);
}

char *system_obstacle(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER0,
					PERF_COUNT_SW_DUMMY, .disabled = 1, .exclude_kernel = 1 };
	AUTO_CLOSE int fd = open_on_cpu(&attr, -1, sched_getcpu());
	return fd < 0 ? explain(-fd) : NULL;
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
	/* For the cores of a kind that lacks the sampled event. */
	struct perf_event_attr silent = system->attr;
	silent.type = PERF_TYPE_SOFTWARE;
	silent.config = PERF_COUNT_SW_DUMMY;
	silent.precise_ip = 0;
	array_for_each (number, numbers) {
		int fd = open_on_cpu(&system->attr, system->cgroup_fd, *number);
		if (fd == -ENOENT || fd == -EINVAL)
			fd = open_on_cpu(&silent, system->cgroup_fd, *number);
		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return -fd;
		array_append(&system->cpus, (struct watched_cpu){ .number = *number, .fd = fd });
		struct perf_buffer *buffer = &system->cpus.items[system->cpus.count - 1].buffer;
		if (!perf_buffer_map(buffer, fd, pages, true))
			return ENOBUFS;
		buffer->source = CPU_WIDE_EVENT_SET;
		epoll_ctl(system->epoll_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ EPOLLIN | EPOLLET, { .fd = fd } });
	}
	return system->cpus.count ? 0 : ENODEV;
}

static bool open_largest_buffers(struct system *system)
{
	struct perf_plan *plan = &system->plan;
	if (!system->options->mmap_pages)
		plan->most_pages =
			max_u64(plan->most_pages, SWITCH_BUFFER_BYTES / (size_t)getpagesize());
	id_list online = { 0 };
	list_online_cpus(&online);
	size_t pages = perf_budget(plan, online.count, perf_allowance(online.count)).cpu_pages;
	int error;
	while ((error = open_cpus(system, &online, pages)) == ENOBUFS &&
	       pages > plan->smallest_pages) {
		close_cpus(system);
		pages /= 2;
	}
	array_free(&online);
	if (error == ENOBUFS) {
		log_error("cannot lock a buffer for each CPU; raise ulimit -l");
	} else if (error && system->cgroup_fd >= 0 && error != EMFILE) {
		log_error("perf cannot follow the cgroup '%s': %s; that takes a kernel with "
			  "CONFIG_CGROUP_PERF, and a group of perf_event's hierarchy",
			  system->options->collectors.cgroup, strerror(error));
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
	id_list present = { 0 };
	list_cpus(text ? text : "", &present);
	size_t next = 0;
	array_for_each (number, &present) {
		while (next < system->cpus.count && system->cpus.items[next].number < *number)
			next++;
		if (next < system->cpus.count && system->cpus.items[next].number == *number)
			continue;
		AUTO_FREE char *before = names;
		names = xasprintf("%s%s%d", before ? before : "", before ? "," : "", *number);
	}
	array_free(&present);
	if (names)
		array_append(&system->plan.notes,
			     xasprintf("offline CPUs were not recorded: %s", names));
}

static void note_limits(struct system *system)
{
	struct perf_plan *plan = &system->plan;
	note_offline_cpus(system);
	if (namespace_id("pid") && namespace_id("pid") != INITIAL_PID_NAMESPACE)
		array_append(&plan->notes,
			     xstrdup("tasks outside this PID namespace show as <idle>; record on "
				     "the host, in Docker with --pid=host"));
	if (system->attr.sample_stack_user < plan->events[EVENT_SAMPLER].sample_stack_user)
		array_append(&plan->notes,
			     xasprintf("stack copies were shortened to %zu KiB to fit the locked "
				       "memory; for deeper call stacks, raise ulimit -l",
				       system->attr.sample_stack_user / KIB));
}

struct system *system_create(const struct options *options)
{
	AUTO_FREE char *obstacle = system_obstacle();
	if (obstacle) {
		log_error("cannot record all CPUs: %s", obstacle);
		return NULL;
	}
	const char *cgroup = options->collectors.cgroup;
	struct system *system = xcalloc(1, sizeof(*system));
	*system = (struct system){ PTHREAD_MUTEX_INITIALIZER, options,
				   .cgroup_fd = cgroup ? cgroup_open(cgroup) : -1,
				   .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	if ((cgroup && system->cgroup_fd < 0) || !perf_plan_init(&system->plan, options) ||
	    !open_largest_buffers(system)) {
		system_destroy(system);
		return NULL;
	}
	note_limits(system);
	return system;
}

void system_destroy(struct system *system)
{
	if (!system)
		return;
	cpu_counters_destroy(system->counters);
	close_cpus(system);
	cleanup_close(&system->cgroup_fd);
	cleanup_close(&system->epoll_fd);
	observations_free(&system->queue);
	perf_plan_deinit(&system->plan);
	free(system);
}

const struct perf_plan *system_plan(const struct system *system)
{
	return &system->plan;
}

/** A cgroup's clock runs on a CPU only while one of its tasks does. */
static bool cgroup_is_on(int cgroup_fd, int cpu)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER0,
					.config = PERF_COUNT_SW_CPU_CLOCK };
	AUTO_CLOSE int fd = open_on_cpu(&attr, cgroup_fd, cpu);
	uint64_t time = 0;
	return read(fd, &time, sizeof(time)) == sizeof(time) && time;
}

bool system_start(struct system *system, const struct system_setup *setup)
{
	if (!system)
		return true;
	system->setup = *setup;
	bool is_filtered = system->cgroup_fd >= 0;
	system->reader = (struct perf_reader){ &system->attr, &system->queue, PERF_QUEUE_LIMIT,
					       setup->window_start, .is_filtered = is_filtered };
	if (!system->attr.use_clockid)
		clock_map_init(&system->reader.times, setup->clock, native_clock_read);
	system->counters = cpu_counters_create(setup, &system->queue);
	array_for_each (cpu, &system->cpus) {
		int error = cpu_counters_add(system->counters, cpu->number, system->cgroup_fd);
		if (!error)
			continue;
		AUTO_FREE char *cause =
			error == ENOBUFS ? xstrdup("raise ulimit -l") : explain(error);
		log_error("cannot count on CPU %d: %s", cpu->number, cause);
		return false;
	}
	array_for_each (cpu, &system->cpus) {
		struct observation start = { trace_time(setup->clock), .kind = OBSERVED_CPU_START,
					     .cpu = cpu->number, .event_set = CPU_WIDE_EVENT_SET,
					     .is_filtered = is_filtered };
		ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0);
		cpu->began_vacant = is_filtered && !cgroup_is_on(system->cgroup_fd, cpu->number);
		start.tid = cpu->began_vacant ? UNSEEN_TASK : 0;
		observations_add(&system->queue, &start, 0);
	}
	cpu_counters_serve(system->counters, false);
	system->is_running = true;
	return true;
}

uint64_t system_interval(const struct system *system)
{
	if (!system)
		return UINT64_MAX;
	/* A process from before the run must be looked at before it ends. */
	uint64_t interval = system->options->readout_interval_ns;
	array_for_each (group, &system->setup.counters->groups)
		interval = group->period ? interval : min_u64(interval, group->poll_interval);
	return interval;
}

int system_fd(const struct system *system)
{
	return system ? system->epoll_fd : -1;
}

static void read_buffers(struct system *system)
{
	array_for_each (cpu, &system->cpus)
		perf_buffer_read(&cpu->buffer, &system->reader);
}

void system_serve(struct system *system, bool is_due)
{
	if (!system || (!is_due && system->attr.use_clockid))
		return;
	pthread_mutex_lock(&system->lock);
	if (system->reader.times.clock)
		clock_map_update(&system->reader.times);
	struct epoll_event events[64];
	while (epoll_wait(system->epoll_fd, events, COUNT_OF(events), 0) == COUNT_OF(events))
		continue;
	read_buffers(system);
	if (system->queue.bytes > BATCH_BYTES)
		shm_wake_drain(system->setup.shm);
	pthread_mutex_unlock(&system->lock);
}

/** @param lost What the events themselves have counted, which no record may have told. */
static void report_losses(struct system *system, uint64_t lost)
{
	losses_report_reader(&system->losses, &system->reader, lost,
			     trace_time(system->setup.clock));
}

void system_collect(struct system *system, struct observations *to)
{
	if (!system)
		return;
	pthread_mutex_lock(&system->lock);
	if (system->is_running) {
		read_buffers(system);
		cpu_counters_serve(system->counters, false);
		report_losses(system, 0);
	}
	observations_move(&system->queue, to);
	pthread_mutex_unlock(&system->lock);
}

void system_stop(struct system *system)
{
	if (!system)
		return;
	pthread_mutex_lock(&system->lock);
	cpu_counters_serve(system->counters, true);
	uint64_t lost = 0, end = min_u64(trace_time(system->setup.clock), system->setup.window_end);
	id_list silent = { 0 };
	array_for_each (cpu, &system->cpus) {
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
		lost += perf_lost_count(cpu->fd);
		if (!cpu->buffer.header->data_head && !cpu->began_vacant)
			array_append(&silent, cpu->number);
	}
	read_buffers(system);
	report_losses(system, lost);
	describe_occupants(&system->queue, end, &silent);
	array_free(&silent);
	cpu_counters_destroy(system->counters);
	system->counters = NULL;
	close_cpus(system);
	system->is_running = false;
	pthread_mutex_unlock(&system->lock);
}
