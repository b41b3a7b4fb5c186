/*
 * Where collectors put what they measure. Any thread may call these; everything is copied. Times
 * are on the run's clock, and on one location they must not fall. Ids count from 1.
 */
#pragma once

#include "protocol/collected.h"
#include "protocol/observation.h"
#include "protocol/shm.h"

struct sink;

/** @param shm For waking the drain when the queue fills. May be NULL. */
struct sink *sink_create(struct shm *shm);
void sink_destroy(struct sink *sink);
/** Moves the queue to the end of @p to. */
void sink_collect(struct sink *sink, struct observations *to);

/** A location for readings, such as "metrics for cpu 3". */
uint32_t sink_location(struct sink *sink, const char *name);
/** One serves any number of locations. @param count From 1 to MAX_METRIC_MEMBERS. */
uint32_t sink_metric(struct sink *sink, const struct metric_member *members, size_t count);
/** The same metric as one location measures it for a part of the machine. */
uint32_t sink_scoped_metric(struct sink *sink, uint32_t metric, uint32_t location,
			    enum metric_scope scope, uint32_t number);
/** @param count That of the metric's members. */
void sink_reading(struct sink *sink, uint32_t location, uint32_t metric, uint64_t time,
		  const union metric_value *values, size_t count);

uint32_t sink_syscall_name(struct sink *sink, const char *name);
/** Only for a collector that is merged. */
void sink_syscall(struct sink *sink, const struct syscall_event *event);

uint32_t sink_block_device(struct sink *sink, const char *path);
void sink_block_event(struct sink *sink, uint32_t device, const struct block_event *event);

/** @param program The path of its executable, or NULL. */
void sink_task_begin(struct sink *sink, struct device_task task, uint64_t time, uint64_t period,
		     const char *program);
void sink_task_sample(struct sink *sink, struct device_task task, uint64_t time, uint64_t address);
/** @param count That of the metric's members. */
void sink_task_reading(struct sink *sink, struct device_task task, uint32_t metric, uint64_t time,
		       const union metric_value *values, size_t count);
void sink_task_end(struct sink *sink, struct device_task task, uint64_t time);

/** For a collector that can wait. Some time after this turns false, readings are dropped. */
bool sink_has_room(struct sink *sink);

/** The archive property LO2S::<name>. @param name Words in capitals, joined by "::". */
void sink_property(struct sink *sink, const char *name, const char *value);
/** A sentence for the summary. */
void sink_note(struct sink *sink, const char *format, ...) PRINTF_LIKE(2);
/** So many more events were lost. Give the cause and the remedy, the same words each time. */
void sink_loss(struct sink *sink, uint64_t count, const char *format, ...) PRINTF_LIKE(3);

/* For the collectors that keep their own queue of observations. */

static inline struct observation task_observation(enum observation_kind kind, uint64_t time,
						  int pid, int tid)
{
	return (struct observation){
		.time = time, .kind = kind, .pid = pid, .tid = tid, .cpu = NO_CPU
	};
}

/** @param sentence The cause and the remedy, in the same words each time. */
static inline void queue_loss(struct observations *queue, uint64_t time, uint64_t count,
			      const char *sentence)
{
	struct observation loss = { .time = time, .kind = OBSERVED_LOSS, .lost_count = count };
	observations_add_text(queue, &loss, sentence, KIB);
}

static inline void queue_note(struct observations *queue, uint64_t time, const char *sentence)
{
	struct observation note = { .time = time, .kind = OBSERVED_NOTE };
	observations_add_text(queue, &note, sentence, KIB);
}
