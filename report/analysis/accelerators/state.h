/* What the files of the accelerators' analysis share. */
#pragma once

#include "report/analysis/accelerators/accelerators.h"
#include "report/analysis/core/user_code.h"

struct stream_state {
	uint32_t device;
	uint32_t depth; /**< Of the regions that are activities; only the outermost counts. */
	uint64_t start, bytes;
};

typedef ARRAY(uint32_t) device_numbers;
typedef ARRAY(uint64_t) call_starts;

struct state {
	struct run *run;
	struct accelerator_results results;
	bool has_several_hosts;
	uint32_t *group_devices;	/**< By location group, plus one. */
	struct stream_state *streams;	/**< By location. */
	call_starts *open_calls;	/**< By location. */
	device_numbers *used;		/**< By process. */
	struct hash_map work_numbers;	/**< By device and context. */
	ARRAY(struct operations) calls; /**< By context. */
	struct string_set kernel_names; /**< Those that nvcc gives to a host function too. */
};

/* launches.c */

void launches_learn_kernels(struct state *offload);
/** The user's line behind an activity, a call of the runtime, or a sample. */
struct source_location launch_source(const struct state *offload, uint32_t context);

/* sums.c */

void sum_operations(struct state *offload);

/** Adds up rows of the same name and line. */
struct row_builder {
	operation_rows rows;
	struct hash_map numbers, pairs;
};

void add_to_row(struct run *run, struct row_builder *builder, const char *name,
		struct source_location source, const struct operations *sums);
/** Ends the builder. @return The most time first; the caller frees the array. */
operation_rows take_rows(struct row_builder *builder);

/* findings.c */

void find_accelerator_faults(struct state *offload);

/* tables.c */

void accelerators_add_tables(struct state *offload, struct run *run);
