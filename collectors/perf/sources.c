#include "collectors/perf/sources.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/log.h"

#define FORK_EVENT_PAGES 1
/** For the spool, binaries and /proc. The door takes up to an eighth of the limit besides. */
#define OTHER_DESCRIPTORS 48

void sources_init(struct sources *sources, const struct perf_plan *plan, struct roster *roster,
		  struct observations *queue)
{
	*sources = (struct sources){
		plan,
		roster,
		epoll_create1(EPOLL_CLOEXEC),
		{ &plan->events[EVENT_SAMPLER], queue, .queue_limit = PERF_QUEUE_LIMIT },
		.shortest_stack = plan->events[EVENT_SAMPLER].sample_stack_user,
	};
	if (!plan->available)
		return;
	id_list cpus = { 0 };
	list_online_cpus(&cpus);
	array_for_each (cpu, &cpus)
		array_append(&sources->cpus, (struct cpu_source){ .cpu = *cpu, .fd = -1 });
	sources->budget = perf_budget(plan, cpus.count, perf_allowance(cpus.count));
	array_free(&cpus);
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t limit = files.rlim_cur;
	sources->descriptors_left = limit - min_u64(limit / 8 + OTHER_DESCRIPTORS, limit * 3 / 4);
}

static void watch(struct sources *sources, int fd)
{
	struct epoll_event event = { EPOLLIN, { .fd = fd } };
	epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static bool tells_of_life(const struct observation *seen)
{
	return seen->kind == OBSERVED_FORK || seen->kind == OBSERVED_EXEC ||
	       seen->kind == OBSERVED_EXIT;
}

/** Shows the roster the queue from @p first on, and drops the samples that it does not want. */
static void review(struct sources *sources, size_t first)
{
	struct observations *queue = sources->reader.queue;
	struct observation **items = queue->list.items;
	if (queue->list.count == first)
		return;
	/* A task moves between the CPUs' buffers. */
	qsort(items + first, queue->list.count - first, sizeof(struct observation *),
	      observation_compare);
	size_t kept = first;
	for (size_t i = first; i < queue->list.count; i++) {
		if (tells_of_life(items[i]))
			roster_observe(sources->roster, items[i]);
		if (items[i]->kind != OBSERVED_SAMPLE ||
		    roster_wants_sample(sources->roster, items[i]))
			items[kept++] = items[i];
		else
			free(items[i]);
	}
	queue->list.count = kept;
}

static void read_own(struct sources *sources, struct own_source *source)
{
	const struct observations *queue = sources->reader.queue;
	size_t first = queue->list.count;
	perf_buffer_read(&source->buffers[EVENT_SAMPLER], &sources->reader);
	/* Exec gives a thread the id of its process. */
	for (size_t i = first; i < queue->list.count; i++) {
		if (queue->list.items[i]->kind == OBSERVED_EXEC)
			source->tid = queue->list.items[i]->tid;
	}
}

static void close_sampler(struct sources *sources, int fd)
{
	sources->lost_by_counters += perf_lost_count(fd);
	close(fd);
}

/** The caller reviews what this adds to the queue. */
static void close_own(struct sources *sources, size_t index)
{
	struct own_source source = sources->own.items[index];
	sources->own.items[index] = sources->own.items[--sources->own.count];
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		/* The child of a fork in the program may still hold a copy of the descriptor. */
		epoll_ctl(sources->epoll_fd, EPOLL_CTL_DEL, source.fds[i], NULL);
		ioctl(source.fds[i], PERF_EVENT_IOC_DISABLE, 0);
	}
	read_own(sources, &source);
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		perf_buffer_unmap(&source.buffers[i]);
	close_sampler(sources, source.fds[EVENT_SAMPLER]);
	close(source.fds[EVENT_FORKS]);
	sources->budget.own_pages += source.charged_pages;
	sources->descriptors_left += THREAD_EVENT_COUNT;
}

static void close_events(const int *fds, size_t count)
{
	while (count)
		close(fds[--count]);
}

