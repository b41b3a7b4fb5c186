/* What the topics of the analysis share. A new one is a file and a row in analysis.c. */
#pragma once

#include "report/analysis/results.h"

typedef void event_handler(struct analysis *analysis, const struct event *event);

struct topic {
	/** @return false if the trace has nothing for it; nothing else is called then. */
	bool (*create)(struct analysis *analysis);
	event_handler *on[EVENT_KINDS];
	/** Fills in its results and adds its findings. */
	void (*finish)(struct analysis *analysis);
	void (*destroy)(struct analysis *analysis);
};

extern const struct topic threads_topic, profile_topic, openmp_topic, files_topic, metrics_topic;
extern const struct topic instructions_topic, user_regions_topic, counters_topic, syscalls_topic;
extern const struct topic block_devices_topic, energy_topic, ranks_topic, cpu_time_topic;
extern const struct topic contention_topic;

enum region_kind {
	REGION_CODE,
	REGION_THREAD_ROOT,
	REGION_BLOCKED,
	REGION_PREEMPTED,
	REGION_IO_CALL,
	REGION_PARALLEL,
	REGION_BARRIER,
	REGION_TASK_WAIT,
	REGION_LOCK_WAIT,
	REGION_LOCK_BODY,
	REGION_TASK,
	REGION_USER,
	REGION_PAUSED,
	REGION_SYSCALL,
	REGION_MPI,
	REGION_DEVICE_CALL,
	REGION_KERNEL,
	REGION_TRANSFER,
	REGION_TRACER, /**< Our own library, or its wait for the writer. */
	REGION_DYNAMIC_LOOP,
	REGION_NOT_RECORDED,
};

enum region_kind classify_region(const struct region *region);
bool has_region_kind(const struct analysis *analysis, enum region_kind kind);

static inline uint32_t region_of(const struct analysis *analysis, uint32_t context)
{
	return analysis->trace->contexts.items[context].region;
}

static inline const char *name_of(const struct analysis *analysis, uint32_t context)
{
	return analysis->trace->regions.items[region_of(analysis, context)].name;
}

static inline enum region_kind kind_of(const struct analysis *analysis, uint32_t context)
{
	return analysis->region_kinds[region_of(analysis, context)];
}

static inline bool is_off_cpu(enum region_kind kind)
{
	return kind == REGION_BLOCKED || kind == REGION_PREEMPTED;
}

/** A thread in such a call waits for something else than a CPU, even if it spins. */
static inline bool waits_for_device(enum region_kind kind)
{
	return kind == REGION_IO_CALL || kind == REGION_DEVICE_CALL;
}

static inline bool is_block_request(const struct analysis *analysis, const struct event *event)
{
	return event->file != NONE && analysis->trace->files.items[event->file].is_block_device;
}

/** Whether a series says which CPU runs a thread. */
static inline bool is_cpu_series(const struct series *series)
{
	return series->thread != NONE && !strcmp(series->name, CPU_METRIC);
}

