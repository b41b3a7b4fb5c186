/*
 * Explicit tasks. The creation of a busy site's task writes nothing. Its record then comes when the
 * task starts, and is taken back with the others if the task proves short.
 */
#pragma once

#include "protocol/omp_records.h"

/** @return Whether the writer knows the task now. Without @p may_fold it does. */
bool omp_create_task(uint64_t task, uint64_t code, bool may_fold);
/** Of the task that was just created, or of the taskwait that was just entered. */
void omp_depend(enum omp_dependence kind, uint64_t variable);

/**
 * @param code 0 if it is unknown.
 * @return Whether the writer knows the task now.
 */
bool omp_begin_task(uint64_t task, uint64_t outer_task, uint64_t code, bool is_known);
/** Goes back to the task that it has interrupted. @return Whether the writer knows @p task. */
bool omp_end_task(uint64_t task, uint64_t outer_task, bool is_finished);
/** Whether the thread is in @p task, and has interrupted @p outer_task for it. */
bool omp_task_returns(uint64_t task, uint64_t outer_task);
