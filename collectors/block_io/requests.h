/*
 * Follows block requests from the queue to their completion. The kernel's tracepoints give them no
 * id, so a request is known by its device, its direction and its first sector.
 */
#pragma once

#include "base/hash_map.h"
#include "base/memory.h"
#include "collectors/sink.h"

#define SECTOR_SIZE 512
#define MAX_PENDING_REQUESTS 65536

enum request_step {
	STEP_INSERT,
	STEP_ISSUE,
	STEP_COMPLETE,	  /**< Of so many bytes from its start, which need not be all. */
	STEP_REQUEUE,	  /**< The driver hands it back. */
	STEP_MERGE,	  /**< It becomes part of the request before it. */
	STEP_FRONT_MERGE, /**< These bytes are put in front of a request. */
	STEP_COUNT,
};

struct request_report {
	uint64_t time;
	enum request_step step;
	uint32_t device;
	enum block_mode mode;
	int error;
	uint64_t sector, bytes;
	uint64_t arrival; /**< Set by requests_add(). */
};

/** Start with only the first two. */
struct requests {
	void (*emit)(void *state, uint32_t device, const struct block_event *event);
	void *state;

	ARRAY(struct request_report) reports;
	struct hash_map pending; /**< The youngest request of each name. */
	size_t pending_count;
	uint64_t arrivals, last_id;
	uint64_t now;	    /**< Of the last event. */
	uint64_t overflown; /**< How many were given up as too many were pending. */
};

void requests_deinit(struct requests *requests);

/** Takes reports in any order. */
void requests_add(struct requests *requests, struct request_report report);
/** Emits what happened up to @p horizon. The causes of all that must have been added. */
void requests_advance(struct requests *requests, uint64_t horizon);
/** Cancels all that are pending, so that after a loss none takes the end of a later one. */
void requests_abandon(struct requests *requests);
