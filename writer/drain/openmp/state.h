/* OpenMP's share of the drain's model. All zeros is the state before any record. */
#pragma once

#include "protocol/omp_records.h"
#include "writer/drain/anchor.h"
#include "writer/drain/catalog.h"

/** Where a construct is in the source. */
struct place {
	struct site site;
	bool is_function; /**< The site is the entry of its outlined body. */
};

struct held_lock {
	uint64_t address;
	uint32_t id, order, depth;
};

/** A task that starts at once hangs below the path to its creation. */
struct new_task {
	uint64_t id;
	uint32_t outer_node, node; /**< Where that path starts and ends. */
	struct anchor anchor;
};

struct openmp_thread {
	struct new_task last_created;
	uint32_t tasks_created;
	bool is_hidden_helper; /**< Only what it does in regions of the program is shown. */
	ARRAY(struct held_lock) held_locks;
};

struct openmp_process {
	struct hash_map teams, locks;
};

struct openmp_model {
	uint32_t regions[OMP_CONSTRUCT_COUNT][2]; /**< By site, and by function. */
	uint32_t series_count, lock_count;
	uint64_t unseen_forks; /**< Not yet reported. */
};
