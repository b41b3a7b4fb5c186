/* What a finished analysis holds. Times are nanoseconds, and lists have the largest first. */
#pragma once

#include "base/string_set.h"
#include "report/analysis/accelerators.h"
#include "report/analysis/analysis.h"
#include "report/analysis/counters.h"
#include "report/analysis/cpus.h"
#include "report/analysis/energy.h"
#include "report/analysis/kernel_events.h"
#include "report/analysis/place.h"
#include "report/analysis/ranks.h"

struct finding {
	const char *kind, *title, *advice;
	char *evidence;
	struct place place;
	uint64_t cost; /**< Of the run's time. */
	int rank;      /**< The one at fault, or NO_RANK. */
};

struct function {
	const char *name, *file, *binary;
	uint32_t line;
	struct weight self, total;
	uint64_t waiting; /**< The part of its own that spins in an OpenMP wait, or is in MPI. */
};

struct line {
	struct place place;
	struct weight weight;
	uint64_t waiting;
};

struct instruction {
	const char *text;
	struct line line; /**< Its own share of it. */
};

/** A node of the call tree, with all lines of a function merged. Its parent comes before it. */
struct path {
	const char *name;
	uint32_t parent; /**< NONE for an outermost frame. */
	struct weight self;
	uint64_t waiting;
	bool is_users; /**< As opposed to code of the system or a runtime. */
};

enum thread_state {
	THREAD_ABSENT,
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_PREEMPTED,
	THREAD_NOT_RECORDED,
	THREAD_STATES,
};

struct thread {
	uint64_t time_in[THREAD_STATES], since;
	enum thread_state state;
	uint64_t samples, migrations;
	uint64_t blocked_in_mpi;
	uint64_t tracer_time; /**< An estimate of what lo2s has held it up by, so far. */
	uint32_t last_sample; /**< A context, or NONE. */
	bool is_listed;	      /**< It is a thread, and the selection has it. */
	bool waits_in_openmp;
};

/** The sums over threads that the efficiencies are made of: U, S, L and D. */
struct openmp_times {
	uint64_t useful, outside, imbalance, least_idle;
};

struct parallel_region {
	const char *name;
	struct place place;
	uint64_t instances, time, barrier_wait, lock_wait;
	uint32_t threads; /**< Its largest team. */
	struct openmp_times times;
};

/** Code that other threads were waiting for. */
struct wait {
	const char *kind;
	struct place place;
	uint64_t time;
};

struct openmp_results {
	uint32_t threads; /**< 0 without parallel regions. */
	struct openmp_times times;
	uint64_t barrier_wait, lock_wait, preempted, tasks;
	ARRAY(struct parallel_region) regions;
	ARRAY(struct wait) waits;
};

enum {
	SIZE_CLASSES = 7
};

/** The largest request of a class; the last class has no limit. */
static inline uint64_t size_class_limit(unsigned size_class)
{
	return UINT64_C(16) << (4 * size_class);
}

struct file_use {
	const char *path;
	uint64_t bytes_read, bytes_written, reads, writes, opens, failures, metadata_calls;
	uint64_t time, max_latency, bytes_requested;
	uint64_t requests[SIZE_CLASSES];
};

struct metric {
	uint32_t series;
	uint64_t count;
	double min, max, sum, first, last;
	double total; /**< NAN unless the series accumulates. */
};

/** Times are sums over threads. */
struct user_region {
	const char *name;
	uint64_t instances, time, running, longest;
	uint64_t self_time; /**< Outside the user regions within it. */
	uint32_t threads;
};

#define KERNEL_NAME "<kernel>"
#define UNSAMPLED_NAME "<unsampled>"

/** CPU time that no sample stands for. */
struct unsampled_time {
	uint32_t context; /**< The innermost region that was open, or NONE. */
	const char *name; /**< Of the frame below that which gets it; NULL for the region itself. */
	uint64_t time;
	bool waits;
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

struct analysis {
	const struct trace *trace;
	struct selection selection;
	uint64_t duration;
	uint64_t paused; /**< The part of that which is not recorded. */
	enum measure measure;
	struct weight whole;
	uint64_t waiting;
	uint64_t cpu_time; /**< 0 if unknown. */
	struct tracer_cost tracer;
	uint64_t other_work; /**< What other programs on the node have cost the run, if much. */
	uint32_t cpus;	     /**< Those that a thread was seen on. */
	bool has_scheduling;

