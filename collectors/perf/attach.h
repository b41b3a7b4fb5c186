/* Opens events from outside for the tasks that bring none, and finds those that no record shows. */
#pragma once

#include "base/clock.h"
#include "collectors/perf/event_sets.h"

struct attacher {
	const struct trace_clock *clock;
	struct event_sets sets;
	struct task_table tasks;
	struct observations queue;
	bool can_open;
	uint64_t look_again_at; /**< For a fork record that will wake nobody; 0 if none may come. */
};

/** Gives a task the best events that the limits allow. Sets its event mode and its error. */
void attach_task(struct attacher *attacher, struct task *task, bool at_exec);
/** For a thread that has registered. @return The events that it has now. */
enum event_mode attach_registered(struct attacher *attacher, const struct registration *thread);
/** Looks at the waiting tasks that are due. @return Milliseconds until the next one is, or -1. */
int attach_waiting_tasks(struct attacher *attacher);
