/* Reads the totals that threads keep for their folded sites, and finds the site of a sample. */
#pragma once

#include "writer/drain/core/state.h"

/** @return NULL unless the thread folds. */
const struct fold_area *fold_area_of(const struct thread *thread);
/** The library does not know of an inherited pause. @param request An enum pause_request. */
bool is_in_pause(const struct process *process, uint64_t request);
