/* The drain's picture of the program: its processes and threads at the time reached so far. */
#pragma once

#include "common/procfs.h"
#include "common/records.h"
#include "writer/drain/catalog.h"

struct process {
	int pid;
	uint32_t id; /**< 0 until the spool has heard of it, as with threads. */
	uint32_t parent_id;
	int parent_pid;
	char name[TASK_NAME_SIZE];
	struct address_space *space;
	uint64_t mappings_read_at;
	ARRAY(struct thread *) threads;
	struct table descriptors; /**< By number; see descriptors.h. */
	struct table teams;	  /**< By instance; see openmp.c. */
};

enum scope_type {
	SCOPE_IO_CALL, /**< key: the wrapper's frame. */
	SCOPE_RING_WAIT,
	SCOPE_FORK, /**< key: the instance, as for the next two. */
	SCOPE_TEAM,
	SCOPE_PARALLEL,
	SCOPE_CONSTRUCT, /**< key: the enum omp_construct. */
};

/** Something that a thread has begun and must end. They nest. */
struct scope {
	enum scope_type type;
	enum spool_kind opening; /**< Which implies the event that closes it. */
	uint64_t fields[2];
	uint64_t key;
	uint32_t node;		   /**< What hangs below the scope hangs below this. */
	uint32_t operation_handle; /**< Of an I/O operation that has begun in it. */
	uint64_t operation_id;
};

enum cpu_state {
	CPU_UNKNOWN,
	CPU_RUNNING,
	CPU_BLOCKED,
	CPU_PREEMPTED,
};

struct thread {
	struct model *model;
	struct process *process;
	size_t index; /**< In its process's list. */
	int tid;
	uint32_t id;
	char name[TASK_NAME_SIZE];

	struct spool_stream *stream; /**< NULL until there is something to write. */
	uint64_t last_time;
	ARRAY(struct scope) scopes;

	enum cpu_state cpu_state;
	int cpu, shown_cpu;
	uint64_t off_since;
	uint32_t off_node; /**< Of <blocked> or <preempted>, once that has been entered. */
};

struct model {
	struct catalog catalog;
	struct unwinder *unwinder;
	struct table processes, threads; /**< By pid and by tid. */
	uint32_t process_count, thread_count, handle_count, series_count;
	struct table series;

	bool muted; /**< Everything is followed, but no event is written. */
	bool scheduling;

	uint32_t blocked_region, preempted_region, truncated_region, ring_wait_region;
	uint32_t io_regions[IO_CALL_COUNT];
	uint32_t parallel_region, construct_regions[OMP_CONSTRUCT_COUNT];
	struct module kernel;
	struct frame *frames; /**< Scratch space for one call stack. */
	uint64_t samples, cut_stacks;
};
