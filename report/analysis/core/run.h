/* The recorded run as all analyses see it, and the calls of an analysis. Times are nanoseconds. */
#pragma once

#include "base/string_set.h"
#include "otf2/event.h"
#include "report/analysis/core/arithmetic.h"
#include "report/analysis/core/region_kinds.h"
#include "report/analysis/core/table.h"

/* The frames that stand for CPU time without samples. */
#define KERNEL_NAME "<kernel>"
#define PAGE_FAULTS_NAME "<page faults>"
#define UNSAMPLED_NAME "<unsampled>"

/**
 * Each analysis defines this for itself. It starts as zeros. The run and all that it holds last
 * until the program exits, so an analysis frees only what it does not keep.
 */
struct state;

typedef void event_handler(struct state *state, const struct event *event);

/** One line of analyses.c. Every call is optional. */
struct analysis {
	size_t state_size;
	/** @return false if the trace has nothing for it. Only add_tables is called then. */
	bool (*init)(struct state *state, struct run *run);
	/** Sees each event before any handler, and may change it. @return false to hide it. */
	bool (*filter)(struct state *state, struct event *event);
	event_handler *on[EVENT_KINDS];
	/** Follows the last event. Adds findings, and completes what other analyses use. */
	void (*finish)(struct state *state);
	/** Follows the finish of all analyses. */
	void (*add_tables)(struct state *state, struct run *run);
};

struct analysis_instance {
	const struct analysis *analysis;
	struct state *state;
	bool is_active;
};

/** What functions, lines and call paths are weighed by. */
enum measure {
	MEASURE_CPU_TIME,
	MEASURE_ELAPSED_TIME, /**< From Enter to Leave, where nothing tells when a thread ran. */
	MEASURE_EVENTS,	      /**< The sampled event, which is not a clock. */
	MEASURE_SAMPLES,      /**< Of such an event, with a period that the kernel has varied. */
};

static inline bool is_time(enum measure measure)
{
	return measure == MEASURE_CPU_TIME || measure == MEASURE_ELAPSED_TIME;
}

enum thread_state {
	THREAD_ABSENT,
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_PREEMPTED,
	THREAD_NOT_RECORDED,
	THREAD_STATES,
};

/** What all analyses know of a location. */
struct thread {
	uint64_t time_in[THREAD_STATES], since;
	enum thread_state state;
	uint64_t samples, migrations;

	uint64_t tracer_time; /**< An estimate of what lo2s has held it up by, so far. */
	uint32_t location;
	uint32_t last_sample; /**< A context, or NONE. */
	uint32_t last_file;   /**< Of its last I/O call, or NONE. */
	bool is_listed;	      /**< It is a thread of the program, and the selection has it. */
	bool waits_in_openmp, is_worker;
	bool is_cpu;	  /**< It is a CPU of system mode. */
	bool is_idle_cpu; /**< No thread is on that CPU now. */
};

/** What recording has cost the program's threads, summed over them. */
struct tracer_cost {
	uint64_t cpu_time;
	uint64_t wait_time; /**< For the writer to empty a ring. */
	uint64_t preempted; /**< By the writer, at most. */
};

/** The sample that is being taken. */
struct current_sample {
	uint64_t amount;
	uint64_t time;	 /**< The same if its event is a clock, and otherwise 0. */
	uint64_t missed; /**< The kernel time since its thread's last sample. */
	bool is_tracers, waits;
};

/** Time off the CPU that the clocks of some regions have missed, as it or they are folded. */
struct hidden_off_cpu {
	uint64_t time;	/**< 0 if the event at hand tells of none. */
	uint32_t scope; /**< The innermost region that it lay in. */
	/** The innermost whose clocks have seen it. NONE if it is folded itself, as none has then.
	 */
	uint32_t seen_by;
	bool is_preempted;
};

struct thread_array {
	const char *items;
	size_t item_size;
};

struct run {
	const struct trace *trace;
	struct selection selection;
	const struct run *baseline; /**< NULL without one. */
	uint64_t duration;
	bool has_mpi; /**< The trace has ranks, or MPI's code. */

	/* These follow the events. */
	uint64_t now; /**< Of the event being taken, whose own time leaves out pauses. */
	struct current_sample sample;
	uint32_t folded_scope; /**< The innermost folded region of that sample, or NONE. */
	bool is_in_quick_lock; /**< That region takes a lock, and has seldom had to wait. */
	struct hidden_off_cpu hidden;
	struct thread *threads; /**< By location. */
	uint64_t samples, folded_instances;
	bool has_scheduling;

	/* These are known after the last event. The report opens with them. */
	uint64_t paused;	       /**< The part of the duration that is not recorded. */
	uint64_t undisturbed_duration; /**< An estimate of the run without pauses and preemption. */
	enum measure measure;
	uint64_t cpu_time;    /**< 0 if unknown. */
	uint64_t stolen_time; /**< What a virtual machine's host may have cost the run. */
	struct tracer_cost tracer;
	bool shows_libraries; /**< See enum code_view. */
	uint64_t other_work;  /**< What other programs on the node have cost the run, if much. */
	size_t listed_threads;
	size_t recorded_cpus; /**< The selected ones of system mode. */
	uint32_t cpus;	      /**< Those that a thread was seen on. */

