#include "collectors/perf/thread_counters.h"

#include <sys/timerfd.h>

#include "base/epoll.h"
#include "base/log.h"

#define MOST_PAGES 32
/** A buffer is to hold the readings of so long a time. */
#define BUFFERED_NS (NS_PER_S / 2)
/** A buffer of more than one page takes at most this part of the locked memory that is left. */
#define MEMORY_SHARE 16

struct counted_thread {
	int pid, tid;
	uint64_t since;
	int error; /**< Why it has no counters. */
	bool late; /**< It may have run for a while without them. */
	struct open_group groups[];
};

struct thread_counters {
	const struct counter_plan *plan;
	struct event_sets *sets;
	const struct trace_clock *clock;
	uint64_t window_start, window_end; /**< The start is 0 once it has passed. */
	struct hash_map threads;	   /**< By tid. */
	size_t descriptors;		   /**< That a thread takes. */
	size_t followed;		   /**< How much of the queue has been looked at. */
	int timer_fd;
	uint64_t alarm; /**< What that is set to. */
	struct counter_losses losses;
	uint64_t next_polls[]; /**< By group; 0 while no thread needs it polled. */
};

static size_t count_groups(const struct thread_counters *counters,
			   const struct counted_thread *thread)
{
	return thread->error ? 0 : counters->plan->groups.count;
}

/** Edge-triggered, as an ended thread's event stays ready.  */
static void wake_on(const struct thread_counters *counters, int fd)
{
	epoll_watch(counters->sets->epoll_fd, fd, EPOLLIN | EPOLLET);
}

static void queue_reading(struct thread_counters *counters, const struct counted_thread *thread,
			  size_t index, uint64_t time)
{
	struct observation head =
		task_observation(OBSERVED_COUNTERS, time, thread->pid, thread->tid);
	head.counter_group = (uint32_t)index;
	open_group_queue(&thread->groups[index], &head, counters->sets->reader.queue);
}

static void read_buffer(struct thread_counters *counters, struct counted_thread *thread,
			size_t index, uint64_t limit)
{
	const struct perf_reader *reader = &counters->sets->reader;
	struct open_group *open = &thread->groups[index];
	for (uint64_t time; open_group_next(open, limit, &time, &counters->losses);) {
		if (reader->queue->bytes > reader->queue_limit)
			counters->losses.counts[COUNTERS_OVERFLOW]++;
		else
			queue_reading(counters, thread, index, time);
	}
}

static size_t wanted_pages(const struct counter_group *group)
{
	/* Nothing tells how often a leader of the user's choice will fire. */
	if (!group->first_shown)
		return MOST_PAGES;
	size_t bytes = BUFFERED_NS / group->period * (group->counters.count + 5) * sizeof(uint64_t);
	size_t pages = 1;
	while (pages < MOST_PAGES && pages * (size_t)getpagesize() < bytes)
		pages *= 2;
	return pages;
}

static bool map_buffer(struct thread_counters *counters, struct open_group *open)
{
	size_t *left = &counters->sets->budget.own_pages;
	for (size_t pages = wanted_pages(open->group); pages; pages /= 2) {
		bool affordable = pages == 1 ? *left > pages : *left >= pages * MEMORY_SHARE;
		if (affordable && perf_buffer_map(&open->buffer, open->fds.items[0], pages, true)) {
			*left -= pages + 1;
			wake_on(counters, open->fds.items[0]);
			return true;
		}
	}
	counters->losses.counts[COUNTERS_POLLED]++;
	return false;
}

static void close_groups(struct thread_counters *counters, struct counted_thread *thread,
			 size_t count)
{
	for (struct open_group *open = thread->groups; open < thread->groups + count; open++) {
		if (open->buffer.header)
			counters->sets->budget.own_pages += open->buffer.pages + 1;
		open_group_deinit(open);
	}
}

