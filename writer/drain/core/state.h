/* The processes and threads of the program, at the time that the drain has reached. */
#pragma once

#include "base/procfs.h"
#include "protocol/observation.h"
#include "writer/drain/core/definitions.h"
#include "writer/drain/core/setup.h"
#include "writer/drain/core/totals.h"
#include "writer/drain/core/tracer_frames.h"
#include "writer/drain/module_list.h"

/** A frame takes at least one word of the largest stack that a sample copies. */
#define MAX_FRAMES 8192

#define DRAIN_MODULE_NUMBER(name) DRAIN_MODULE_##name,
enum {
	DRAIN_MODULES(DRAIN_MODULE_NUMBER) DRAIN_MODULE_COUNT
};

/*
 * A module keeps its own state in parts that only it defines: thread->io is a struct io_thread,
 * process->io a struct io_process, and state->io a struct io_run.
 */
#define THREAD_PART(name) struct name##_thread *(name);
#define PROCESS_PART(name) struct name##_process *(name);
#define RUN_PART(name) struct name##_run *(name);
#define PARTS_OF_MODULES(PART)                                                                     \
	union {                                                                                    \
		struct {                                                                           \
			DRAIN_MODULES(PART)                                                        \
		};                                                                                 \
		void *parts[DRAIN_MODULE_COUNT];                                                   \
	}

/** A process inherits it, and keeps it across exec. */
enum pause_state {
	PAUSE_NONE,
	PAUSE_UNTIL_RESUMED,
	PAUSE_FOR_GOOD,
};

struct process {
	struct drain_state *state;
	int pid, parent_pid;
	uint32_t id, parent_id; /**< 0 until it is defined in the spool, as with threads. */
	uint32_t rank;		/**< Its MPI rank plus one, or 0. */
	char name[TASK_NAME_SIZE];
	/** Only an event ring has named it. That could be any process, so its /proc is not read. */
	bool is_unconfirmed;
	ARRAY(struct thread *) threads;

	struct address_space *space;
	uint64_t mappings_read_at;
	struct jit *jit; /**< NULL until a sample meets code without a file. */

	enum pause_state pause;
	uint64_t events;	       /**< Its records, samples and switches so far. */
	bool is_folding;	       /**< One of its threads has begun to. */
	ARRAY(uint64_t) pause_changes; /**< When it was last paused or resumed. */
	PARTS_OF_MODULES(PROCESS_PART);
};

/** A frame that is waiting for a call to return. All zeros matches no frame. */
struct frame_mark {
	const struct dso *dso;
	uint64_t offset;
	uint64_t return_slot; /**< 0 where it is not known. */
};

/** Where on the stack a region was entered. See entry_frame.h. */
struct entry_frame {
	struct frame_mark call;	  /**< The frame that opened the region, while in that call. */
	struct frame_mark caller; /**< Its caller, for a region that goes on after the call. */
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
	SCOPE_MPI_CALL,
};

/** Where an OpenMP directive is in the code. */
struct directive {
	struct code_address address;
	bool is_function; /**< The address is the entry of its outlined body. */
};

/** Something that a thread has begun and must end. Scopes nest. */
struct scope {
	enum scope_type type;
	enum spool_kind opening; /**< The event that opens it, which implies the closing one. */
	uint64_t fields[2];	 /**< Of that event. */
	uint64_t key;
	uint32_t node;	      /**< The parent of the nodes inside the scope. */
	uint32_t region;      /**< Of that node, whose address is the directive's; or 0. */
	bool has_body;	      /**< In it, a runtime calls a function of the program. */
	bool ends_with_frame; /**< No record may end it; its function's return does. */
	struct entry_frame entry_frame;
	uint32_t operation_handles[2]; /**< Of the I/O operations that have begun in it. */

	struct team *team;	    /**< Of a fork or a team. */
	struct directive directive; /**< Of a construct or a runtime call. */
	uint64_t task;		    /**< The id of an explicit task. */
	uint32_t task_base;	    /**< The parent of that task's node. */
	uint32_t kernel_region;	    /**< For a runtime call's kernels, if they have no names. */
	struct totals_key totals;   /**< What its instances are folded into. The node is not set. */
	/* The drain can fold a call that no thread has folded, by taking its events back. */
	bool is_foldable, has_mark;
	struct spool_mark mark;
	uint64_t start, kept_events;
	uint64_t bytes, requested;
};

typedef ARRAY(struct scope) scope_list;