	ARRAY(struct finding) findings;
	ARRAY(struct table *) tables;

	/* Private to core/ and analyses.c. */
	ARRAY(struct analysis_instance) analyses;
	ARRAY(struct thread_array) thread_arrays;
	uint8_t *region_kinds;
	ARRAY(uint32_t) mpi_calls;   /**< By context. */
	ARRAY(uint8_t) wait_reasons; /**< The same, plus one. */
	struct pauses *pauses;	     /**< NULL without any. */
	struct user_code *user_code;
	ARRAY(struct small_findings) small_findings;
};

void run_init(struct run *run, const struct trace *trace, const struct selection *selection);
/** For the functions by which an analysis offers its results to others. */
struct state *run_state(const struct run *run, const struct analysis *analysis);

/**
 * Adds a table of an ARRAY's items. The caller may set the optional members of the result.
 *
 * @param name Its key in JSON, "group.key" for one inside an object, or NULL to leave it out.
 */
#define add_table(run, name, title, array, describer)                                              \
	run_add_table(run, name, title,                                                            \
		      (struct table){ TABLE_ITEMS(array), .describe = (describer) })
struct table *run_add_table(struct run *run, const char *name, const char *title,
			    struct table table);
/** Adds one item's cells to a JSON object. @param group NULL for the outermost. */
void add_record(struct run *run, const char *group, const void *item, row_describer *describe);

/** An array of zeros, with an item for each of the trace's @p kind. */
#define RUN_ARRAY(run, kind, type) ((type *)xcalloc((run)->trace->kind.count + 1, sizeof(type)))

/** The same by location, for items that most events touch. They are fetched ahead of time. */
#define THREAD_ARRAY(run, type) ((type *)run_add_thread_array(run, sizeof(type)))
void *run_add_thread_array(struct run *run, size_t item_size);

/** An amount for each context. */
typedef ARRAY(uint64_t) context_amounts;

void add_to_context(context_amounts *amounts, uint32_t context, uint64_t amount);

bool has_region_kind(const struct run *run, enum region_kind kind);
/** The outermost context on a call path that is MPI's code, or NONE. */
uint32_t mpi_call_of(struct run *run, uint32_t context);

static inline bool is_in_mpi(struct run *run, uint32_t context)
{
	return run->has_mpi && mpi_call_of(run, context) != NONE;
}

static inline uint32_t region_of(const struct run *run, uint32_t context)
{
	return run->trace->contexts.items[context].region;
}

static inline const char *name_of(const struct run *run, uint32_t context)
{
	return run->trace->regions.items[region_of(run, context)].name;
}

/** The line that a context executes, which need not be the user's. */
static inline struct source_location source_at(const struct run *run, uint32_t context)
{
	const struct context *at = &run->trace->contexts.items[context];
	return (struct source_location){ at->file, name_of(run, context), at->line };
}

static inline enum region_kind kind_of(const struct run *run, uint32_t context)
{
	return run->region_kinds[region_of(run, context)];
}

/** Whether the context is the one around a whole thread, which call paths leave out. */
static inline bool is_thread_root(const struct run *run, uint32_t context)
{
	return kind_of(run, context) == REGION_THREAD_ROOT;
}

/** The file name of the binary that holds a context's frame; empty if that is not known. */
const char *binary_at(const struct run *run, uint32_t context);

bool is_openmp_runtime(const struct run *run, uint32_t context);

/** On a pipe, a socket or a terminal, a slow call only shows that the other side is busy. */
bool is_storage(const char *path);

static inline bool is_block_request(const struct run *run, const struct event *event)
{
	return event->file != NONE && run->trace->files.items[event->file].is_block_device;
}

/** A clock that runs while the thread is in that state. */
static inline uint64_t thread_clock(const struct thread *thread, enum thread_state state,
				    uint64_t now)
{
	return thread->time_in[state] + (thread->state == state ? now - thread->since : 0);
}

/** A clock that runs while other programs, or lo2s, keep the thread from its work. */
static inline uint64_t hindered_clock(const struct thread *thread, uint64_t now)
{
	return thread_clock(thread, THREAD_PREEMPTED, now) + thread->tracer_time;
}

/** What every share of the run is a share of. */
static inline uint64_t recorded_time(const struct run *run)
{
	return run->duration - run->paused;
}

/** How much of the threads' time is due to lo2s. */
static inline double tracer_share(const struct run *run)
{
	const struct tracer_cost *cost = &run->tracer;
	uint64_t off_cpu = cost->wait_time + cost->preempted;
	return ratio(cost->cpu_time + off_cpu, run->cpu_time + off_cpu, 0);
}

static inline bool tracer_cost_is_large(const struct run *run)
{
	return tracer_share(run) >= 0.1 && run->cpu_time >= 50 * NS_PER_MS;
}
