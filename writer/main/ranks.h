/* What a run does differently as one of an MPI job's many. */
#pragma once

#include "options/options.h"

struct rank_role {
	bool is_follower;  /**< Another rank speaks for the job. */
	bool leaves_node;  /**< Another rank records the node-level sources that were asked for. */
	int node_claim_fd; /**< Held while this one does; or -1. */
};

/**
 * Takes out of @p options what another rank records.
 *
 * @param starter_pid The process that the MPI launcher has started.
 */
struct rank_role rank_role_take(struct options *options, int starter_pid);
/** Warns where lo2s stands on the wrong side of the MPI launcher. */
void warn_of_wrong_order(const struct options *options, int first_pid);