enum cpu_state {
	CPU_UNKNOWN,
	CPU_RUNNING,
	CPU_BLOCKED,
	CPU_PREEMPTED,
};

struct paused_thread {
	struct spool_stream *stream; /**< The thread's own, put aside; NULL unless it is paused. */
	size_t shown_scopes;	     /**< Those that were open before the pause, and still are. */
	uint64_t since;
	uint32_t node; /**< Of <paused>, once that has been entered. */
};

/** The copy of a thread's stack that precedes a record with CALL_PATH_SENT. */
struct sent_stack {
	ARRAY(char) bytes;
	uint64_t key, pc, sp, fp;
};

/** What the writer has seen of the wait that a thread is in. All zeros if it has not looked. */
struct known_wait {
	uint32_t node;	 /**< The parent of <blocked>. */
	uint32_t holder; /**< The node that the lock's holder is in, or 0. */
	uint64_t period;
};

struct thread {
	struct drain_state *state;
	struct process *process;
	size_t index; /**< In its process's list. */
	int tid;
	uint32_t id;
	char name[TASK_NAME_SIZE];

	struct spool_stream *stream;	    /**< NULL while nothing is to be written. */
	struct spool_stream *metric_stream; /**< NULL until its metric location has a reading. */
	uint64_t last_time;
	scope_list scopes;
	struct totals_table totals;
	bool is_in_folded_team; /**< Its records of that instance came only because they are old. */
	uint64_t kept_events;	/**< Counts those that cannot be taken back with a call. */
	struct paused_thread paused;
	struct sent_stack sent_stack;

	enum cpu_state cpu_state;
	int cpu, shown_cpu;
	int last_shown_cpu;	   /**< That was a CPU. */
	int64_t unseen_migrations; /**< Neither an event nor a total has them yet. */
	uint64_t may_run_since; /**< It was found ready, and has run since if it leaves a CPU first.
				 */
	uint64_t off_since;
	uint32_t off_parent; /**< The folded node that it left the CPU in, or ROOT_NODE. */
	uint32_t off_node;   /**< Of <blocked> or <preempted>, once that has been entered. */
	struct known_wait wait;
	uint32_t last_sample; /**< Its node; 0 if it was not kept. */
	PARTS_OF_MODULES(THREAD_PART);
};

struct drain_state {
	struct drain_setup setup;
	const struct drain_module *const *module_table;
	struct definitions defs;
	struct budget budget;
	bool are_totals_closed;
	bool are_totals_due; /**< At the current checkpoint. */
	/** NULL, or the scopes of the folded site in which the observation at hand was made. */
	const scope_list *folded_scopes;
	struct metrics *metrics;
	struct hash_map processes, threads; /**< By pid and by tid. */
	struct observations inbox;

	uint64_t time;	    /**< Of the current checkpoint, or the end. */
	bool before_window; /**< Under --delay, tasks are followed but no event is written. */
	bool is_finishing;
	const char *io_remedy;	  /**< See drain_finish(). */
	uint64_t damaged_records; /**< Those that made no sense, and are not yet reported. */
	uint32_t blocked_region, preempted_region;
	/** NULL, or writes readings where the program enters or leaves a region of its own. */
	void (*at_region_boundary)(struct thread *thread, uint64_t time);

	struct unwinder *unwinder;
	struct frame *frames; /**< Scratch space for one call stack. */
	struct own_calls own_calls;
	struct call_paths *call_paths;
	struct dso jit;
	uint64_t jit_name_count;
	PARTS_OF_MODULES(RUN_PART);
};

static inline struct process *process_find(const struct drain_state *state, int pid)
{
	return hash_map_get_pointer(&state->processes, (uint64_t)pid, 0);
}

static inline struct thread *thread_find(const struct drain_state *state, int tid)
{
	return hash_map_get_pointer(&state->threads, (uint64_t)tid, 0);
}

/** Whether the process has had the events that are all kept. */
static inline bool process_is_folded(const struct process *process)
{
	return process->is_folding ||
	       budget_is_past_first(&process->state->budget, process->events);
}

static inline unsigned process_weight_bits(const struct process *process)
{
	return process_is_folded(process) ? process->state->budget.weight_bits : 0;
}

/** The scopes that a thread is in, with those that it has not recorded. */
static inline const scope_list *scopes_of(const struct thread *thread)
{
	return thread->state->folded_scopes ? thread->state->folded_scopes : &thread->scopes;
}

#define for_each_thread(thread, state)                                                             \
	hash_map_for_each_pointer (struct thread, thread, &(state)->threads)
