/* For the collectors that keep their own queue of observations. */
#pragma once

#include "protocol/observation.h"

static inline struct observation task_observation(enum observation_kind kind, uint64_t time,
						  int pid, int tid)
{
	return (struct observation){
		.time = time, .kind = kind, .pid = pid, .tid = tid, .cpu = NO_CPU
	};
}

/** @param sentence The cause and the remedy, in the same words each time. */
static inline void queue_loss(struct observations *queue, uint64_t time, uint64_t count,
			      const char *sentence)
{
	struct observation loss = { .time = time, .kind = OBSERVED_LOSS, .lost_count = count };
	observations_add_text(queue, &loss, sentence, KIB);
}

static inline void queue_note(struct observations *queue, uint64_t time, const char *sentence)
{
	struct observation note = { .time = time, .kind = OBSERVED_NOTE };
	observations_add_text(queue, &note, sentence, KIB);
}
