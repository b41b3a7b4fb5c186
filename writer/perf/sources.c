#include "writer/perf/sources.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "common/log.h"

#define DOORBELL_PAGES 1
/* Both buffers' headers, and the doorbell's data. */
#define OWN_EXTRA_PAGES (2 + DOORBELL_PAGES)
#define QUEUE_LIMIT (48 * MIB)

void sources_init(struct sources *sources, const struct perf_plan *plan, struct observations *queue)
{
	*sources = (struct sources){
		.plan = plan,
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.reader = { &plan->events[EVENT_SAMPLER], queue, .queue_limit = QUEUE_LIMIT },
	};
	if (!plan->available)
		return;
	id_list cpus = { 0 };
	list_online_cpus(&cpus);
	array_for_each (cpu, &cpus)
		array_append(&sources->cpus, (struct cpu_source){ .cpu = *cpu, .fd = -1 });
	/* The buffers per CPU serve any number of threads, so their share is set aside first. */
	size_t total = perf_lockable_pages(plan, cpus.count), pages = plan->most_pages;
	while (pages > plan->least_pages && cpus.count * (pages + 1) > total - total / 16)
		pages /= 2;
	sources->cpu_pages = pages;
	sources->own_budget = total - min_u64(total, cpus.count * (pages + 1));
	array_free(&cpus);
}

static void watch(struct sources *sources, int fd)
{
	struct epoll_event event = { EPOLLIN, { .fd = fd } };
	epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void read_buffer(struct sources *sources, struct perf_buffer *buffer, bool of_cpu)
{
	struct observations *queue = sources->reader.queue;
	size_t first = queue->list.count;
	perf_buffer_read(buffer, &sources->reader);
	for (size_t i = first; i < queue->list.count; i++) {
		const struct observation *seen = queue->list.items[i];
		if (seen->kind == OBSERVED_FORK || seen->kind == OBSERVED_EXEC)
			sources->on_task(sources->context, seen, of_cpu);
	}
}

static void close_sampler(struct sources *sources, int fd)
{
	struct {
		uint64_t value, lost;
	} counts;
	if (read(fd, &counts, sizeof(counts)) == sizeof(counts))
		sources->lost_by_counters += counts.lost;
	close(fd);
}

static void release_own(struct sources *sources, struct own_source *source)
{
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		/* The child of a fork in the program may still hold a copy of the descriptor. */
		epoll_ctl(sources->epoll_fd, EPOLL_CTL_DEL, source->fds[i], NULL);
		ioctl(source->fds[i], PERF_EVENT_IOC_DISABLE, 0);
	}
	if (source->buffers[EVENT_SAMPLER].header)
		read_buffer(sources, &source->buffers[EVENT_SAMPLER], false);
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		perf_buffer_unmap(&source->buffers[i]);
	close_sampler(sources, source->fds[EVENT_SAMPLER]);
	close(source->fds[EVENT_DOORBELL]);
}

static void close_own(struct sources *sources, size_t index)
{
	struct own_source source = sources->own.items[index];
	sources->own.items[index] = sources->own.items[--sources->own.count];
	sources->own_budget += source.buffers[EVENT_SAMPLER].pages + OWN_EXTRA_PAGES;
	release_own(sources, &source);
}

/** @return The size for the next thread's own buffer; 0 if the CPUs' buffers serve it better. */
static size_t next_own_pages(const struct sources *sources, size_t pages)
{
	size_t least = max_u64(sources->plan->least_pages, sources->cpu_pages / 2);
	while (pages >= least && 2 * (pages + OWN_EXTRA_PAGES) > sources->own_budget)
		pages /= 2;
	return pages >= least ? pages : 0;
}

int sources_adopt(struct sources *sources, int tid, const int fds[THREAD_EVENT_COUNT])
{
	struct own_source source = { .tid = tid };
	memcpy(source.fds, fds, sizeof(source.fds));
	size_t pages = 0;
	if (perf_buffer_map(&source.buffers[EVENT_DOORBELL], fds[EVENT_DOORBELL], DOORBELL_PAGES,
			    false))
		pages = next_own_pages(sources, sources->plan->most_pages);
	/* Other runs of the same user share the allowance, so it may be less than reckoned. */
	while (pages &&
	       !perf_buffer_map(&source.buffers[EVENT_SAMPLER], fds[EVENT_SAMPLER], pages, true))
		pages = next_own_pages(sources, pages / 2);
	if (!pages) {
		release_own(sources, &source);
		return ENOBUFS;
	}
	sources->own_budget -= pages + OWN_EXTRA_PAGES;
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++)
		watch(sources, fds[i]);
	array_append(&sources->own, source);
	log_debug("thread %d has a perf buffer of %zu pages", tid, pages);
	return 0;
}

