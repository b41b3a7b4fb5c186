/* What the collectors of system-level data hand to the drain, as OBSERVED_COLLECTED. */
#pragma once

#include "protocol/accelerator.h"
#include "protocol/metric.h"

struct syscall_event {
	uint64_t time;
	int32_t pid, tid, cpu;
	uint32_t call; /**< From sink_syscall_name(), or 0 for the end of the thread's call. */
	int32_t error; /**< Of an end. */
};

enum block_stage {
	BLOCK_BEGIN,
	BLOCK_ISSUE,
	BLOCK_COMPLETE,
	BLOCK_CANCEL,
};

enum block_mode {
	BLOCK_READ,
	BLOCK_WRITE,
	BLOCK_FLUSH,
};

struct block_event {
	uint64_t time, request;
	uint64_t bytes; /**< Requested at the beginning, and moved at completion. */
	uint64_t offset;
	enum block_stage stage;
	enum block_mode mode;
	int error;
};

/** A task that is sampled on an accelerator. After its end, its id may begin again. */
struct device_task {
	enum accelerator accelerator;
	uint32_t device;
	int32_t id;
};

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
