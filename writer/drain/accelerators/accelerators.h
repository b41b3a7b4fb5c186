/* Turns the records of every accelerator back end into devices, streams and runtime calls. */
#pragma once

#include "writer/drain/model.h"

/** @param record As long as its header says. @return false if it makes no sense. */
bool accelerators_take_record(struct thread *thread, const struct record *record);

void accelerators_init(struct model *model, const struct shm_settings *settings);
/** A runtime does not name its devices again after a fork. @param parent May be NULL. */
void accelerators_inherit(struct process *child, const struct process *parent);
/** At its end or exec. */
void accelerators_forget_process(struct model *model, struct process *process);
void accelerators_deinit(struct model *model);
