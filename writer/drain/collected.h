/* What collectors have put into the sink, on its way to the spool. */
#pragma once

#include "protocol/collected.h"
#include "protocol/observation.h"
#include "writer/drain/accelerators/sampled.h"

struct collected_location {
	uint32_t id;
	uint32_t handle; /**< Of a block device. */
	struct spool_stream *stream;
};

/** The sink's ids, and what the spool calls the same things. */
struct collected_model {
	ARRAY(struct collected_location) locations;
	ARRAY(uint32_t) metrics;
	ARRAY(uint32_t) syscall_regions;
	struct sampled_devices sampled;
};

struct model;

void collected_observe(struct model *model, const struct observation *seen);
void collected_deinit(struct collected_model *collected);
