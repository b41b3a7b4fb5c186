/* Turns I/O records into regions, handles and operations. */
#pragma once

#include "writer/drain/model.h"

/**
 * @param record Followed by a zero, so that its path has an end even if it is missing.
 * @return false if it makes no sense.
 */
bool io_take_record(struct thread *thread, const struct io_record *record);

/** The child learns its descriptors anew, as it uses them. */
void io_inherit(struct process *child, const struct process *parent);
/** Closes what is to be closed on exec. */
void io_exec(struct thread *thread, uint64_t time);
void io_forget_thread(struct thread *thread);
void io_forget_process(struct model *model, struct process *process);
void io_deinit(struct model *model);
