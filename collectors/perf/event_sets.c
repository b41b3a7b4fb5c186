#include "collectors/perf/event_sets.h"

#include <poll.h>
#include <sys/ioctl.h>

#include "base/epoll.h"
#include "base/log.h"
#include "collectors/events/open.h"

#define FORK_EVENT_PAGES 1
/** For the spool, binaries and /proc. The listener takes up to an eighth of the limit besides. */
#define OTHER_DESCRIPTORS 48

void event_sets_init(struct event_sets *sets, const struct perf_plan *plan,
		     struct task_table *tasks, struct observations *queue, int epoll_fd)
{
	*sets = (struct event_sets){
		.plan = plan,
		.tasks = tasks,
		.epoll_fd = epoll_fd,
		.reader = { .attr = &plan->events[EVENT_SAMPLER],
			    .queue = queue,
			    .queue_limit = PERF_QUEUE_LIMIT },
		.shortest_stack = plan->events[EVENT_SAMPLER].sample_stack_user,
	};
	if (!plan->available)
		return;
	AUTO_ARRAY id_list cpus = list_online_cpus();
	array_for_each (cpu, &cpus)
		array_append(&sets->cpus, (struct cpu_output){ .cpu = *cpu, .fd = -1 });
	sets->budget = perf_budget(plan, cpus.count, perf_allowance(cpus.count));
	size_t limit = resource_limit(RLIMIT_NOFILE).rlim_cur;
	sets->descriptors_left = limit - min_u64(limit / 8 + OTHER_DESCRIPTORS, limit * 3 / 4);
	sets->descriptors_kept = sets->descriptors_left / 2;
}

static bool changes_tasks(const struct observation *seen)
{
	return seen->kind == OBSERVED_FORK || seen->kind == OBSERVED_EXEC ||
	       seen->kind == OBSERVED_EXIT;
}

/** Shows the task table the queue from @p first on, and drops the samples that it does not want. */
static void review(struct event_sets *sets, size_t first)
{
	struct observations *queue = sets->reader.queue;
	struct observation **items = queue->list.items;
	if (queue->list.count == first)
		return;
	/* A task moves between the CPUs' buffers. */
	qsort(items + first, queue->list.count - first, sizeof(struct observation *),
	      observation_compare);
	size_t kept = first;
	for (size_t i = first; i < queue->list.count; i++) {
		if (changes_tasks(items[i]))
			task_table_observe(sets->tasks, items[i]);
		if (items[i]->kind == OBSERVED_BLOCK || items[i]->kind == OBSERVED_SWITCH_IN)
			task_table_switch(sets->tasks, task_table_find(sets->tasks, items[i]->tid),
					  items[i]->time, items[i]->kind == OBSERVED_BLOCK);
		if (items[i]->kind != OBSERVED_SAMPLE ||
		    task_table_wants_sample(sets->tasks, items[i]))
			items[kept++] = items[i];
		else
			free(items[i]);
	}
	queue->list.count = kept;
}

static void read_own(struct event_sets *sets, struct own_set *own)
{
	const struct observations *queue = sets->reader.queue;
	size_t first = queue->list.count;
	perf_buffer_read(&own->buffers[EVENT_SAMPLER], &sets->reader);
	/* Exec gives a thread the id of its process. */
	for (size_t i = first; i < queue->list.count; i++) {
		if (queue->list.items[i]->kind == OBSERVED_EXEC)
			own->tid = queue->list.items[i]->tid;
	}
}

static void close_sampler(struct event_sets *sets, int fd)
{
	sets->lost_by_counters += perf_lost_count(fd);
	close(fd);
}

/** The caller reviews what this adds to the queue. */
static void close_own(struct event_sets *sets, size_t index)
{
	struct own_set own = sets->own.items[index];
	sets->own.items[index] = sets->own.items[--sets->own.count];
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		/* The child of a fork in the program may still hold a copy of the descriptor. */
		epoll_ctl(sets->epoll_fd, EPOLL_CTL_DEL, own.fds[i], NULL);
		ioctl(own.fds[i], PERF_EVENT_IOC_DISABLE, 0);
	}
	if (own.fault_fd >= 0) {
		close_sampler(sets, own.fault_fd);
		sets->descriptors_left++;
	}
	read_own(sets, &own);
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		perf_buffer_unmap(&own.buffers[i]);
	close_sampler(sets, own.fds[EVENT_SAMPLER]);
	close(own.fds[EVENT_FORKS]);
	sets->budget.own_pages += own.charged_pages;
	sets->descriptors_left += THREAD_EVENT_COUNT;
}

