/* What a thread has done lately, so that a wait for it can be traced back. Its size is limited. */
#pragma once

#include "base/id_map.h"

enum activity_kind {
	ACTIVITY_WORK,
	ACTIVITY_BLOCKED,  /**< Somewhere before the MPI call of its context. */
	ACTIVITY_HINDERED, /**< By other programs, by lo2s, by MPI's start, or by another thread. */
	ACTIVITY_CALL,
};

struct activity {
	/** Only a call lies exactly here. The others have this length, and lie before their end. */
	uint64_t start, end;
	uint64_t waited;   /**< From its start on. */
	uint64_t hindered; /**< Anywhere in it. */
	uint32_t context;
	uint32_t cause; /**< Of the waiting, or NONE. */
	enum activity_kind kind;
};

struct history {
	ARRAY(struct activity) activities; /**< By their end. */
	uint64_t horizon;		   /**< What has ended up to here may be forgotten. */
};

void history_add(struct history *history, enum activity_kind kind, uint32_t context, uint64_t end,
		 uint64_t length);
/** It replaces whatever has ended after its start. */
void history_add_call(struct history *history, struct activity call);
/** @return NULL if it is forgotten. */
struct activity *history_find_call(const struct history *history, uint64_t end);
