#include "collectors/tracefs/buffers.h"

#include <sched.h>
#include <sys/ioctl.h>

#include "base/epoll.h"
#include "base/procfs.h"
#include "collectors/events/buffer.h"
#include "collectors/events/open.h"

#define DEFAULT_BYTES (2 * MIB)
#define LEAST_PAGES 4
#define EVERY_TASK (-1)

struct cpu_buffer {
	int cpu, owner;
	struct perf_buffer mapping; /**< Once the CPU has an event. */
};

struct trace_buffers {
	struct sink *sink;
	const char *loss;
	struct perf_event_attr attr;
	unsigned long flags;
	size_t pages;
	int epoll;
	id_list events;
	ARRAY(struct cpu_buffer) cpus;
	uint64_t received, lost;
	bool has_weights;				/**< Some hit has counted as many. */
	_Alignas(uint64_t) char joined[UINT16_MAX + 1]; /**< A record that wraps around the end. */
};

static char *explain(int error, int needed_level)
{
	long long level = perf_paranoid_level();
	if (is_denial(error) && level > needed_level && geteuid())
		return xasprintf("kernel.perf_event_paranoid is %lld; use sudo lo2s-run -u, or an "
				 "administrator can allow it with: sysctl "
				 "kernel.perf_event_paranoid=%d",
				 level, needed_level);
	if (is_denial(error) || error == ENOSYS)
		return xasprintf("perf_event_open is forbidden (%s); that takes CAP_PERFMON, in "
				 "Docker with --cap-add PERFMON",
				 strerror(error));
	if (error == EMFILE)
		return xstrdup("each thread takes a descriptor for each CPU and tracepoint; raise "
			       "ulimit -Hn");
	return xasprintf("perf_event_open failed: %s", strerror(error));
}

/* With the period in it, a hit that counts as many, such as a task's run time, is one record. */
static struct perf_event_attr event_for(uint16_t id)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER5,
		.config = id,
		.sample_period = 1,
		.sample_type =
			PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.disabled = 1,
	};
}

/** @return A descriptor, or -errno. */
static int open_event(struct perf_event_attr *attr, int task, int cpu, unsigned long flags)
{
	int fd = perf_open_with(attr, task, cpu, -1, flags);
	if (fd != -EINVAL || !attr->read_format)
		return fd;
	attr->read_format = 0;
	return perf_open_with(attr, task, cpu, -1, flags);
}

/** The kernel lets a user have more of their own program than of the node, for some tracepoints. */
static char *explain_refusal(int error, const struct perf_event_attr *attr, bool on_node)
{
	struct perf_event_attr trial = *attr;
	trial.exclude_kernel = 1;
	AUTO_CLOSE int fd = on_node ? -1 : open_event(&trial, 0, -1, 0);
	return explain(error, fd < 0 ? -1 : 1);
}

static bool attach_to_buffer(struct trace_buffers *buffers, struct cpu_buffer *cpu, int fd)
{
	if (cpu->mapping.header)
		return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner);
	if (!perf_buffer_map(&cpu->mapping, fd, buffers->pages, true))
		return false;
	cpu->owner = fd;
	/* By the edge, as the event of a thread that has ended stays readable for good. */
	return epoll_watch(buffers->epoll, fd, EPOLLIN | EPOLLET);
}

/** @param is_short_ret Set if a smaller buffer may help. */
static char *add_event(struct trace_buffers *buffers, struct cpu_buffer *cpu, int task,
		       const char *filter, bool *is_short_ret)
{
	int fd = open_event(&buffers->attr, task, cpu->cpu, buffers->flags);
	if (fd == -ESRCH || fd == -ENODEV)
		return NULL;
	if (fd < 0)
		return explain_refusal(-fd, &buffers->attr, !buffers->attr.inherit);
	array_append(&buffers->events, fd);
	if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return xasprintf("the kernel refuses the filter: %m; choose fewer, or all");
	if (attach_to_buffer(buffers, cpu, fd))
		return NULL;
	*is_short_ret = true;
	return xasprintf("cannot map a perf buffer: %m; raise ulimit -l, or lower -m");
}