static void close_events(const int *fds, size_t count)
{
	while (count)
		close(fds[--count]);
}

/** Leaves the events open if it fails. */
static bool map_own(struct event_sets *sets, int tid, const int *fds, size_t pages)
{
	struct own_set own = { .tid = tid, .fault_fd = -1 };
	memcpy(own.fds, fds, sizeof(own.fds));
	struct perf_buffer *forks = &own.buffers[EVENT_FORKS];
	if (!perf_buffer_map(forks, fds[EVENT_FORKS], FORK_EVENT_PAGES, false))
		return false;
	if (!perf_buffer_map(&own.buffers[EVENT_SAMPLER], fds[EVENT_SAMPLER], pages, true)) {
		perf_buffer_unmap(forks);
		return false;
	}
	own.buffers[EVENT_SAMPLER].event_set = ++sets->newest;
	own.charged_pages = min_u64(pages + OWN_EXTRA_PAGES, sets->budget.own_pages);
	sets->budget.own_pages -= own.charged_pages;
	sets->descriptors_left -= THREAD_EVENT_COUNT;
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		epoll_watch(sets->epoll_fd, fds[i], EPOLLIN);
	array_append(&sets->own, own);
	log_debug("thread %d has a perf buffer of %zu pages", tid, pages);
	return true;
}

int event_sets_adopt(struct event_sets *sets, int tid, const int fds[THREAD_EVENT_COUNT])
{
	int error = sets->descriptors_left < THREAD_EVENT_COUNT ? EMFILE : 0;
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		if (ioctl(fds[i], PERF_EVENT_IOC_ID, &(uint64_t){ 0 }) != 0)
			error = EBADF;
	}
	/*
	 * Other runs of the same user share the allowance, so it may be less than reckoned. These
	 * events copy whole stacks, and are of no use with a buffer that is too small for that.
	 */
	for (size_t pages = perf_budget_next_own(&sets->budget);
	     !error && pages >= sets->plan->least_pages; pages /= 2) {
		if (map_own(sets, tid, fds, pages))
			return 0;
	}
	close_events(fds, THREAD_EVENT_COUNT);
	return error ? error : ENOBUFS;
}

static void note_stack(struct event_sets *sets, const struct perf_event_attr *sampler)
{
	sets->shortest_stack = (uint32_t)min_u64(sets->shortest_stack, sampler->sample_stack_user);
}

static int open_own(struct event_sets *sets, int tid, bool at_exec, size_t pages, size_t least)
{
	if (sets->descriptors_left < THREAD_EVENT_COUNT)
		return EMFILE;
	for (; pages && pages >= least; pages /= 2) {
		struct perf_event_attr events[THREAD_EVENT_COUNT] = {
			[EVENT_SAMPLER] = perf_sampler_for(sets->plan, pages),
			[EVENT_FORKS] = sets->plan->events[EVENT_FORKS],
		};
		int fds[THREAD_EVENT_COUNT];
		for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
			events[i].disabled = events[i].enable_on_exec = at_exec;
			fds[i] = perf_open(&events[i], tid, -1);
			if (fds[i] < 0) {
				close_events(fds, i);
				return -fds[i];
			}
		}
		if (map_own(sets, tid, fds, pages)) {
			note_stack(sets, &events[EVENT_SAMPLER]);
			return 0;
		}
		close_events(fds, THREAD_EVENT_COUNT);
	}
	return ENOBUFS;
}

int event_sets_open_own(struct event_sets *sets, int tid, bool at_exec)
{
	return open_own(sets, tid, at_exec, perf_budget_next_own(&sets->budget),
			sets->budget.least_own_pages);
}

int event_sets_open_small(struct event_sets *sets, int tid, bool at_exec)
{
	size_t smallest = sets->plan->smallest_pages;
	return open_own(sets, tid, at_exec, 2 * smallest, smallest);
}

static void unmap_cpus(struct event_sets *sets)
{
	array_for_each (cpu, &sets->cpus) {
		perf_buffer_unmap(&cpu->buffer);
		cleanup_close(&cpu->fd);
		cpu->fd = -1;
	}
	sets->cpus_mapped = false;
}