/** Leaves the events open if it fails. */
static bool map_own(struct sources *sources, int tid, const int *fds, size_t pages)
{
	struct own_source source = { .tid = tid };
	memcpy(source.fds, fds, sizeof(source.fds));
	struct perf_buffer *doorbell = &source.buffers[EVENT_FORKS];
	if (!perf_buffer_map(doorbell, fds[EVENT_FORKS], FORK_EVENT_PAGES, false) ||
	    !perf_buffer_map(&source.buffers[EVENT_SAMPLER], fds[EVENT_SAMPLER], pages, true)) {
		perf_buffer_unmap(doorbell);
		return false;
	}
	source.buffers[EVENT_SAMPLER].source = ++sources->newest;
	source.charged_pages = min_u64(pages + OWN_EXTRA_PAGES, sources->budget.own_pages);
	sources->budget.own_pages -= source.charged_pages;
	sources->descriptors_left -= THREAD_EVENT_COUNT;
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		watch(sources, fds[i]);
	array_append(&sources->own, source);
	log_debug("thread %d has a perf buffer of %zu pages", tid, pages);
	return true;
}

int sources_adopt(struct sources *sources, int tid, const int fds[THREAD_EVENT_COUNT])
{
	int error = sources->descriptors_left < THREAD_EVENT_COUNT ? EMFILE : 0;
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		if (ioctl(fds[i], PERF_EVENT_IOC_ID, &(uint64_t){ 0 }) != 0)
			error = EBADF;
	}
	/*
	 * Other runs of the same user share the allowance, so it may be less than reckoned. These
	 * events copy whole stacks, and are of no use with a buffer that is too small for that.
	 */
	for (size_t pages = perf_budget_next_own(&sources->budget);
	     !error && pages >= sources->plan->least_pages; pages /= 2) {
		if (map_own(sources, tid, fds, pages))
			return 0;
	}
	close_events(fds, THREAD_EVENT_COUNT);
	return error ? error : ENOBUFS;
}

static void note_stack(struct sources *sources, const struct perf_event_attr *sampler)
{
	sources->shortest_stack =
		(uint32_t)min_u64(sources->shortest_stack, sampler->sample_stack_user);
}

