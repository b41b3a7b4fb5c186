/* Sorts a stream's events into tracks, by thread and by metric series. */
#pragma once

#include "otf2/stream.h"
#include "report/analysis/core/run.h"
#include "report/output/html/messages.h"
#include "report/output/html/track.h"

#define MOST_TIMELINE_ROWS 10000
#define MOST_PLOTS 20000
#define REGION_LEVELS 8

enum track_kind {
	TRACK_SAMPLES,
	TRACK_BLOCKED,
	TRACK_PREEMPTED,
	TRACK_IO,
	TRACK_MPI,
	TRACK_FOLDED,
	TRACK_REGIONS, /**< The outermost ones; the deeper levels follow. */
	TRACK_KINDS = TRACK_REGIONS + REGION_LEVELS,
	NO_TRACK = TRACK_KINDS,
};

struct open_region {
	uint64_t start;
	uint32_t file;
	uint8_t track; /**< enum track_kind */
};

/** One thread, stream or block device. */
struct timeline_row {
	uint64_t begin, end, last_sample;
	struct span folded; /**< The totals written at one time, as one span. */
	uint64_t folded_at;
	struct track *tracks[TRACK_KINDS]; /**< NULL where empty. */
	ARRAY(struct open_region) stack;
	ARRAY(uint32_t) series; /**< Those that it records. */
	bool is_open[TRACK_KINDS];
	unsigned level;
};

struct plot {
	struct track *track; /**< NULL if the series has no values, or is left out. */
	bool is_seen;
	bool is_rate;  /**< It shows a count's growth for each second. */
	bool is_cpu;   /**< The number of the CPU that runs a thread. */
	bool holds;    /**< The value is valid until the next one. */
	uint64_t time; /**< Of the last value. */
	double value;
};

struct timeline {
	const struct trace *trace;
	const struct selection *selection;
	struct track_set tracks;
	struct timeline_row **rows; /**< By location; NULL for one that is not shown. */
	uint8_t *track_of_region;
	struct hash_map requests; /**< The pending ones of block devices. */
	ARRAY(struct plot) plots; /**< By series. */
	struct message_set messages;
	bool *is_helper; /**< By location: a thread of MPI's own, which gets no row. */
	size_t row_count, plot_count;
	uint64_t omitted_threads, omitted_series, omitted_regions, omitted_helpers;
};

static inline bool is_helpers_series(const struct timeline *timeline, const struct series *series)
{
	return series->thread != NONE && timeline->is_helper[series->thread];
}

void timeline_init(struct timeline *timeline, const struct trace *trace,
		   const struct selection *selection);
/** For an observer, whose state is the timeline. */
void timeline_add(void *state, const struct run *run, const struct event *event);
/** Call it after the last event. */
void timeline_finish(struct timeline *timeline);
