/* The one interface of all that the writer reads from the kernel or a device. */
#pragma once

#include "base/clock.h"
#include "collectors/sink.h"
#include "options/options.h"
#include "protocol/counter_layout.h"
#include "protocol/handshake.h"

enum run_mode {
	MODE_LAUNCHED, /**< The first process is not the program until its next exec. */
	MODE_PRELOADED,
	MODE_ATTACHED, /**< To a process or, if its id is 0, just to the CPUs. */
};

/** Valid until the collector is closed. */
struct collector_context {
	const struct trace_clock *clock;
	enum run_mode mode;
	int first_pid;
	bool is_secondary_rank; /**< Another MPI rank speaks for the job. */
	bool node_is_taken;	/**< Another MPI rank records this node. */

	/* The rest is not yet set during prepare. */
	struct sink *sink;
	struct shm *shm;
	int epoll_fd; /**< The collector's own; -1 without has_inputs. */
	/** Readings outside these times are dropped. 0 and UINT64_MAX for a whole run. */
	uint64_t window_start, window_end;
};

/** What the collectors decide, in prepare, for the preloaded library, the drain and the trace. */
struct run_plan {
	uint32_t accelerators; /**< A bit for each enum accelerator. */
	string_list variables; /**< NAME=value, for the program's environment. */
	/** Those that a thread opens for itself; NULL without perf. */
	const struct perf_event_attr *thread_events;
	bool threads_have_counters;
	bool needs_ptracer; /**< Yama hides a process's blocked stacks until it names the writer. */
	uint32_t stack_bytes; /**< That a sample of the program may copy. */
	const char *sampled_event;
	uint64_t sampling_period;
	bool period_is_time, period_is_default;
	const counter_layout *counters;
	uint64_t drain_interval; /**< The longest time between two rounds of the drain. */
	string_list notes;	 /**< Sentences for the summary. */
};

/** A thread of the program that waits for its register reply. The ids are the writer's. */
struct registration {
	enum register_kind kind;
	int pid, tid;
	int rank;		    /**< Or NO_RANK. */
	const int *events;	    /**< Descriptors for perf to take over, or NULL. */
	enum event_mode event_mode; /**< For the reply. */
};

enum collector_scope {
	RECORDS_PROGRAM,
	RECORDS_NODE,	      /**< Of the MPI ranks on a node, only one runs it. */
	RECORDS_NODE_AND_JOB, /**< The same, but the job's first rank always does. */
};

/** From read: the collector cannot go on, and has said why with sink_loss(). */
#define COLLECTOR_FAILED 0
#define COLLECTOR_NEVER_DUE UINT64_MAX
/** As start_timeout_ns: the collector sets a limit for each of its own calls. */
#define COLLECTOR_OWN_TIMEOUTS (UINT64_MAX / 2)

/** Of two results of handle_input. */
static inline int sooner_timeout(int a, int b)
{
	return a < 0 || (b >= 0 && b < a) ? b : a;
}

/** @param remedy NULL if the subject is available; otherwise what is missing and what fixes it. */
typedef void check_printer(const char *subject, const char *remedy);

/** Each call may be left out. Those that return a bool return false after printing an error. */
struct collector {
	const char *name;	 /**< For messages: "sensors". */
	size_t state_size;	 /**< Its state is allocated for it, as all zeros. */
	bool (*is_wanted)(void); /**< Without it, the collector always runs. */
	enum collector_scope scope;
	/** Prints its rows of --check. */
	void (*check)(check_printer *print);
	/** The name of its option with ACTION_LIST, and what that prints. */
	const char *list_option;
	bool (*print_list)(void);

	/** Before the program starts. Close follows even if this fails. */
	bool (*open)(void *state, const struct collector_context *context);
	/** It adds descriptors to the context's epoll set, and is woken when one is readable. */
	bool has_inputs;
	/** May still use the sink. */
	void (*close)(void *state);

	/*
	 * A collector with read has a thread of its own, so that a slow one holds up no other.
	 * Open and close run there too, no two calls overlap, and it records into the sink.
	 */

	/**
	 * Called before the program starts, when it is due, when an input is readable, and a
	 * last time after the program's end. May be called early.
	 *
	 * @return The time at which it is next due.
	 */
	uint64_t (*read)(void *state, uint64_t now, bool is_last);
	/** Its events are merged with the threads' own, so it is read before each round. */
	bool is_merged;
	/** For open, and again for the first read. 0 for the default. */
	uint64_t start_timeout_ns;

	/*
	 * A collector without read runs on the main thread, which wakes within microseconds, and
	 * must never block. It keeps its own queue, which the drain thread takes, and its own lock.
	 */

	/** Before open, and before the trace's folder and the shared memory exist. */
	bool (*prepare)(void *state, const struct collector_context *context,
			struct run_plan *plan);
	/** In each turn of the main loop. @return Milliseconds until it needs another, or -1. */
	int (*handle_input)(void *state, bool is_readable);
	void (*on_register)(void *state, struct registration *thread);
	/** On the drain thread, in each round: appends all that has happened up to this call. */
	void (*collect)(void *state, struct observations *to);
	/** On the drain thread, about once a second, for work that may take a while. */
	void (*sweep)(void *state);
	/** On the drain thread, as often: may sample less often, where that would be dropped
	 * anyway. */
	void (*slow_sampling)(void *state, weight_bits_getter *get, void *argument);
	/** On the drain thread: ends the recording. The next collect takes the rest. */
	void (*stop)(void *state);
};

/** All collectors. Ends with NULL. */
extern const struct collector *const collector_table[];