static int open_groups(struct thread_counters *counters, struct counted_thread *thread,
		       bool at_exec)
{
	const struct counter_plan *plan = counters->plan;
	if (counters->sets->descriptors_left < counters->descriptors)
		return EMFILE;
	for (size_t i = 0; i < plan->groups.count; i++) {
		const struct counter_group *group = &plan->groups.items[i];
		struct open_group *open = &thread->groups[i];
		int error = open_group_init(open, group, thread->tid, -1,
					    at_exec && !counters->window_start ? START_AT_EXEC
									       : START_LATER);
		if (error) {
			log_debug("thread %d gets no counters: %s", thread->tid, strerror(error));
			close_groups(counters, thread, i);
			return error;
		}
		bool has_buffer = group->period && map_buffer(counters, open);
		if (!has_buffer && !counters->next_polls[i])
			counters->next_polls[i] =
				trace_time(counters->clock) + group->poll_interval;
	}
	for (size_t i = 0; !at_exec && !counters->window_start && i < plan->groups.count; i++)
		open_group_start(&thread->groups[i]);
	counters->sets->descriptors_left -= counters->descriptors;
	return 0;
}

static struct counted_thread *find(const struct thread_counters *counters, int tid)
{
	return hash_map_get_pointer(&counters->threads, (uint64_t)tid, 0);
}

static struct counted_thread *begin(struct thread_counters *counters, int pid, int tid,
				    uint64_t time, bool at_exec)
{
	struct counted_thread *thread = xcalloc(
		1, sizeof(*thread) + counters->plan->groups.count * sizeof(struct open_group));
	*thread = (struct counted_thread){ .pid = pid, .tid = tid, .since = time };
	hash_map_put(&counters->threads, (uint64_t)tid, 0, (uintptr_t)thread);
	thread->error = task_exists(pid, tid) ? open_groups(counters, thread, at_exec) : ESRCH;
	return thread;
}

/** The last reading is dated just before @p time, when the drain still knows the thread. */
static void end(struct thread_counters *counters, struct counted_thread *thread, uint64_t time)
{
	uint64_t *losses = counters->losses.counts;
	time = min_u64(time - 1, counters->window_end);
	for (size_t i = 0; i < count_groups(counters, thread); i++) {
		read_buffer(counters, thread, i, time);
		if (open_group_poll(&thread->groups[i], true))
			queue_reading(counters, thread, i, time);
		if (thread->groups[i].never_ran)
			losses[COUNTERS_NEVER_RAN]++;
	}
	close_groups(counters, thread, count_groups(counters, thread));
	if (!thread->error)
		counters->sets->descriptors_left += counters->descriptors;
	if (!counters->window_start && thread->error)
		losses[counter_loss_of(thread->error)]++;
	else if (!counters->window_start && thread->late)
		losses[COUNTERS_LATE]++;
	hash_map_remove(&counters->threads, (uint64_t)thread->tid, 0);
	free(thread);
}

/** @param pid 0 for all. Otherwise its first thread is spared. */
static void end_threads(struct thread_counters *counters, int pid, uint64_t time)
{
	AUTO_ARRAY id_list tids = { 0 };
	hash_map_for_each_pointer (struct counted_thread, thread, &counters->threads) {
		if (!pid || (thread->pid == pid && thread->tid != pid && thread->since < time))
			array_append(&tids, thread->tid);
	}
	array_for_each (tid, &tids)
		end(counters, find(counters, *tid), time);
}

static void follow(struct thread_counters *counters, const struct observation *seen)
{
	bool ends = seen->kind == OBSERVED_EXIT || seen->kind == OBSERVED_GONE;
	bool forks = seen->kind == OBSERVED_FORK;
	if (seen->tid <= 0 ||
	    !(ends || forks || seen->kind == OBSERVED_FOUND || seen->kind == OBSERVED_EXEC))
		return;
	bool process_is_gone = seen->kind == OBSERVED_GONE && seen->tid == seen->pid;
	/* A thread that calls exec goes on as the first, which is another location. */
	if (seen->kind == OBSERVED_EXEC || process_is_gone)
		end_threads(counters, seen->pid, seen->time);
	struct counted_thread *thread = find(counters, seen->tid);
	/* The id has passed on, and the record of the end was lost. */
	bool reused = thread && forks && seen->time > thread->since + SAME_FORK_NS;
	if (reused || (thread && ends && seen->time >= thread->since))
		end(counters, thread, seen->time);
	if (!ends && (!thread || reused)) {
		thread = begin(counters, seen->pid, seen->tid, seen->time, false);
		thread->late = forks;
	}
}

