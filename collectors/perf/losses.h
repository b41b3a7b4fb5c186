/* Tells the trace what perf's side has lost, with the limit that was met and the remedy. */
#pragma once

#include "collectors/perf/event_sets.h"

enum loss {
	LOSS_OVERFLOW,
	LOSS_BACKLOG,
	LOSS_MISSED,
	LOSS_MEMORY,
	LOSS_DESCRIPTORS,
	LOSS_DENIED,
	LOSS_COUNT,
};

/** What has been told so far. */
struct losses {
	uint64_t counts[LOSS_COUNT];
	bool throttling, short_stacks;
};

/** Queues what is new. */
void losses_report(struct losses *told, const struct event_sets *sets, uint64_t time);
/** The same for just the buffers. @param lost What the events have counted themselves. */
void losses_report_reader(struct losses *told, const struct perf_reader *reader, uint64_t lost,
			  uint64_t time);
