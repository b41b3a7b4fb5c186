/*
 * The events of a trace in one order of time, in memory that does not grow with their number.
 *
 * Each location's events lie between a BEGIN and an END. ENTER, FORK and TEAM_BEGIN always get
 * their LEAVE, JOIN and TEAM_END, properly nested, also where the selection's window cuts them.
 * Events of different locations at the same time come in no particular order.
 */
#pragma once

#include "report/input/trace.h"

enum event_kind {
	EVENT_BEGIN,
	EVENT_END,
	EVENT_ENTER,  /**< id: the context. file: the one that the call names. bytes. */
	EVENT_LEAVE,  /**< id: the context. error. */
	EVENT_SAMPLE, /**< id: the context. period. */
	EVENT_METRIC, /**< id: the series. value, scaled to its unit. */
	EVENT_FORK,
	EVENT_JOIN,
	EVENT_TEAM_BEGIN, /**< id: the team. */
	EVENT_TEAM_END,	  /**< id: the team. */
	EVENT_TASK_CREATE,
	EVENT_TASK_COMPLETE,
	EVENT_LOCK_ACQUIRE, /**< id: the lock's number in its process. */
	EVENT_LOCK_RELEASE,
	EVENT_IO_OPEN,	/**< id: the handle's number. file. */
	EVENT_IO_CLOSE, /**< The same. */
	/**
	 * id and file as above. mode, bytes requested, and match, which with the handle names the
	 * operation. An asynchronous one may end on another location, and a window may cut any.
	 */
	EVENT_IO_BEGIN,
	EVENT_IO_COMPLETE, /**< id, file, match, bytes moved, error. */
	EVENT_IO_CANCEL,   /**< id, file, match. */
};

struct event {
	uint64_t time;
	uint32_t location, id;
	uint32_t file;	/**< NONE without one. */
	uint16_t error; /**< An errno, or 0. */
	uint8_t kind;	/**< enum event_kind */
	uint8_t mode;	/**< OTF2_IoOperationMode */
	union {
		double value;
		uint64_t bytes;	 /**< 0 if unknown. */
		uint64_t period; /**< In the unit of the trace's sample_period; 1 if that is 0. */
	};
	uint64_t match;
};

struct selection {
	uint64_t from, to; /**< UINT64_MAX for the trace's end. */
	int tid;	   /**< 0 for all. */
	int rank;	   /**< NO_RANK for all. */
	uint32_t location; /**< NONE for all. */
};

#define WHOLE_TRACE ((struct selection){ 0, UINT64_MAX, 0, NO_RANK, NONE })

bool selection_has(const struct selection *selection, const struct trace *trace, uint32_t location);
bool selection_is_whole(const struct selection *selection, const struct trace *trace);

struct stream;

/**
 * One may be open on a trace at a time. Unless the selection names one location, the CPUs of
 * system mode are always read, as they hold the threads' samples.
 */
struct stream *stream_open(struct trace *trace, const struct selection *selection);
/** @return NULL at the end or after an error. The event holds until the next call. */
const struct event *stream_next(struct stream *stream);
/** @return false if the events were cut or damaged, which has been printed. */
bool stream_close(struct stream *stream);
