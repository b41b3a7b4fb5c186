/*
 * What a context tells about the regions around it. Folded instances have no Enter and Leave, so
 * this stands in for the stack of open regions. Any context may be NONE.
 */
#pragma once

#include "report/analysis/core/run.h"

static inline uint32_t parent_context(const struct run *run, uint32_t context)
{
	return context == NONE ? NONE : run->trace->contexts.items[context].parent;
}

/** The innermost call, construct, user region or thread on a context's path, itself included. */
uint32_t scope_at(const struct run *run, uint32_t context);
/** The same for one kind. @return NONE without one. */
uint32_t scope_of_kind(const struct run *run, uint32_t context, enum region_kind kind);
/** The region in which the instances of an EVENT_TOTALS ran. */
uint32_t scope_around(const struct run *run, const struct event *totals);

/** The innermost OpenMP region that says whether a thread works or waits there, or NONE. */
uint32_t deciding_scope(const struct run *run, uint32_t context);

static inline bool is_team_wait(enum region_kind kind)
{
	return kind == REGION_BARRIER || kind == REGION_TASK_WAIT;
}

/** @param outside What holds where no region says. */
static inline bool waits_at(const struct run *run, uint32_t context, bool outside)
{
	uint32_t scope = deciding_scope(run, context);
	if (scope == NONE)
		return outside;
	return is_team_wait(kind_of(run, scope)) || kind_of(run, scope) == REGION_LOCK_WAIT;
}
