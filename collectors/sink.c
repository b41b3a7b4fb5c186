#include "collectors/sink.h"

#include <stdarg.h>

#include "base/lock.h"

#define MAX_QUEUED_BYTES (64 * MIB)
#define MAX_SENTENCE (2 * KIB)

#define COLLECTED(type, ...)                                                                       \
	((struct observation){                                                                     \
		.kind = OBSERVED_##type, .cpu = NO_CPU, .collected = { __VA_ARGS__ } })

struct sink {
	struct shm *shm;
	pthread_mutex_t lock; /**< Guards all below. No other lock is taken under it. */
	struct observations queue;
	uint32_t last_location, last_metric, last_syscall;
	uint64_t dropped;
};

struct sink *sink_create(struct shm *shm)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));
	*sink = (struct sink){ .shm = shm, .lock = PTHREAD_MUTEX_INITIALIZER };
	return sink;
}

void sink_destroy(struct sink *sink)
{
	if (sink)
		observations_free(&sink->queue);
	free(sink);
}

/** Later ones depend on the others. */
static bool may_drop(const struct observation *head)
{
	return head->time && head->kind != OBSERVED_TASK_BEGIN && head->kind != OBSERVED_TASK_END;
}

/** The time 0 is that of definitions. */
static struct observation dated(struct observation head, uint64_t time)
{
	head.time = max_u64(time, 1);
	return head;
}

/** One that is dropped is counted. */
static void add(struct sink *sink, struct observation head, const void *data, size_t size)
{
	pthread_mutex_lock(&sink->lock);
	size_t queued = sink->queue.bytes;
	if (queued > MAX_QUEUED_BYTES && may_drop(&head))
		sink->dropped++;
	else
		memcpy(observations_add(&sink->queue, &head, size)->data, data, size);
	pthread_mutex_unlock(&sink->lock);
	if (queued > BATCH_BYTES && sink->shm)
		shm_wake_drain(sink->shm);
}

static void add_text(struct sink *sink, struct observation head, const char *text)
{
	add(sink, head, text, strlen(text) + 1);
}

static uint32_t next_id(struct sink *sink, uint32_t *last)
{
	LOCK_FOR_SCOPE(sink);
	return ++*last;
}

uint32_t sink_location(struct sink *sink, const char *name)
{
	uint32_t id = next_id(sink, &sink->last_location);
	add_text(sink, COLLECTED(LOCATION, .id = id), name);
	return id;
}

static void add_member(struct sink *sink, uint32_t metric, const struct metric_member *member)
{
	const char *unit = member->unit ? member->unit : "";
	const char *description = member->description ? member->description : "";
	size_t size = strlen(member->name) + strlen(unit) + strlen(description) + 3;
	struct observation head = COLLECTED(MEMBER, .id = metric);
	LOCK_FOR_SCOPE(sink);
	char *data = (char *)observations_add(&sink->queue, &head, sizeof(*member) + size)->data;
	char *name_copy = data + sizeof(*member);
	char *unit_copy = stpcpy(name_copy, member->name) + 1;
	char *description_copy = stpcpy(unit_copy, unit) + 1;
	stpcpy(description_copy, description);
	struct metric_member copy = *member;
	copy.name = name_copy;
	copy.unit = unit_copy;
	copy.description = description_copy;
	memcpy(data, &copy, sizeof(copy));
}

uint32_t sink_metric(struct sink *sink, const struct metric_member *members, size_t count)
{
	uint32_t id = next_id(sink, &sink->last_metric);
	for (size_t i = 0; i < count; i++)
		add_member(sink, id, &members[i]);
	return id;
}

uint32_t sink_scoped_metric(struct sink *sink, uint32_t metric, uint32_t location,
			    enum metric_scope scope, uint32_t number)
{
	uint32_t id = next_id(sink, &sink->last_metric);
	uint64_t data[] = { metric, scope, number };
	add(sink, COLLECTED(SCOPE, .id = id, .location = location), data, sizeof(data));
	return id;
}

