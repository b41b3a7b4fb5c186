/* The one interface of all system-level sources. Each has a row in table.c. */
#pragma once

#include "base/clock.h"
#include "collectors/settings.h"
#include "collectors/sink.h"

/** Holds from a collector's open to its close. */
struct collector_context {
	const struct collector_settings *settings;
	const struct trace_clock *clock;
	struct sink *sink;
	/** The program's first process, which has not started yet unless attached. */
	int first_pid;
	/** Readings outside these times are dropped. 0 and UINT64_MAX for a whole run. */
	uint64_t window_start, window_end;
};

/** From read: the collector cannot go on, and has said why with sink_loss(). */
#define COLLECTOR_FAILED 0
#define COLLECTOR_NEVER_DUE UINT64_MAX
/** As start_timeout_ns: the collector sets a limit for each of its own calls. */
#define COLLECTOR_OWN_TIMEOUTS (UINT64_MAX / 2)

/** @param remedy NULL if the subject is available; otherwise what is missing and what fixes it. */
typedef void check_printer(const char *subject, const char *remedy);

/** Each has a thread of its own, so that a slow one holds up no other. No two calls overlap. */
struct collector {
	const char *name; /**< For messages: "sensors". */
	bool (*is_wanted)(const struct collector_settings *settings);
	/** Before the program starts. @return Its state, or NULL after printing an error. */
	void *(*open)(const struct collector_context *context);
	/**
	 * Called before the program starts, when it is due, when its descriptor is readable, and a
	 * last time after the program's end. May be called early.
	 *
	 * @return The time at which it is next due.
	 */
	uint64_t (*read)(void *state, uint64_t now, bool is_last);
	/** May still use the sink. */
	void (*close)(void *state);
	void (*check)(check_printer *print);

	/** Optional: a descriptor, such as an epoll set, that wakes it. */
	int (*descriptor)(void *state);
	/** Its events are merged with the threads' own, so it is read before each round. */
	bool is_merged;
	/** For open, and again for the first read. 0 for the default. */
	uint64_t start_timeout_ns;
};

/** Ends with NULL. */
extern const struct collector *const collector_table[];