/** The threads that exist by now. Those that they create inherit their events. */
static void list_descendant_threads(int first_pid, id_list *threads)
{
	AUTO_ARRAY id_list processes = { 0 };
	array_append(&processes, first_pid);
	for (size_t i = 0; i < processes.count; i++) {
		int pid = processes.items[i];
		if (pid == getpid())
			continue;
		AUTO_ARRAY id_list own = process_list_threads(pid);
		array_for_each (tid, &own) {
			array_append(threads, *tid);
			task_list_children(pid, *tid, &processes);
		}
	}
}

static void close_events(struct trace_buffers *buffers)
{
	array_for_each (cpu, &buffers->cpus)
		perf_buffer_unmap(&cpu->mapping);
	array_for_each (fd, &buffers->events)
		close(*fd);
	array_free(&buffers->events);
}

static char *add_events(struct trace_buffers *buffers, const struct trace_request *request,
			const id_list *tasks, bool *is_short_ret)
{
	buffers->attr.wakeup_watermark = (uint32_t)(buffers->pages * (size_t)getpagesize() / 4);
	array_for_each (task, tasks) {
		for (size_t i = 0; i < request->id_count; i++) {
			buffers->attr.config = request->ids[i];
			array_for_each (cpu, &buffers->cpus) {
				char *reason = add_event(buffers, cpu, *task, request->filter,
							 is_short_ret);
				if (reason)
					return reason;
			}
		}
	}
	return NULL;
}