/** Whether a value of such a series says that the thread runs. */
static inline bool names_cpu(double value)
{
	return value >= 0 && value < UINT32_MAX;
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

static inline uint64_t excess(uint64_t value, uint64_t limit)
{
	return value > limit ? value - limit : 0;
}

static inline void table_add(struct hash_map *sums, uint64_t a, uint64_t b, uint64_t amount)
{
	if (amount)
		hash_map_put(sums, a, b, hash_map_get(sums, a, b) + amount);
}

/** An amount for each context. */
typedef ARRAY(uint64_t) tally;

void tally_add(tally *amounts, uint32_t context, uint64_t amount);

/* accelerator_events.c */

extern const struct topic accelerators_topic;
/** Takes a stream's events, which no topic is to mistake for a thread's. */
void accelerators_take(struct analysis *analysis, const struct event *event);

/* cpus.c */

extern const struct topic cpus_topic;
/** Holds from the location's first event on. */
bool is_cpu_location(const struct analysis *analysis, uint32_t location);
/** Whether it is a CPU's location, and no thread is on that CPU. */
bool is_idle_cpu(const struct analysis *analysis, uint32_t location);
/** Whether it is read only because it holds samples of the selected threads. */
bool is_left_out_cpu(const struct analysis *analysis, uint32_t location);
/**
 * Call it once for each sample in system mode.
 *
 * @return Its thread's location, if that has one. NONE for a CPU's sample of a thread that is
 *         sampled itself, as a rank is whose node another rank records.
 */
uint32_t cpus_place_sample(struct analysis *analysis, uint32_t location);

/* mpi.c */

bool is_mpi_code(const struct region *region);
/** Whether a function of MPI is one that programs call, as opposed to its own threads' code. */
bool is_mpi_interface(const struct region *region);
/** One of its shared segments, session files or settings. */
bool is_mpi_file(const char *path);
/** The outermost context on a path that is MPI's code, or NONE. */
uint32_t mpi_call_of(struct analysis *analysis, uint32_t context);

static inline bool is_in_mpi(struct analysis *analysis, uint32_t context)
{
	return analysis->ranking && mpi_call_of(analysis, context) != NONE;
}

/* pauses.c */

/** Leaves analysis->pauses NULL for a trace without any. */
void pauses_create(struct analysis *analysis);
/** Sets analysis->paused. */
void pauses_finish(struct analysis *analysis);
void pauses_destroy(struct analysis *analysis);
/** Call it once for each event, in order. Such times can be compared only within a process. */
uint64_t time_without_pauses(struct analysis *analysis, const struct event *event);
/** How long a process has been paused. @param now No earlier than its last event. */
uint64_t paused_until(const struct analysis *analysis, uint32_t process, uint64_t now);

/* profile.c */

/** The part of a context's own weight in OpenMP's waits or in MPI. */
uint64_t profile_waiting(const struct analysis *analysis, uint32_t context);

/* places.c, for use once the events have ended. */

void places_create(struct analysis *analysis);
void places_destroy(struct analysis *analysis);
/** Equal texts get one address. */
const char *intern(struct analysis *analysis, const char *text);
/** Whether a text matches one of fnmatch's patterns. */
bool matches_any(const char *text, const char *const *patterns, size_t count);
/** A construct has the name of the function around it. Empty if unknown. */
const char *function_at(const struct trace *trace, uint32_t context);
bool is_users_code(const struct analysis *analysis, uint32_t context);
/** The same, and its line is known. */
bool is_users_line(const struct analysis *analysis, uint32_t context);
/** The innermost place on a context's path that is the user's own. @param context May be NONE. */
struct place users_place(const struct analysis *analysis, uint32_t context);

struct charge {
	struct place place;
	uint64_t amount;
};

typedef ARRAY(struct charge) charges;

/** Sums a tally by the user's lines. @return The largest first; the caller frees the array. */
charges charge_users_lines(struct analysis *analysis, const tally *amounts);
/** The first of those, or an empty one. */
struct charge largest_charge(struct analysis *analysis, const tally *amounts);
/** "solve (a.c:7)", or as much of it as is known. The caller frees it. */
char *describe_place(struct place place);

/* findings.c */

enum finding_kind {
	FINDING_LOAD_IMBALANCE,
	FINDING_SERIAL_CODE,
	FINDING_LOCK_CONTENTION,
	FINDING_FINE_REGIONS,
	FINDING_FINE_TASKS,
	FINDING_OVERSUBSCRIPTION,
	FINDING_MIGRATION,
	FINDING_TINY_IO,
	FINDING_SLOW_IO,
	FINDING_SLOW_RANK,
	FINDING_IDLE_DEVICE,
	FINDING_HEAVY_TRANSFERS,
	FINDING_TINY_KERNELS,
	FINDING_DOMINANT_KERNEL,
	FINDING_DYNAMIC_IMBALANCE,
	FINDING_BUSY_NODE,
};

/** Whether a cost is large enough to tell the user of. */
bool is_worth_finding(const struct analysis *analysis, uint64_t cost);
/** Does nothing if it is not. The format is that of the evidence. */
void add_finding(struct analysis *analysis, enum finding_kind kind, uint64_t cost,
		 struct place place, const char *format, ...) PRINTF_LIKE(5);
void rank_findings(struct analysis *analysis);