	ARRAY(const char *) source_files; /**< Each once. */
	ARRAY(struct finding) findings;
	ARRAY(struct function) functions;
	ARRAY(struct line) lines;
	ARRAY(struct instruction) instructions;
	ARRAY(struct path) paths;
	ARRAY(const struct path *) hot_paths; /**< All with self time, by the time they work. */
	struct thread *threads;		      /**< By location. */
	struct openmp_results openmp;
	ARRAY(struct user_region) user_regions;
	ARRAY(struct file_use) files;
	ARRAY(struct syscall_use) syscalls;
	ARRAY(struct device_use) devices;
	ARRAY(struct metric) metrics;
	struct counter_results counters;
	struct cpu_results system;
	struct energy_results energy;
	struct rank_results mpi;
	struct accelerator_results accelerators;

	/* Private to this folder. */
	struct dispatch *dispatch;
	uint8_t *region_kinds;
	struct current_sample sample;
	ARRAY(struct unsampled_time) unsampled;
	struct cpu_timing *timing;
	uint64_t team_delay; /**< What the waits of OpenMP's threads for a CPU have cost the run. */
	uint64_t wake_delay; /**< The part of those that shows as blocked time. */
	uint64_t undisturbed_duration; /**< An estimate of the run without pauses and preemption. */
	uint64_t now; /**< Of the event being taken, whose own time leaves out pauses. */
	struct pauses *pauses;
	struct user_visits *user_visits;
	struct places *places;
	struct scheduling *scheduling;
	struct contention *contention;
	struct profile *profile;
	struct openmp *teams;
	struct io *io;
	uint64_t *syscall_starts; /**< By location. */
	struct block_requests *block_requests;
	struct counting *counting;
	struct ranking *ranking;     /**< NULL without ranks and MPI. */
	ARRAY(uint32_t) mpi_calls;   /**< By context; see mpi_call_of(). */
	struct occupancy *occupancy; /**< NULL outside system mode. */
	struct offload *offload;     /**< NULL without accelerators. */
};

static inline double ratio(uint64_t part, uint64_t whole, double if_empty)
{
	return whole ? (double)part / (double)whole : if_empty;
}

static inline uint64_t scale(uint64_t amount, double factor)
{
	return (uint64_t)((double)amount * factor);
}

/** What every share of the run is a share of. */
static inline uint64_t recorded_time(const struct analysis *analysis)
{
	return analysis->duration - analysis->paused;
}

/** How much of the threads' time is due to lo2s. */
static inline double tracer_share(const struct analysis *analysis)
{
	const struct tracer_cost *cost = &analysis->tracer;
	uint64_t off_cpu = cost->wait_time + cost->preempted;
	return ratio(cost->cpu_time + off_cpu, analysis->cpu_time + off_cpu, 0);
}

static inline bool tracer_cost_is_large(const struct analysis *analysis)
{
	return tracer_share(analysis) >= 0.1 && analysis->cpu_time >= 50 * NS_PER_MS;
}

struct efficiencies {
	double parallel, serialization, load_balance, scheduling;
};

static inline struct efficiencies efficiencies_of(const struct openmp_times *times)
{
	uint64_t balanced = times->useful + times->least_idle;
	uint64_t inside = balanced + times->imbalance;
	uint64_t whole = inside + times->outside;
	return (struct efficiencies){ ratio(times->useful, whole, 1), ratio(inside, whole, 1),
				      ratio(balanced, inside, 1),
				      ratio(times->useful, balanced, 1) };
}

static inline uint64_t thread_lifetime(const struct thread *thread)
{
	return thread->time_in[THREAD_RUNNING] + thread->time_in[THREAD_BLOCKED] +
	       thread->time_in[THREAD_PREEMPTED];
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

/** For qsort: the larger first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

#define array_sort(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count,                                    \
				sizeof(__typeof__(*(array)->items)), (compare))                    \
			: (void)0)

static inline size_t count_threads(const struct analysis *analysis)
{
	size_t count = 0;
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		count += analysis->threads[i].is_listed;
	return count;
}
