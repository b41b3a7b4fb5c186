#include "report/analysis/core/scopes.h"

uint32_t scope_at(const struct run *run, uint32_t context)
{
	for (; context != NONE; context = parent_context(run, context)) {
		OTF2_Paradigm paradigm =
			run->trace->regions.items[region_of(run, context)].paradigm;
		enum region_kind kind = kind_of(run, context);
		if (paradigm == OTF2_PARADIGM_OPENMP || kind == REGION_USER ||
		    kind == REGION_SYSCALL || kind == REGION_THREAD_ROOT || waits_for_device(kind))
			break;
	}
	return context;
}

uint32_t scope_of_kind(const struct run *run, uint32_t context, enum region_kind kind)
{
	while (context != NONE && kind_of(run, context) != kind)
		context = parent_context(run, context);
	return context;
}

uint32_t scope_around(const struct run *run, const struct event *totals)
{
	uint32_t interrupted = totals->totals->interrupted;
	if (interrupted != NONE)
		return scope_at(run, interrupted);
	/* A worker's region has the call path of the fork, but the worker is in none of that. */
	if (kind_of(run, totals->id) == REGION_PARALLEL && totals->totals->operation != FOLDED_FORK)
		return scope_of_kind(run, totals->id, REGION_THREAD_ROOT);
	return scope_at(run, parent_context(run, totals->id));
}

uint32_t deciding_scope(const struct run *run, uint32_t context)
{
	for (; context != NONE; context = parent_context(run, context)) {
		enum region_kind kind = kind_of(run, context);
		if (is_team_wait(kind) || kind == REGION_LOCK_WAIT || kind == REGION_LOCK_BODY ||
		    kind == REGION_TASK || kind == REGION_PARALLEL)
			break;
	}
	return context;
}
