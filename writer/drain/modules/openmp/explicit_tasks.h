/*
 * Explicit tasks. A suspended one leaves its regions and enters them again where it resumes. The
 * implicit task's stay open, so a task's time lies within the barrier or wait that ran it.
 */
#pragma once

#include "writer/drain/core/state.h"

/* Both take a struct omp_record. */
void task_create(struct thread *thread, const void *data);
void task_switch(struct thread *thread, const void *data);