static char *start(struct trace_buffers *buffers, const struct trace_request *request,
		   const id_list *tasks)
{
	size_t page_size = (size_t)getpagesize();
	size_t chosen = request->bytes ? request->bytes : run_options.mmap_pages * page_size;
	for (buffers->pages = 1; buffers->pages * page_size < (chosen ? chosen : DEFAULT_BYTES);)
		buffers->pages *= 2;
	for (;; buffers->pages /= 2) {
		bool is_short = false;
		char *reason = add_events(buffers, request, tasks, &is_short);
		if (!reason)
			break;
		if (!is_short || chosen || buffers->pages <= LEAST_PAGES)
			return reason;
		free(reason);
		close_events(buffers);
	}
	array_for_each (fd, &buffers->events) {
		if (!buffers->attr.enable_on_exec)
			ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	return NULL;
}

char *trace_buffers_create(const struct collector_context *context,
			   const struct trace_request *request, struct trace_buffers **ret)
{

	bool follows_program = request->scope == TRACE_AS_CHOSEN && !run_options.all_cpus;
	bool has_cgroup = request->scope == TRACE_AS_CHOSEN && run_options.cgroup;
	AUTO_CLOSE int cgroup = has_cgroup ? cgroup_open(run_options.cgroup) : -1;
	if (has_cgroup && cgroup < 0)
		return xstrdup("the cgroup cannot be opened");
	struct trace_buffers *buffers = xcalloc(1, sizeof(*buffers));
	*ret = buffers;
	buffers->sink = context->sink;
	buffers->loss = request->loss;
	buffers->flags = has_cgroup ? PERF_FLAG_PID_CGROUP : 0;
	buffers->epoll = context->epoll_fd;
	struct perf_event_attr *attr = &buffers->attr;
	*attr = event_for(0);
	attr->read_format = FORMAT_LOST;
	attr->inherit = follows_program;
	attr->enable_on_exec = follows_program && context->mode == MODE_LAUNCHED;
	attr->watermark = attr->use_clockid = 1;
	attr->clockid = context->clock->id;
	if (request->wants_abi) {
		/* The ABI comes only with a register; any will do. */
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = 1;
	}

	AUTO_ARRAY id_list cpus = list_online_cpus();
	array_for_each (cpu, &cpus)
		array_append(&buffers->cpus, (struct cpu_buffer){ .cpu = *cpu });
	AUTO_ARRAY id_list tasks = { 0 };
	if (follows_program)
		list_descendant_threads(context->first_pid, &tasks);
	else
		array_append(&tasks, has_cgroup ? cgroup : EVERY_TASK);
	return start(buffers, request, &tasks);
}

void trace_buffers_destroy(struct trace_buffers *buffers)
{
	if (!buffers)
		return;
	close_events(buffers);
	array_free(&buffers->cpus);
	free(buffers);
}

static void visit_sample(struct trace_buffers *buffers, struct cursor *sample, int cpu,
			 trace_visitor *visit, void *state)
{
	struct trace_record record = { .cpu = cpu };
	take_pair(sample, &record.pid, &record.tid);
	record.time = take_word(sample);
	if (take_word(sample) != 1)
		buffers->has_weights = true;
	buffers->received++;
	/* What is left: the size of the tracepoint's data, that data, and any ABI. */
	size_t offset = sample->position & sample->mask;
	const char *rest = sample->data + offset;
	if (offset + part_size(*sample) > sample->mask + 1) {
		copy_part(buffers->joined, *sample);
		rest = buffers->joined;
	}
	uint32_t size;
	memcpy(&size, rest, sizeof(size));
	record.bytes = rest + sizeof(size);
	record.size = size;
	memcpy(&record.id, record.bytes, sizeof(record.id));
	uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
	if (buffers->attr.sample_regs_user)
		memcpy(&abi, record.bytes + size, sizeof(abi));
	record.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
	visit(state, &record);
}

static void read_cpu(struct trace_buffers *buffers, struct cpu_buffer *cpu, trace_visitor *visit,
		     void *state)
{
	struct cursor unread = perf_buffer_unread(&cpu->mapping), record;
	for (struct perf_event_header header; take_record(&unread, &header, &record);) {
		if (header.type == PERF_RECORD_SAMPLE)
			visit_sample(buffers, &record, cpu->cpu, visit, state);
		else if (header.type == PERF_RECORD_LOST)
			buffers->lost += take_lost_count(&record);
	}
	perf_buffer_consume(&cpu->mapping, unread.end);
}

/** A buffer tells of a loss only with its next record, and some hits never reach a buffer. */
static void compare_with_counts(struct trace_buffers *buffers)
{
	uint64_t hits = 0, lost = 0;
	array_for_each (fd, &buffers->events) {
		uint64_t hits_and_lost[2] = { 0 };
		if (read(*fd, hits_and_lost, sizeof(hits_and_lost)) > 0) {
			hits += hits_and_lost[0];
			lost += hits_and_lost[1];
		}
	}
	buffers->lost = max_u64(buffers->lost, lost);
	if (!buffers->has_weights && hits > buffers->received + buffers->lost)
		sink_loss(
			buffers->sink, hits - buffers->received - buffers->lost,
			"the kernel counted tracepoints, system calls or block events that it did "
			"not deliver; before Linux 6.0, raising -m may help");
}

bool trace_buffers_read(struct trace_buffers *buffers, bool is_last, trace_visitor *visit,
			void *state)
{
	epoll_clear(buffers->epoll);
	for (size_t i = 0; is_last && i < buffers->events.count; i++)
		ioctl(buffers->events.items[i], PERF_EVENT_IOC_DISABLE, 0);
	uint64_t before = buffers->lost;
	array_for_each (cpu, &buffers->cpus) {
		if (cpu->mapping.header)
			read_cpu(buffers, cpu, visit, state);
	}
	if (is_last)
		compare_with_counts(buffers);
	if (buffers->lost > before)
		sink_loss(buffers->sink, buffers->lost - before, "%s", buffers->loss);
	return buffers->lost > before;
}

void trace_check(check_printer *print, const char *subject, const char *name, bool on_node)
{
	struct trace_format format = { 0 };
	AUTO_FREE char *reason = tracefs_load();
	if (!reason)
		reason = trace_format_init(&format, name);
	if (!reason) {
		struct perf_event_attr attr = event_for(format.id);
		AUTO_CLOSE int fd = on_node ? open_event(&attr, EVERY_TASK, sched_getcpu(), 0)
					    : open_event(&attr, 0, -1, 0);
		reason = fd < 0 ? explain_refusal(-fd, &attr, on_node) : NULL;
	}
	print(subject, reason);
	trace_format_deinit(&format);
}
