/* The tasks that a collector samples on a device: a location for each, and one for its metrics. */
#pragma once

#include "base/hash_map.h"
#include "protocol/observation.h"

/** Starts as zeros. */
struct sampled_devices {
	struct hash_map groups; /**< By source and device. */
	struct hash_map tasks;	/**< Those that have not ended. */
};

struct model;

/** @param seen One of the COLLECTED_TASK kinds. @param metric The spool's id, for a reading. */
void sampled_observe(struct model *model, const struct observation *seen, uint32_t metric);
void sampled_deinit(struct sampled_devices *devices);
