/* The share that accelerators have of the drain's model. It starts as zeros. */
#pragma once

#include "protocol/accelerator.h"
#include "writer/drain/catalog.h"

/** One back end in one program image. */
struct accelerator_user {
	struct hash_map devices; /**< By number, to a struct device. */
	struct hash_map streams; /**< By device and stream, to a struct spool_stream. */
	/** By correlation. The older table is forgotten when the newer is full. */
	struct hash_map launches, older_launches;
	uint64_t buffering_since; /**< 0 unless activity may wait in the vendor's buffers. */
	uint64_t awaited;	  /**< Launches whose activity has not come. */
	bool reports_calls, has_flushed;
};

struct accelerator_model {
	uint32_t wanted, seen;	      /**< A bit for each enum accelerator. */
	struct made_up_names regions; /**< Each after its role and its naming. */
	bool has_merged_names;
	uint64_t untimed, without_stream;
};
