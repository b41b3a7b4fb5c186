/* What collectors have put into the sink, on its way to the spool. */
#pragma once

#include "collectors/sink.h"
#include "writer/drain/accelerators/sampled.h"
#include "writer/drain/observation.h"

/** For observation.collected. Definitions have the time 0, so that they come before their use. */
enum collected_kind {
	COLLECTED_LOCATION, /**< id. data: its name. */
	COLLECTED_MEMBER,   /**< id: the metric. data: a struct metric_member, then its texts. */
	COLLECTED_SCOPE,    /**< id, location. data: the metric, enum metric_scope, the number. */
	COLLECTED_READING,  /**< id, location, count. data: the values. */
	COLLECTED_PROPERTY, /**< data: "NAME=value". */
	COLLECTED_SYSCALL_NAME, /**< id. data: the name. */
	COLLECTED_SYSCALL,	/**< id. data: a struct syscall_event. */
	COLLECTED_DEVICE,	/**< id: its location. data: its path. */
	COLLECTED_BLOCK_EVENT,	/**< location. data: a struct block_event. */
	/* The data of these is a struct collected_task. */
	COLLECTED_TASK_BEGIN,	/**< number: the period. rest: its program's path. */
	COLLECTED_TASK_SAMPLE,	/**< number: the address. */
	COLLECTED_TASK_READING, /**< id, count. rest: the values. */
	COLLECTED_TASK_END,
};

struct collected_task {
	struct device_task name;
	uint64_t number;
	uint64_t rest[];
};

struct collected_location {
	uint32_t id;
	uint32_t handle; /**< Of a block device. */
	struct spool_stream *stream;
};

/** The sink's ids, and what the spool calls the same things. */
struct collected_model {
	ARRAY(struct collected_location) locations;
	ARRAY(uint32_t) metrics;
	ARRAY(uint32_t) syscall_regions;
	struct sampled_devices sampled;
};

struct model;

void collected_observe(struct model *model, const struct observation *seen);
void collected_deinit(struct collected_model *collected);