static int open_own(struct sources *sources, int tid, bool at_exec, size_t pages, size_t least)
{
	if (sources->descriptors_left < THREAD_EVENT_COUNT)
		return EMFILE;
	for (; pages && pages >= least; pages /= 2) {
		struct perf_event_attr events[THREAD_EVENT_COUNT] = {
			[EVENT_SAMPLER] = perf_sampler_for(sources->plan, pages),
			[EVENT_FORKS] = sources->plan->events[EVENT_FORKS],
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
		if (map_own(sources, tid, fds, pages)) {
			note_stack(sources, &events[EVENT_SAMPLER]);
			return 0;
		}
		close_events(fds, THREAD_EVENT_COUNT);
	}
	return ENOBUFS;
}

int sources_open_own(struct sources *sources, int tid, bool at_exec)
{
	return open_own(sources, tid, at_exec, perf_budget_next_own(&sources->budget),
			sources->budget.least_own_pages);
}

int sources_open_small(struct sources *sources, int tid, bool at_exec)
{
	size_t smallest = sources->plan->smallest_pages;
	return open_own(sources, tid, at_exec, 2 * smallest, smallest);
}

static void unmap_cpus(struct sources *sources)
{
	array_for_each (cpu, &sources->cpus) {
		perf_buffer_unmap(&cpu->buffer);
		cleanup_close(&cpu->fd);
		cpu->fd = -1;
	}
	sources->cpus_mapped = false;
}

/** Each buffer belongs to an event on the writer that records nothing. */
static int try_to_map_cpus(struct sources *sources, size_t pages)
{
	struct perf_event_attr anchor = sources->plan->events[EVENT_FORKS];
	anchor.task = anchor.watermark = 0;
	anchor.wakeup_events = 0;
	anchor.disabled = 1;
	array_for_each (cpu, &sources->cpus) {
		cpu->fd = perf_open(&anchor, getpid(), cpu->cpu);
		if (cpu->fd < 0)
			return -cpu->fd;
		if (!perf_buffer_map(&cpu->buffer, cpu->fd, pages, true))
			return ENOBUFS;
		watch(sources, cpu->fd);
	}
	return 0;
}

static int map_cpus(struct sources *sources)
{
	size_t count = sources->cpus.count;
	if (sources->descriptors_left < (sources->cpus_mapped ? count : 2 * count))
		return EMFILE;
	/* A later call tries only the smallest size again, which keeps its failure cheap. */
	for (size_t *pages = &sources->budget.cpu_pages; !sources->cpus_mapped; *pages /= 2) {
		int error = try_to_map_cpus(sources, *pages);
		if (!error) {
			sources->cpus_mapped = true;
			sources->descriptors_left -= count;
			break;
		}
		unmap_cpus(sources);
		if (error != ENOBUFS || *pages <= sources->plan->smallest_pages)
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

static void close_family(struct sources *sources, id_list *family)
{
	array_for_each (fd, family) {
		hash_map_remove(&sources->reader.families, event_id(*fd), 0);
		close_sampler(sources, *fd);
	}
	sources->descriptors_left += family->count;
	array_free(family);
}

/** A core of another kind lacks the sampled event, but still has to tell of forks and switches. */
static int open_on_cpu(struct perf_event_attr attr, int tid, int cpu)
{
	int fd = perf_open(&attr, tid, cpu);
	if (fd != -ENOENT)
		return fd;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.precise_ip = 0;
	return perf_open(&attr, tid, cpu);
}

int sources_open_inherited(struct sources *sources, int tid, bool at_exec)
{
	int error = map_cpus(sources);
	struct perf_event_attr attr = perf_sampler_for(sources->plan, sources->budget.cpu_pages);
	attr.disabled = attr.enable_on_exec = at_exec;
	attr.inherit = 1;
	id_list family = { 0 };
	for (size_t i = 0; !error && i < sources->cpus.count; i++) {
		const struct cpu_source *cpu = &sources->cpus.items[i];
		int fd = open_on_cpu(attr, tid, cpu->cpu);
		if (fd >= 0)
			array_append(&family, fd);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) < 0)
			error = fd < 0 ? -fd : errno;
	}
	sources->descriptors_left -= family.count;
	if (error) {
		close_family(sources, &family);
		return error;
	}
	sources->newest++;
	array_for_each (fd, &family)
		hash_map_put(&sources->reader.families, event_id(*fd), 0, sources->newest);
	array_append(&sources->families, family);
	note_stack(sources, &attr);
	size_t first = sources->reader.queue->list.count;
	for (size_t i = sources->own.count; i-- > 0;) {
		if (sources->own.items[i].tid == tid)
			close_own(sources, i);
	}
	review(sources, first);
	log_debug("thread %d and its children use the CPUs' perf buffers of %zu pages", tid,
		  sources->budget.cpu_pages);
	return 0;
}

void sources_read(struct sources *sources)
{
	size_t first = sources->reader.queue->list.count;
	struct epoll_event events[64];
	struct {
		int tid;
		uint32_t source;
	} hung_up[COUNT_OF(events)];
	size_t hung_up_count = 0;
	int count = epoll_wait(sources->epoll_fd, events, COUNT_OF(events), 0);
	for (const struct epoll_event *event = events; event < events + count; event++) {
		for (size_t i = sources->own.count; event->events & EPOLLHUP && i-- > 0;) {
			const struct own_source *source = &sources->own.items[i];
			if (source->fds[EVENT_SAMPLER] != event->data.fd)
				continue;
			hung_up[hung_up_count].tid = source->tid;
			hung_up[hung_up_count++].source = source->buffers[EVENT_SAMPLER].source;
			close_own(sources, i);
		}
	}
	/* All, not only those that are ready: polling a perf event uses up its readiness. */
	array_for_each (source, &sources->own)
		read_own(sources, source);
	for (size_t i = 0; sources->cpus_mapped && i < sources->cpus.count; i++)
		perf_buffer_read(&sources->cpus.items[i].buffer, &sources->reader);
	review(sources, first);
	for (size_t i = 0; i < hung_up_count; i++)
		roster_hang_up(sources->roster, hung_up[i].tid, hung_up[i].source);
}

void sources_prune(struct sources *sources)
{
	for (size_t i = sources->families.count; i-- > 0;) {
		id_list *family = &sources->families.items[i];
		struct pollfd first = { .fd = family->items[0] };
		if (poll(&first, 1, 0) == 1 && first.revents & POLLHUP) {
			/* While its last records can still be told from others. */
			sources_read(sources);
			close_family(sources, family);
			*family = sources->families.items[--sources->families.count];
		}
	}
	sources_read(sources);
}

void sources_close(struct sources *sources)
{
	/* Closing takes its time, and the events that are still open would fill their buffers. */
	array_for_each (family, &sources->families) {
		array_for_each (fd, family)
			ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
		sources_read(sources);
	}
	size_t first = sources->reader.queue->list.count;
	while (sources->own.count)
		close_own(sources, sources->own.count - 1);
	review(sources, first);
	array_for_each (family, &sources->families)
		close_family(sources, family);
	unmap_cpus(sources);
	hash_map_free(&sources->reader.families);
	array_free(&sources->own);
	array_free(&sources->families);
	array_free(&sources->cpus);
}