void sink_reading(struct sink *sink, uint32_t location, uint32_t metric, uint64_t time,
		  const union metric_value *values, size_t count)
{
	struct observation head =
		COLLECTED(READING, .id = metric, .location = location, .count = (uint32_t)count);
	add(sink, dated(head, time), values, count * sizeof(*values));
}

uint32_t sink_syscall_name(struct sink *sink, const char *name)
{
	uint32_t id = next_id(sink, &sink->last_syscall);
	add_text(sink, COLLECTED(SYSCALL_NAME, .id = id), name);
	return id;
}

void sink_syscall(struct sink *sink, const struct syscall_event *event)
{
	add(sink, dated(COLLECTED(SYSCALL, .id = event->call), event->time), event, sizeof(*event));
}

uint32_t sink_block_device(struct sink *sink, const char *path)
{
	uint32_t id = next_id(sink, &sink->last_location);
	add_text(sink, COLLECTED(DEVICE, .id = id), path);
	return id;
}

void sink_block_event(struct sink *sink, uint32_t device, const struct block_event *event)
{
	add(sink, dated(COLLECTED(BLOCK_EVENT, .location = device), event->time), event,
	    sizeof(*event));
}

static void add_of_task(struct sink *sink, struct observation head, uint64_t time,
			struct device_task task, uint64_t number, const void *rest, size_t size)
{
	AUTO_FREE struct collected_task *data = xcalloc(1, sizeof(*data) + size);
	data->name = task;
	data->number = number;
	if (size)
		memcpy(data->rest, rest, size);
	add(sink, dated(head, time), data, sizeof(*data) + size);
}

void sink_task_begin(struct sink *sink, struct device_task task, uint64_t time, uint64_t period,
		     const char *program)
{
	program = program ? program : "";
	add_of_task(sink, COLLECTED(TASK_BEGIN), time, task, period, program, strlen(program) + 1);
}

void sink_task_sample(struct sink *sink, struct device_task task, uint64_t time, uint64_t address)
{
	add_of_task(sink, COLLECTED(TASK_SAMPLE), time, task, address, NULL, 0);
}

void sink_task_reading(struct sink *sink, struct device_task task, uint32_t metric, uint64_t time,
		       const union metric_value *values, size_t count)
{
	add_of_task(sink, COLLECTED(TASK_READING, .id = metric, .count = (uint32_t)count), time,
		    task, 0, values, count * sizeof(*values));
}

void sink_task_end(struct sink *sink, struct device_task task, uint64_t time)
{
	add_of_task(sink, COLLECTED(TASK_END), time, task, 0, NULL, 0);
}

bool sink_has_room(struct sink *sink)
{
	LOCK_FOR_SCOPE(sink);
	return sink->queue.bytes < MAX_QUEUED_BYTES / 2;
}

void sink_property(struct sink *sink, const char *name, const char *value)
{
	AUTO_FREE char *text = xasprintf("%s=%s", name, value);
	add_text(sink, COLLECTED(PROPERTY), text);
}

__attribute__((format(printf, 3, 0))) static void
add_sentence(struct sink *sink, struct observation head, const char *format, va_list values)
{
	char sentence[MAX_SENTENCE];
	vsnprintf(sentence, sizeof(sentence), format, values);
	add_text(sink, head, sentence);
}

void sink_note(struct sink *sink, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	add_sentence(sink, (struct observation){ .kind = OBSERVED_NOTE }, format, values);
	va_end(values);
}

void sink_loss(struct sink *sink, uint64_t count, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	add_sentence(sink, (struct observation){ .kind = OBSERVED_LOSS, .lost_count = count },
		     format, values);
	va_end(values);
}

void sink_collect(struct sink *sink, struct observations *to)
{
	LOCK_FOR_SCOPE(sink);
	observations_move(&sink->queue, to);
	if (sink->dropped)
		queue_loss(to, 0, sink->dropped,
			   "system events came faster than the writer could take them; choose "
			   "fewer, or leave it a core");
	sink->dropped = 0;
}
