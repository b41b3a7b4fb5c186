/* Where each thread was blocked, and why. */
#pragma once

#include "report/analysis/core/wait_reasons.h"

/** One thread's waits on one call path. */
struct thread_wait {
	uint32_t location, context;
	enum wait_reason reason;
	uint64_t time; /**< With its estimated part of the short waits that the writer did not see.
			*/
	uint64_t weight; /**< What those that it saw stand for beyond their own time. */
	double count;	 /**< An estimate too. */
};

typedef ARRAY(struct thread_wait) thread_waits;

/** Where the holder of a lock was found while a thread waited for it. */
struct holder_sighting {
	uint32_t wait; /**< An index into the waits. */
	uint32_t context;
	uint64_t time, count;
};

typedef ARRAY(struct holder_sighting) holder_sightings;

struct lifetime {
	uint64_t begin, end;
};

const thread_waits *waits_of(const struct run *run);
const holder_sightings *holder_sightings_of(const struct run *run);
struct lifetime lifetime_of(const struct run *run, uint32_t location);
