/* The data of the observations that come through a collector's sink. */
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

struct collected_task {
	struct device_task name;
	uint64_t number;
	uint64_t rest[];
};
