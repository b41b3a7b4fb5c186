/* What the drain keeps for each back end of accelerators, and the names that each has. */
#pragma once

#include "protocol/accelerator.h"
#include "writer/drain/core/state.h"

extern const struct accelerator_terms {
	const char *device, *stream;
	enum spool_role call_role, kernel_role, transfer_role;
	bool kernels_lack_names;
} accelerator_terms[ACCELERATOR_COUNT];

/** One back end in one process, until its exec. */
struct backend_state {
	struct hash_map devices; /**< By number, to a struct device. */
	struct hash_map streams; /**< By device and stream, to a struct device_stream. */
	/** By correlation. The older map is forgotten when the newer is full. */
	struct hash_map launches, older_launches;
	uint64_t buffering_since; /**< 0 unless activity may wait in the vendor's buffers. */
	uint64_t awaited;	  /**< Launches whose activity has not come. */
	bool reports_calls, has_flushed;
};

struct accelerators_process {
	struct backend_state backends[ACCELERATOR_COUNT];
};

struct accelerators_run {
	bool has_device[ACCELERATOR_COUNT];
	struct bounded_names regions; /**< Each after its role and its naming. */
	bool has_merged_names;
	uint64_t untimed, without_stream;
};

static inline struct backend_state *backend_of(const struct process *process,
					       enum accelerator accelerator)
{
	return &process->accelerators->backends[accelerator];
}

/** Like defs_region(), but quicker, and with a limit on the names that a program makes up. */
uint32_t accelerator_region(struct drain_state *state, enum spool_role role,
			    enum spool_naming naming, const char *name);
