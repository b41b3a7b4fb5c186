/* What a run does differently as one of an MPI job's many. */
#pragma once

#include "collectors/collector.h"
#include "writer/main/folder.h"

/**
 * Sets is_secondary_rank and node_is_taken.
 *
 * @return A descriptor to hold for as long as this rank records the node, or -1.
 */
int take_role_among_ranks(struct collector_context *context);
/**
 * For a rank with a job_folder: creates its folder there, and leaves its messages in it for the
 * job's one summary. @return false after printing an error.
 */
bool join_job(struct folder *folder);
/** Warns where lo2s stands on the wrong side of the MPI launcher. */
void warn_of_wrong_order(int first_pid);
