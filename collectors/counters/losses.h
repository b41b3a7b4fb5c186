/* Tells the trace what its counters lack, with the cause and the remedy. */
#pragma once

#include "protocol/observation.h"

enum counter_loss {
	COUNTERS_MISSED,
	COUNTERS_NO_DESCRIPTORS,
	COUNTERS_DENIED,
	COUNTERS_FAILED,
	COUNTERS_NEVER_RAN,
	COUNTERS_OVERFLOW,
	/* The rest are notes: no reading is missing. */
	COUNTERS_LATE,
	COUNTERS_POLLED,
	COUNTERS_THROTTLED,
	COUNTER_LOSS_COUNT,
};

struct counter_losses {
	uint64_t counts[COUNTER_LOSS_COUNT], told[COUNTER_LOSS_COUNT];
};

/** For a thread whose counters could not be opened. */
enum counter_loss counter_loss_of(int error);
/** Queues what is new. */
void counter_losses_report(struct counter_losses *losses, struct observations *queue,
			   uint64_t time);
