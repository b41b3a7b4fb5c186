/* The drain's picture of the program: its processes and threads at the time reached so far. */
#pragma once

#include "base/procfs.h"
#include "writer/drain/accelerators/state.h"
#include "writer/drain/api/state.h"
#include "writer/drain/call_paths.h"
#include "writer/drain/collected.h"
#include "writer/drain/counters.h"
#include "writer/drain/cpus.h"
#include "writer/drain/io/state.h"
#include "writer/drain/openmp/state.h"
#include "writer/drain/tracer_frames.h"
#include "writer/drain/unrecorded.h"

/** A frame takes at least one word of the largest stack that a sample copies. */
#define MAX_FRAMES 8192

struct process {
	int pid;
	uint32_t id; /**< 0 until the spool has heard of it, as with threads. */
	uint32_t parent_id;
	int parent_pid;
	uint32_t rank;	     /**< Its MPI rank plus one, or 0. */
	size_t allowed_cpus; /**< The most that were seen for one of its threads. */
	char name[TASK_NAME_SIZE];
	struct address_space *space;
	uint64_t mappings_read_at;
	ARRAY(struct thread *) threads;
	struct image image;
	struct io_process io;
	struct openmp_process openmp;
	struct accelerator_user *accelerators; /**< By enum accelerator; NULL until one is used. */
	enum pause_state pause;
	ARRAY(uint64_t) pause_changes; /**< When it was last paused or resumed. */
	struct jit *jit;	       /**< NULL until a sample meets code without a file. */
};

enum scope_type {
	SCOPE_IO_CALL, /**< key: the wrapper's frame. */
	SCOPE_RING_WAIT,
	SCOPE_FORK,
	SCOPE_TEAM,	 /**< key: the rank. */
	SCOPE_CONSTRUCT, /**< key: the enum omp_construct. */
	SCOPE_USER,	 /**< key: the region. */
	SCOPE_SYSCALL,
	SCOPE_RUNTIME_CALL, /**< key: the enum accelerator. */
};

/** Something that a thread has begun and must end. They nest. */
struct scope {
	enum scope_type type;
	enum spool_kind opening; /**< Which implies the event that closes it. */
	uint64_t fields[2];
	uint64_t key;
	uint32_t node;		       /**< What hangs below the scope hangs below this. */
	uint32_t operation_handles[2]; /**< Of the I/O operations that have begun in it. */
	struct team *team;	       /**< Of a fork or a team. */
	struct place place;	       /**< Of a construct. */
	uint64_t task;		       /**< The id, if that is a task. */
	uint32_t task_base;	       /**< The node that a task hangs below. */
	uint32_t kernel_region;	       /**< For a runtime call's kernels, if they have no names. */
	struct anchor anchor;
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

	struct spool_stream *stream;	    /**< NULL until there is something to write. */
	struct spool_stream *metric_stream; /**< The same for its metric location. */
	uint64_t last_time;
	ARRAY(struct scope) scopes;

	enum cpu_state cpu_state;
	int cpu, shown_cpu;
	uint64_t off_since;
	uint64_t preempted_time, affinity_read_at; /**< The second is a value of the first. */
	uint32_t off_node; /**< Of <blocked> or <preempted>, once that has been entered. */

	struct counters_thread counters;
	struct sent_stack sent_stack;
	struct io_thread io;
	struct openmp_thread openmp;
	struct api_thread api;
};

struct model {
	struct catalog catalog;
	struct unwinder *unwinder;
	struct hash_map processes, threads; /**< By pid and by tid. */
	uint32_t process_count, thread_count, metric_count;

	bool muted;	       /**< Everything is followed, but no event is written. */
	uint64_t window_start; /**< When muting ends; 0 without --delay. */
	bool scheduling;

	uint32_t blocked_region, preempted_region, ring_wait_region;
	uint32_t tracer_region; /**< 0 until it is needed. */
	struct own_calls own_calls;
	struct call_paths call_paths;
	struct collected_model collected;
	struct counters_model counters;
	struct cpus_model cpus;
	struct unrecorded unrecorded;
	struct io_model io;
	struct openmp_model openmp;
	struct api_model api;
	struct accelerator_model accelerators;
	struct module kernel, jit;
	uint64_t jit_name_count;
	uid_t program_user; /**< Taken for that of a process that is gone. */
	bool disassemble;
	struct frame *frames; /**< Scratch space for one call stack. */
	uint64_t samples, cut_stacks, broken_chains;
};
