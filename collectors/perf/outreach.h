/* Opens events from outside for the tasks that bring none, and finds those that no record shows. */
#pragma once

#include "base/clock.h"
#include "collectors/perf/sources.h"

struct outreach {
	const struct trace_clock *clock;
	struct sources sources;
	struct roster roster;
	struct observations queue;
	bool can_open;
	uint64_t look_again_at; /**< For a fork record that will wake nobody; 0 if none may come. */
};

/** Gives a task the best events that the limits allow. Sets its coverage and its error. */
void outreach_open(struct outreach *outreach, struct task *task, bool at_exec);
/** Swaps a task's own events for some that its children inherit, if that is possible. */
void outreach_promote(struct outreach *outreach, struct task *task);
/** Call it once a task has been given events: its creator may be better off promoted. */
void outreach_consider_creator(struct outreach *outreach, const struct task *child, bool unaided);
/** Serves the waiting tasks that are due. @return Milliseconds until the next one is, or -1. */
int outreach_serve(struct outreach *outreach);