static void follow_queue(struct thread_counters *counters)
{
	const struct observations *queue = counters->sets->reader.queue;
	while (counters->followed < queue->list.count)
		follow(counters, queue->list.items[counters->followed++]);
}

static void set_alarm(struct thread_counters *counters)
{
	uint64_t alarm = counters->window_start;
	for (size_t i = 0; i < counters->plan->groups.count; i++) {
		if (counters->next_polls[i] && (!alarm || counters->next_polls[i] < alarm))
			alarm = counters->next_polls[i];
	}
	uint64_t now = trace_time(counters->clock);
	/* The timer runs on another clock, and may have rung a little early. */
	uint64_t rings = 0;
	bool rang = read(counters->timer_fd, &rings, sizeof(rings)) > 0;
	if (!alarm || (alarm == counters->alarm && !rang))
		return;
	counters->alarm = alarm;
	struct itimerspec timer = { .it_value = timespec_from_ns(alarm > now ? alarm - now : 1) };
	timerfd_settime(counters->timer_fd, 0, &timer, NULL);
}

struct thread_counters *thread_counters_create(const struct counter_plan *plan,
					       struct event_sets *sets,
					       const struct collector_context *context)
{
	if (!plan->groups.count)
		return NULL;
	struct thread_counters *counters =
		xcalloc(1, sizeof(*counters) + plan->groups.count * sizeof(uint64_t));
	*counters = (struct thread_counters){
		.plan = plan,
		.sets = sets,
		.clock = context->clock,
		.window_start = context->window_start,
		.window_end = context->window_end,
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	array_for_each (group, &plan->groups)
		counters->descriptors += group->counters.count * counter_group_kinds(group);
	wake_on(counters, counters->timer_fd);
	set_alarm(counters);
	return counters;
}

void thread_counters_destroy(struct thread_counters *counters)
{
	if (!counters)
		return;
	follow_queue(counters);
	end_threads(counters, 0, trace_time(counters->clock));
	thread_counters_report(counters);
	hash_map_free(&counters->threads);
	cleanup_close(&counters->timer_fd);
	free(counters);
}

void thread_counters_add(struct thread_counters *counters, int pid, int tid, bool at_exec)
{
	if (!counters)
		return;
	follow_queue(counters);
	struct counted_thread *thread = find(counters, tid);
	if (!thread)
		thread = begin(counters, pid, tid, trace_time(counters->clock), at_exec);
	thread->late = false;
	set_alarm(counters);
}

static void poll_group(struct thread_counters *counters, size_t index, uint64_t now)
{
	counters->next_polls[index] = 0;
	hash_map_for_each_pointer (struct counted_thread, thread, &counters->threads) {
		if (thread->error || thread->groups[index].buffer.header)
			continue;
		counters->next_polls[index] =
			now + counters->plan->groups.items[index].poll_interval;
		if (open_group_poll(&thread->groups[index], false))
			queue_reading(counters, thread, index, trace_time(counters->clock));
	}
}

void thread_counters_update(struct thread_counters *counters)
{
	if (!counters)
		return;
	follow_queue(counters);
	uint64_t now = trace_time(counters->clock);
	bool starts = counters->window_start && now >= counters->window_start;
	hash_map_for_each_pointer (struct counted_thread, thread, &counters->threads) {
		for (size_t i = 0; i < count_groups(counters, thread); i++) {
			if (starts)
				open_group_start(&thread->groups[i]);
			read_buffer(counters, thread, i, now);
		}
		if (starts)
			thread->late = false;
	}
	if (starts)
		counters->window_start = 0;
	for (size_t i = 0; i < counters->plan->groups.count; i++) {
		if (counters->next_polls[i] && counters->next_polls[i] <= now)
			poll_group(counters, i, now);
	}
	set_alarm(counters);
}

void thread_counters_hand_over(struct thread_counters *counters)
{
	if (!counters)
		return;
	follow_queue(counters);
	counters->followed = 0;
}

void thread_counters_report(struct thread_counters *counters)
{
	if (counters)
		counter_losses_report(&counters->losses, counters->sets->reader.queue,
				      trace_time(counters->clock));
}
