/* OpenMP's share of the drain's state, and its constructs as regions. */
#pragma once

#include "protocol/omp_records.h"
#include "writer/drain/core/call_paths.h"
#include "writer/drain/core/timeline.h"

/** Serves, one after another, all teams that one thread forks at one depth. */
struct team {
	uint64_t id;
	struct directive directive;
	uint32_t base_node;		/**< The end of the fork's call path. */
	struct entry_frame entry_frame; /**< On the stack of the thread that forks. */
	struct hash_map series_by_size;
	struct series *series; /**< NULL until a member has told the size. */
	uint32_t arrived;
	uint32_t defined;	  /**< How many had arrived when the members were spooled. */
	bool shares_dynamic_loop; /**< See struct fork_record. */
	bool is_hidden;		  /**< It is the runtime's own, and stays out of the trace. */
	struct hash_map tasks;	  /**< By id. */
};

struct held_lock {
	uint64_t address;
	uint32_t id, order, depth;
};

/** A task that starts at once continues the call path of its creation. */
struct new_task {
	uint64_t id;
	uint32_t outer_node, node; /**< Where that call path starts and ends. */
	struct entry_frame entry_frame;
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

struct openmp_run {
	uint32_t regions[OMP_CONSTRUCT_COUNT][2]; /**< By construct, and directive.is_function. */
	uint32_t series_count, lock_count;
	uint64_t unseen_forks; /**< Not yet reported. */
};

/** The scope of the thread's innermost team, whose key is its rank; NULL outside any. */
struct scope *team_scope(const struct thread *thread);

/** @param code The field of a struct omp_record. */
struct code_address address_of_code(struct thread *thread, uint64_t code, uint64_t time);
/** An address outside the program gives way to the enclosing construct's directive. */
struct directive directive_of_code(struct thread *thread, uint64_t code, uint64_t time);
/** For any construct but a parallel region. */
struct caller construct_caller(struct thread *thread, uint64_t call_path, uint64_t time);
uint32_t construct_node(struct drain_state *state, uint32_t parent, enum omp_construct construct,
			struct directive directive);

/** Opens it below the innermost scope. */
struct scope *construct_enter(struct thread *thread, uint64_t time, enum omp_construct construct,
			      struct directive directive);
/** The same where its node is known. */
struct scope *construct_open(struct thread *thread, uint64_t time, enum omp_construct construct,
			     struct directive directive, uint32_t node);
/** The innermost that the current task has open, or NULL. */
struct scope *construct_find(struct thread *thread, enum omp_construct construct);
/** Takes RECORD_OMP_ENTER. */
void construct_begin(struct thread *thread, const struct omp_record *record);
