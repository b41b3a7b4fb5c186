/* Turns the OpenMP records of every runtime into teams and regions. */
#pragma once

#include "writer/drain/model.h"

void openmp_take_record(struct thread *thread, const struct omp_record *record);
void openmp_forget_teams(struct process *process);
void openmp_deinit(struct model *model);