/** Each buffer belongs to an event on the writer that records nothing. */
static int try_to_map_cpus(struct event_sets *sets, size_t pages)
{
	struct perf_event_attr owner = sets->plan->events[EVENT_FORKS];
	owner.task = owner.watermark = 0;
	owner.wakeup_events = 0;
	owner.disabled = 1;
	array_for_each (cpu, &sets->cpus) {
		cpu->fd = perf_open(&owner, getpid(), cpu->cpu);
		if (cpu->fd < 0)
			return -cpu->fd;
		if (!perf_buffer_map(&cpu->buffer, cpu->fd, pages, true))
			return ENOBUFS;
		epoll_watch(sets->epoll_fd, cpu->fd, EPOLLIN);
	}
	return 0;
}

static int map_cpus(struct event_sets *sets)
{
	size_t count = sets->cpus.count;
	if (sets->descriptors_left < (sets->cpus_mapped ? count : 2 * count))
		return EMFILE;
	/* A later call tries only the smallest size again, which keeps its failure cheap. */
	for (size_t *pages = &sets->budget.cpu_pages; !sets->cpus_mapped; *pages /= 2) {
		int error = try_to_map_cpus(sets, *pages);
		if (!error) {
			sets->cpus_mapped = true;
			sets->descriptors_left -= count;
			break;
		}
		unmap_cpus(sets);
		if (error != ENOBUFS || *pages <= sets->plan->smallest_pages)
			return error;
	}
	return 0;
}

static uint64_t event_id(int fd)
{
	uint64_t id = 0;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	return id;
}

static void close_per_cpu(struct event_sets *sets, id_list *fds)
{
	array_for_each (fd, fds) {
		hash_map_remove(&sets->reader.set_ids, event_id(*fd), 0);
		close_sampler(sets, *fd);
	}
	sets->descriptors_left += fds->count;
	array_free(fds);
}

int event_sets_open_inherited(struct event_sets *sets, int tid, bool at_exec)
{
	int error = map_cpus(sets);
	struct perf_event_attr attr = perf_sampler_for(sets->plan, sets->budget.cpu_pages);
	attr.disabled = attr.enable_on_exec = at_exec;
	attr.inherit = 1;
	struct perf_event_attr without_samples = perf_without_samples(attr);
	id_list fds = { 0 };
	for (size_t i = 0; !error && i < sets->cpus.count; i++) {
		const struct cpu_output *cpu = &sets->cpus.items[i];
		int fd = perf_open(&attr, tid, cpu->cpu);
		/* A core of another kind still has to tell of forks and switches. */
		if (fd == -ENOENT)
			fd = perf_open(&without_samples, tid, cpu->cpu);
		if (fd < 0) {
			error = -fd;
			break;
		}
		array_append(&fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) < 0)
			error = errno;
	}
	sets->descriptors_left -= fds.count;
	if (error) {
		close_per_cpu(sets, &fds);
		return error;
	}
	sets->newest++;
	array_for_each (fd, &fds)
		hash_map_put(&sets->reader.set_ids, event_id(*fd), 0, sets->newest);
	array_append(&sets->per_cpu, fds);
	note_stack(sets, &attr);
	size_t first = sets->reader.queue->list.count;
	for (size_t i = sets->own.count; i-- > 0;) {
		if (sets->own.items[i].tid == tid)
			close_own(sets, i);
	}
	review(sets, first);
	log_debug("thread %d and its children use the CPUs' perf buffers of %zu pages", tid,
		  sets->budget.cpu_pages);
	return 0;
}

/** @return The descriptor, or -1. */
static int open_fault_sampler(struct event_sets *sets, int tid, int cpu, int output_fd,
			      size_t pages)
{
	struct perf_event_attr sampler = perf_sampler_for(sets->plan, pages);
	struct perf_event_attr attr = perf_fault_sampler(&sampler);
	int fd = sets->descriptors_left > sets->descriptors_kept ? perf_open(&attr, tid, cpu) : -1;
	if (fd < 0)
		return -1;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, output_fd) < 0) {
		close(fd);
		return -1;
	}
	sets->descriptors_left--;
	return fd;
}

