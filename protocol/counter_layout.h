/* What the values in an OBSERVED_COUNTERS observation are. */
#pragma once

#include "base/memory.h"
#include "protocol/metric.h"

#define MAX_COUNTERS 64
/** The time that a group was enabled and the time that it ran follow its counters. */
#define GROUP_TIMES 2

/** What the kernel counts only in its own code, where an ordinary user's counter is blind. */
enum derivation {
	COUNTED,
	DERIVED_SWITCHES,
	DERIVED_MIGRATIONS,
};

struct group_layout {
	size_t counter_count;
	struct metric_member members[MAX_COUNTERS + GROUP_TIMES];
	enum derivation derivations[MAX_COUNTERS];
};

/** Indexed by observation.counter_group. */
typedef ARRAY(struct group_layout) counter_layout;