static struct perf_event_attr thread_event(const struct sources *sources, enum thread_event which,
					   bool at_exec)
{
	struct perf_event_attr attr = sources->plan->events[which];
	attr.disabled = attr.enable_on_exec = at_exec;
	return attr;
}

int sources_open_own(struct sources *sources, int tid, bool at_exec)
{
	if (!next_own_pages(sources, sources->plan->most_pages))
		return ENOBUFS;
	int fds[THREAD_EVENT_COUNT];
	for (size_t i = 0; i < THREAD_EVENT_COUNT; i++) {
		struct perf_event_attr attr = thread_event(sources, (enum thread_event)i, at_exec);
		int fd = fds[i] = perf_open(&attr, tid, -1);
		if (fd < 0) {
			while (i)
				close(fds[--i]);
			return -fd;
		}
	}
	return sources_adopt(sources, tid, fds);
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
static int try_to_map_cpus(struct sources *sources)
{
	struct perf_event_attr anchor = sources->plan->events[EVENT_DOORBELL];
	anchor.task = anchor.watermark = 0;
	anchor.wakeup_events = 0;
	anchor.disabled = 1;
	array_for_each (cpu, &sources->cpus) {
		cpu->fd = perf_open(&anchor, getpid(), cpu->cpu);
		if (cpu->fd < 0)
			return -cpu->fd;
		if (!perf_buffer_map(&cpu->buffer, cpu->fd, sources->cpu_pages, true))
			return ENOBUFS;
		watch(sources, cpu->fd);
	}
	return 0;
}

static int map_cpus(struct sources *sources)
{
	while (!sources->cpus_mapped) {
		int error = try_to_map_cpus(sources);
		sources->cpus_mapped = !error;
		if (!error)
			break;
		unmap_cpus(sources);
		if (error != ENOBUFS || sources->cpu_pages <= sources->plan->least_pages)
			return error;
		sources->cpu_pages /= 2;
	}
	return 0;
}

static void close_family(struct sources *sources, id_list *family)
{
	array_for_each (fd, family)
		close_sampler(sources, *fd);
	array_free(family);
}

int sources_open_inherited(struct sources *sources, int tid, bool at_exec)
{
	int error = map_cpus(sources);
	struct perf_event_attr attr = thread_event(sources, EVENT_SAMPLER, at_exec);
	attr.inherit = 1;
	id_list family = { 0 };
	for (size_t i = 0; !error && i < sources->cpus.count; i++) {
		const struct cpu_source *cpu = &sources->cpus.items[i];
		int fd = perf_open(&attr, tid, cpu->cpu);
		if (fd >= 0)
			array_append(&family, fd);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) < 0)
			error = fd < 0 ? -fd : errno;
	}
	if (error) {
		close_family(sources, &family);
		return error;
	}
	array_append(&sources->families, family);
	for (size_t i = sources->own.count; i-- > 0;) {
		if (sources->own.items[i].tid == tid)
			close_own(sources, i);
	}
	log_debug("thread %d and its children use the CPUs' perf buffers of %zu pages", tid,
		  sources->cpu_pages);
	return 0;
}

void sources_read(struct sources *sources)
{
	struct epoll_event events[64];
	int count = epoll_wait(sources->epoll_fd, events, COUNT_OF(events), 0);
	for (const struct epoll_event *event = events; event < events + count; event++) {
		for (size_t i = sources->own.count; event->events & EPOLLHUP && i-- > 0;) {
			if (sources->own.items[i].fds[EVENT_SAMPLER] == event->data.fd)
				close_own(sources, i);
		}
	}
	/* All, not only those that are ready: polling a perf event uses up its readiness. */
	array_for_each (source, &sources->own)
		read_buffer(sources, &source->buffers[EVENT_SAMPLER], false);
	for (size_t i = 0; sources->cpus_mapped && i < sources->cpus.count; i++)
		read_buffer(sources, &sources->cpus.items[i].buffer, true);
}

void sources_prune(struct sources *sources)
{
	for (size_t i = sources->families.count; i-- > 0;) {
		id_list *family = &sources->families.items[i];
		struct pollfd first = { .fd = family->items[0] };
		if (poll(&first, 1, 0) == 1 && first.revents & POLLHUP) {
			close_family(sources, family);
			*family = sources->families.items[--sources->families.count];
		}
	}
	sources_read(sources);
}

void sources_close(struct sources *sources)
{
	while (sources->own.count)
		close_own(sources, sources->own.count - 1);
	array_for_each (family, &sources->families)
		close_family(sources, family);
	sources_read(sources);
	unmap_cpus(sources);
	array_free(&sources->own);
	array_free(&sources->families);
	array_free(&sources->cpus);
}
