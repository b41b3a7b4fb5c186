#include "collectors/counters/group.h"

#include <sys/ioctl.h>

#include "collectors/events/open.h"

void counter_group_deinit(struct counter_group *group)
{
	array_for_each (counter, &group->counters)
		event_deinit(&counter->event);
	array_free(&group->counters);
}

size_t counter_group_kinds(const struct counter_group *group)
{
	size_t kinds = 1;
	array_for_each (counter, &group->counters)
		kinds = max_u64(kinds, counter->event.encodings.count);
	return kinds;
}

/**
 * Before Linux 6.2, a hardware event that joins a software leader moves the group, which waits for
 * an RCU grace period. Any member can set the pace, so a hardware event leads.
 */
static size_t choose_leader(const struct counter_group *group)
{
	const struct counter *all = group->counters.items;
	for (size_t i = 0; i < group->counters.count; i++)
		if (all[i].is_slots)
			return i;
	for (size_t i = 0; i < group->counters.count; i++)
		if (event_takes_counter(&all[i].event))
			return i;
	return 0;
}

/** The kernel's order is that of opening: the leader, then the others as they are listed. */
static size_t counter_at(const struct open_group *open, size_t position)
{
	if (!position)
		return open->leader;
	return position <= open->leader ? position - 1 : position;
}

static struct perf_event_attr attributes(const struct counter_group *group,
					 const struct counter *counter, size_t kind)
{
	struct perf_event_attr attr = {
		.size = PERF_ATTR_SIZE_VER5,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = counter->user_only,
		.exclude_hv = counter->user_only,
		.use_clockid = group->period != 0,
		.clockid = group->clock,
	};
	event_apply(&counter->event, min_u64(kind, counter->event.encodings.count - 1), &attr);
	if (group->period && counter == group->counters.items) {
		attr.sample_period = group->period;
		attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
		attr.task = attr.watermark = 1;
		attr.wakeup_watermark = 1;
	}
	return attr;
}

static bool kind_has_cpu(const struct counter_group *group, size_t kind, int cpu)
{
	array_for_each (counter, &group->counters) {
		const struct event *event = &counter->event;
		if (!encoding_has_cpu(
			    &event->encodings.items[min_u64(kind, event->encodings.count - 1)],
			    cpu))
			return false;
	}
	return true;
}

/** Appends that kind's descriptors. @return 0 or an errno. */
static int open_kind(struct open_group *open, size_t kind, int target, int cpu,
		     enum group_start start)
{
	const struct counter_group *group = open->group;
	unsigned long flags = cpu >= 0 && target >= 0 ? PERF_FLAG_PID_CGROUP : 0;
	size_t first = open->fds.count;
	for (size_t i = 0; i < group->counters.count; i++)
		array_append(&open->fds, -1);
	int *fds = open->fds.items + first;
	for (size_t position = 0; position < group->counters.count; position++) {
		size_t index = counter_at(open, position);
		struct perf_event_attr attr =
			attributes(group, &group->counters.items[index], kind);
		/* Until all have joined, so that they start together. */
		attr.disabled = index == open->leader;
		attr.enable_on_exec = attr.disabled && start == START_AT_EXEC;
		int fd = perf_open_with(&attr, target, cpu, fds[open->leader], flags);
		if (fd < 0)
			return -fd;
		fds[index] = fd;
	}
	return 0;
}

int open_group_init(struct open_group *open, const struct counter_group *group, int target, int cpu,
		    enum group_start start)
{
	size_t count = group->counters.count;
	*open = (struct open_group){ .group = group, .leader = choose_leader(group) };
	for (size_t kind = 0; kind < counter_group_kinds(group); kind++) {
		if (cpu >= 0 && !kind_has_cpu(group, kind, cpu))
			continue;
		int error = open_kind(open, kind, target, cpu, start);
		if (error) {
			open_group_deinit(open);
			return error;
		}
	}
	if (!open->fds.count)
		return ENXIO;
	open->scaling.count = count;
	open->scaling.counters = xcalloc(count, sizeof(struct scaled_count));
	if (start == START_NOW)
		open_group_start(open);
	return 0;
}

