/* Writes the readings of counters, and supplies the counts that an ordinary user is denied. */
#pragma once

#include "protocol/counter_layout.h"
#include "protocol/observation.h"

struct model;

struct counters_model {
	const counter_layout *layout; /**< NULL without counters. */
	uint32_t first_metric;	      /**< Each group has one, in order. */
};

struct member_history {
	double last;   /**< As it was read. */
	double paused; /**< The part of that which readings in a pause have brought. */
};

struct counters_thread {
	uint64_t switches, migrations; /**< From its switch records. */
	int last_cpu;		       /**< Plus one; 0 before the first. */
	bool is_off;
	bool has_records;		      /**< Without perf's records, those two are unknown. */
	ARRAY(struct member_history) members; /**< Of all groups, in order. */
};

/** @param layout May be NULL or empty. */
void counters_init(struct model *model, const counter_layout *layout);
/** Takes a reading, or any observation of a thread's scheduling. */
void counters_observe(struct model *model, const struct observation *seen);