void event_sets_sample_faults(struct event_sets *sets, const struct task *task)
{
	array_for_each (own, &sets->own) {
		if (own->tid == task->tid && own->fault_fd < 0)
			own->fault_fd =
				open_fault_sampler(sets, own->tid, -1, own->fds[EVENT_SAMPLER],
						   own->buffers[EVENT_SAMPLER].pages);
	}
	if (task->event_mode != EVENT_MODE_INHERITED || !sets->cpus_mapped)
		return;
	AUTO_ARRAY id_list allowed = list_allowed_cpus(task->tid);
	id_list fds = { 0 };
	array_for_each (cpu, &sets->cpus) {
		int fd = id_list_has(&allowed, cpu->cpu)
				 ? open_fault_sampler(sets, task->tid, cpu->cpu, cpu->fd,
						      sets->budget.cpu_pages)
				 : -1;
		if (fd >= 0)
			array_append(&fds, fd);
	}
	if (fds.count)
		array_append(&sets->per_cpu, fds);
}

void event_sets_read(struct event_sets *sets)
{
	size_t first = sets->reader.queue->list.count;
	struct epoll_event events[64];
	struct {
		int tid;
		uint32_t event_set;
	} hung_up[COUNT_OF(events)];
	size_t hung_up_count = 0;
	int count = epoll_wait(sets->epoll_fd, events, COUNT_OF(events), 0);
	for (const struct epoll_event *event = events; event < events + count; event++) {
		if (!(event->events & EPOLLHUP))
			continue;
		for (size_t i = sets->own.count; i-- > 0;) {
			const struct own_set *own = &sets->own.items[i];
			if (own->fds[EVENT_SAMPLER] != event->data.fd)
				continue;
			hung_up[hung_up_count].tid = own->tid;
			hung_up[hung_up_count++].event_set = own->buffers[EVENT_SAMPLER].event_set;
			close_own(sets, i);
		}
	}
	/* All, not only those that are ready: polling a perf event uses up its readiness. */
	array_for_each (own, &sets->own)
		read_own(sets, own);
	for (size_t i = 0; sets->cpus_mapped && i < sets->cpus.count; i++)
		perf_buffer_read(&sets->cpus.items[i].buffer, &sets->reader);
	review(sets, first);
	for (size_t i = 0; i < hung_up_count; i++)
		task_table_hang_up(sets->tasks, hung_up[i].tid, hung_up[i].event_set);
}

void event_sets_slow_sampling(struct event_sets *sets, weight_bits_getter *get, void *argument)
{
	size_t first = sets->reader.queue->list.count;
	array_for_each (own, &sets->own) {
		struct perf_buffer *buffer = &own->buffers[EVENT_SAMPLER];
		unsigned bits = get(argument, own->tid);
		uint64_t period = sets->plan->period << bits;
		if (bits <= buffer->weight_bits || !period || period >> bits != sets->plan->period)
			continue;
		/* The samples so far have the old weight. */
		read_own(sets, own);
		if (!ioctl(own->fds[EVENT_SAMPLER], PERF_EVENT_IOC_PERIOD, &period))
			buffer->weight_bits = (uint8_t)bits;
	}
	review(sets, first);
}

void event_sets_prune(struct event_sets *sets)
{
	for (size_t i = sets->per_cpu.count; i-- > 0;) {
		id_list *fds = &sets->per_cpu.items[i];
		struct pollfd first = { .fd = fds->items[0] };
		if (poll(&first, 1, 0) == 1 && first.revents & POLLHUP) {
			/* While its last records can still be told from others. */
			event_sets_read(sets);
			close_per_cpu(sets, fds);
			*fds = sets->per_cpu.items[--sets->per_cpu.count];
		}
	}
	event_sets_read(sets);
}

void event_sets_close(struct event_sets *sets)
{
	/* Closing takes its time, and the events that are still open would fill their buffers. */
	array_for_each (fds, &sets->per_cpu) {
		array_for_each (fd, fds)
			ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
		event_sets_read(sets);
	}
	size_t first = sets->reader.queue->list.count;
	while (sets->own.count)
		close_own(sets, sets->own.count - 1);
	review(sets, first);
	array_for_each (fds, &sets->per_cpu)
		close_per_cpu(sets, fds);
	unmap_cpus(sets);
	hash_map_free(&sets->reader.set_ids);
	array_free(&sets->own);
	array_free(&sets->per_cpu);
	array_free(&sets->cpus);
}