void open_group_deinit(struct open_group *open)
{
	perf_buffer_unmap(&open->buffer);
	while (open->fds.count)
		cleanup_close(&open->fds.items[--open->fds.count]);
	array_free(&open->fds);
	free(open->scaling.counters);
	open->scaling = (struct scaling){ 0 };
}

void open_group_start(const struct open_group *open)
{
	for (size_t i = open->leader; i < open->fds.count; i += open->scaling.count)
		ioctl(open->fds.items[i], PERF_EVENT_IOC_ENABLE, 0);
}

bool open_group_poll(struct open_group *open, bool is_last)
{
	size_t count = open->scaling.count;
	struct raw_counts sum = { 0 };
	for (size_t i = open->leader; i < open->fds.count; i += count) {
		struct {
			uint64_t count;
			struct raw_counts raw;
		} kind;
		if (read(open->fds.items[i], &kind, sizeof(kind)) <= 0 || kind.count != count)
			return false;
		/* All kinds are enabled all the time, and each runs on its own cores. */
		sum.enabled = max_u64(sum.enabled, kind.raw.enabled);
		sum.running += kind.raw.running;
		for (size_t j = 0; j < count; j++)
			sum.counts[counter_at(open, j)] += kind.raw.counts[j];
	}
	open->never_ran = sum.enabled && !sum.running;
	return scaling_update(&open->scaling, &sum, is_last);
}

/** @param record After its time. */
static bool take_sample(struct open_group *open, struct cursor *record)
{
	if (take_word(record) != open->scaling.count)
		return false;
	struct raw_counts raw = { 0 };
	raw.enabled = take_word(record);
	raw.running = take_word(record);
	for (size_t i = 0; i < open->scaling.count; i++)
		raw.counts[counter_at(open, i)] = take_word(record);
	return scaling_update(&open->scaling, &raw, false);
}

bool open_group_next(struct open_group *open, uint64_t limit, uint64_t *time_ret,
		     struct counter_losses *losses)
{
	if (!open->buffer.header)
		return false;
	struct cursor unread = perf_buffer_unread(&open->buffer), record;
	bool taken = false;
	for (struct perf_event_header header; !taken && take_record(&unread, &header, &record);) {
		if (header.type == PERF_RECORD_SAMPLE) {
			*time_ret = take_word(&record);
			if (*time_ret > limit)
				break;
			taken = take_sample(open, &record);
		} else if (header.type == PERF_RECORD_LOST) {
			losses->counts[COUNTERS_OVERFLOW] += take_lost_count(&record);
		} else if (header.type == PERF_RECORD_THROTTLE) {
			losses->counts[COUNTERS_THROTTLED]++;
		}
		perf_buffer_consume(&open->buffer, unread.position);
	}
	return taken;
}

void open_group_queue(const struct open_group *open, const struct observation *head,
		      struct observations *queue)
{
	const struct counter_group *group = open->group;
	const struct scaling *scaling = &open->scaling;
	union metric_value values[MAX_COUNTERS + GROUP_TIMES];
	size_t count = 0;
	for (size_t i = group->first_shown; i < scaling->count; i++)
		values[count++].real =
			scaling->counters[i].estimate * group->counters.items[i].event.scale;
	values[count++].count = scaling->enabled;
	values[count++].count = scaling->running;
	size_t size = count * sizeof(*values);
	memcpy(observations_add(queue, head, size)->data, values, size);
}

static uint64_t increase(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

bool scaling_update(struct scaling *scaling, const struct raw_counts *reading, bool is_last)
{
	uint64_t enabled = increase(scaling->enabled, reading->enabled);
	uint64_t running = increase(scaling->running, reading->running);
	if (!running && (!is_last || (enabled && !scaling->running)))
		return false;
	double factor = running && running < enabled ? (double)enabled / (double)running : 1;
	for (size_t i = 0; i < scaling->count; i++) {
		struct scaled_count *counter = &scaling->counters[i];
		uint64_t counted = increase(counter->raw, reading->counts[i]);
		if (!running && enabled)
			counter->estimate +=
				counter->estimate * (double)enabled / (double)scaling->enabled;
		counter->estimate += (double)counted * factor;
		counter->raw += counted;
	}
	scaling->enabled += enabled;
	scaling->running += running;
	return true;
}
