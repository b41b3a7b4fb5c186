/* What the writer learns about tasks from outside them: from perf, BPF and /proc. */
#pragma once

#include "base/memory.h"
#include "protocol/waits.h"

enum observation_kind {
	OBSERVED_SAMPLE,     /**< data: kernel and user frames innermost first, registers, stack. */
	OBSERVED_PAGE_FAULT, /**< The same. It stands for PAGE_FAULT_PERIOD of them. */
	OBSERVED_WAIT,	     /**< A blocked thread's state. data: its stack. */
	OBSERVED_SWITCH_IN,
	OBSERVED_BLOCK,
	OBSERVED_PREEMPTION,
	OBSERVED_FORK,	/**< Of a thread or a process. */
	OBSERVED_FOUND, /**< A task that may have been running for a while. data: its name. */
	OBSERVED_EXIT,
	OBSERVED_GONE, /**< It ended at some earlier time. For a first thread: its process did. */
	OBSERVED_NAME, /**< data: the new name. */
	OBSERVED_EXEC, /**< data: the new name. */
	OBSERVED_MAPPING,     /**< data: the path. */
	OBSERVED_IO,	      /**< data: a struct io_record, and a zero. */
	OBSERVED_IO_RECORDED, /**< The library or BPF records the process until its next exec. */
	OBSERVED_RANK,
	OBSERVED_KERNEL,   /**< data: a struct kernel_reading. */
	OBSERVED_COUNTERS, /**< data: a union metric_value for each member of the metric. */

	OBSERVED_CPU_START,  /**< Its records begin. tid: UNSEEN_TASK, or 0 if unknown. */
	OBSERVED_CPU_SWITCH, /**< To pid and tid, from those of the parent. 0 is the idle task. */
	OBSERVED_LOSS,	     /**< data: a sentence with the cause and the remedy. */
	OBSERVED_NOTE,	     /**< data: a sentence. */
	OBSERVED_PROPERTY,   /**< data: "NAME=value". */

	/*
	 * From a collector's sink, with the fields of `collected` and the types of collected.h.
	 * Definitions have the time 0, so that they come before their use.
	 */
	OBSERVED_LOCATION, /**< id. data: its name. */
	OBSERVED_MEMBER,   /**< id: the metric. data: a struct metric_member, then its texts. */
	OBSERVED_SCOPE,	   /**< id, location. data: the metric, enum metric_scope, the number. */
	OBSERVED_READING,  /**< id, location, count. data: the values. */
	OBSERVED_SYSCALL_NAME, /**< id. data: the name. */
	OBSERVED_SYSCALL,      /**< id. data: a struct syscall_event. */
	OBSERVED_DEVICE,       /**< id: its location. data: its path. */
	OBSERVED_BLOCK_EVENT,  /**< location. data: a struct block_event. */
	/* The data of these is a struct collected_task. */
	OBSERVED_TASK_BEGIN,   /**< number: the period. rest: its program's path. */
	OBSERVED_TASK_SAMPLE,  /**< number: the address. */
	OBSERVED_TASK_READING, /**< id, count. rest: the values. */
	OBSERVED_TASK_END,
	OBSERVATION_KIND_COUNT,
};

/** A prime, so that samples do not fall into step with a loop over pages. */
#define PAGE_FAULT_PERIOD 1009

#define NO_CPU (-1)
/** The event set of all that system mode observes on the CPUs. */
#define CPU_WIDE_EVENT_SET UINT32_MAX
/** In place of the id of a task outside the cgroup. One that has been reaped has -1. */
#define UNSEEN_TASK (-2)
/** Two reports of a new task that are this close tell of one task, not of a reused id. */
#define SAME_FORK_NS (10 * NS_PER_MS)

struct observation {
	uint64_t time;
	uint64_t sequence; /**< Orders those of equal time. */
	enum observation_kind kind;
	int32_t pid, tid;
	int32_t cpu;	    /**< Where the task was running, or NO_CPU. */
	uint32_t event_set; /**< The set of perf events that saw it; later ones have higher numbers.
			     */
	uint16_t site;	    /**< For the drain: the folded site plus one, once it has looked. */
	bool inheritable;   /**< Children inherit that set. */
	union {
		struct {
			uint64_t address;
			uint64_t data_address; /**< Of a page fault. */
			uint32_t kernel_depth, user_depth;
			uint32_t register_count; /**< 0 without a user stack. */
			uint32_t stack_size;
			bool stack_filled; /**< The stack goes on beyond --stack-bytes. */
			bool in_kernel;
			uint8_t weight_bits; /**< Its period was the plan's times 2 to this power.
					      */
		} sample;
		struct {
			uint64_t pc, sp;
			uint64_t futex;	 /**< Its address, or 0. */
			uint32_t period; /**< The microseconds since the writer last looked. */
			int32_t holder;	 /**< The thread that a lock names as its owner, or 0. */
			uint32_t stack_size;
			uint8_t kind; /**< enum wait_kind */
		} wait;
		struct {
			int32_t pid, tid;
			bool blocked;	   /**< The found task is. */
			uint64_t cpu_time; /**< What the found task has used in its life. */
		} parent;
		struct {
			uint64_t start, size, file_offset, device, inode;
		} mapping;
		struct {
			uint32_t id, location, count;
		} collected;
		bool is_filtered; /**< A CPU's records tell only of a cgroup. */
		uint64_t lost_count;
		uint32_t rank;
		uint32_t counter_group; /**< Its place in the plan. */
	};
	uint64_t data[];
};

/** How often a thread's sampling period should have been doubled by now. */
typedef unsigned weight_bits_getter(void *argument, int tid);

/** For qsort, on an array of pointers. */
static inline int observation_compare(const void *left, const void *right)
{
	const struct observation *a = *(struct observation *const *)left;
	const struct observation *b = *(struct observation *const *)right;
	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->sequence < b->sequence ? -1 : 1;
}

/** So much in a queue wakes the drain. */
#define BATCH_BYTES MIB

/** Owns its items. */
struct observations {
	ARRAY(struct observation *) list;
	size_t bytes;
	uint64_t next_sequence;
};

/** @return The new item, with room for @p data_size bytes of data. */
static inline struct observation *observations_add(struct observations *queue,
						   const struct observation *head, size_t data_size)
{
	struct observation *added = xreallocarray(NULL, 1, sizeof(*added) + data_size);
	*added = *head;
	added->sequence = queue->next_sequence++;
	array_append(&queue->list, added);
	queue->bytes += sizeof(*added) + data_size;
	return added;
}

/** @param text Need not end with a zero before @p max_length. */
static inline void observations_add_text(struct observations *queue, const struct observation *head,
					 const char *text, size_t max_length)
{
	size_t length = strnlen(text, max_length);
	char *copy = (char *)observations_add(queue, head, length + 1)->data;
	memcpy(copy, text, length);
	copy[length] = '\0';
}

/** Leaves @p from empty. */
static inline void observations_move(struct observations *from, struct observations *to)
{
	array_for_each (item, &from->list)
		array_append(&to->list, *item);
	from->list.count = 0;
	from->bytes = 0;
}

static inline void observations_free(struct observations *queue)
{
	array_for_each (item, &queue->list)
		free(*item);
	array_free(&queue->list);
}
