/* What the files of the accelerators' topic share. */
#pragma once

#include "report/analysis/topic.h"

/** A launch takes the host some microseconds. A longer gap has another cause. */
#define LONG_GAP (100 * NS_PER_US)

struct device_state {
	uint32_t owner;		     /**< The process whose pauses are no gaps. */
	uint32_t kernels, transfers; /**< Running now. */
	bool has_worked;
	uint64_t since, paused_then;  /**< When those numbers last changed. */
	struct hash_map host_samples; /**< From a context to its time, in the present gap. */
};

struct stream_state {
	uint32_t device;
	uint32_t depth; /**< Of the regions that are activities; only the outermost counts. */
	uint32_t path;
	uint64_t start, bytes;
};

typedef ARRAY(uint32_t) device_numbers;
typedef ARRAY(uint64_t) call_starts;

struct offload {
	ARRAY(struct device_state) devices;
	struct stream_state *streams;	/**< By location. */
	call_starts *open_calls;	/**< By location. */
	device_numbers *used;		/**< By process. */
	struct hash_map path_numbers;	/**< By device and context; plus one. */
	ARRAY(struct operations) calls; /**< By context. */
	struct string_set kernel_names; /**< Those that nvcc gives to a host function too. */
};

/* launches.c */

void launches_learn_kernels(struct analysis *analysis);
/** The user's line behind an activity, a call of the runtime, or a sample. */
struct place launch_place(const struct analysis *analysis, uint32_t context);

/* accelerator_results.c */

void accelerators_finish(struct analysis *analysis);

/** Adds up rows of the same name and line. */
struct row_builder {
	operation_rows rows;
	struct hash_map numbers, pairs;
};

void add_to_row(struct analysis *analysis, struct row_builder *builder, const char *name,
		struct place place, const struct operations *sums);
/** Ends the builder. @return The most time first; the caller frees the array. */
operation_rows take_rows(struct row_builder *builder);

/* accelerator_findings.c */

void find_accelerator_faults(struct analysis *analysis);
