/* Turns the I/O wrappers' records into regions and operations on handles. */
#pragma once

#include "writer/drain/model.h"

/** @param record Followed by a zero, so that its path has an end even if it is missing. */
void io_take_record(struct thread *thread, const struct io_record *record);
