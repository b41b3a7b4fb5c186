/* A drain with a few rings in private memory, and a spool in a scratch folder. */
#pragma once

#include "writer/drain/drain.h"
#include "writer/spool/reader.h"

#define RIG_RINGS 4
#define RIG_MAX_RINGS 128

struct rig {
	char folder[32];
	int folder_fd;
	struct shm_settings settings;
	struct trace_clock clock;
	struct shm *shm;
	struct ring rings[RIG_MAX_RINGS];
	struct spool_writer *spool;
	struct drain *drain;
};

void rig_start(struct rig *rig, uint64_t window_start);
void rig_start_with(struct rig *rig, uint64_t window_start, uint32_t ring_count);
/** Drains up to @p time and completes the spool. */
void rig_finish(struct rig *rig, uint64_t time);
void rig_destroy(struct rig *rig);

/** @param record Its header has its size. @return false if the ring is full. */
bool rig_record(struct rig *rig, int ring, const void *record);
