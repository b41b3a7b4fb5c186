/* What a run does differently as one of an MPI job's many. */
#pragma once

#include "collectors/collector.h"

/**
 * Sets is_secondary_rank and node_is_taken.
 *
 * @return A descriptor to hold for as long as this rank records the node, or -1.
 */
int take_role_among_ranks(struct collector_context *context);
/** Warns where lo2s stands on the wrong side of the MPI launcher. */
void warn_of_wrong_order(int first_pid);
