/*
 * Merges the observations and all event rings by time, and writes what they mean to the spool.
 * Only in that one order can a record be read against the right mappings, descriptors and teams.
 * Use it from one thread.
 */
#pragma once

#include "protocol/observation.h"
#include "writer/drain/core/setup.h"

struct drain;

struct drain *drain_create(const struct drain_setup *setup);
/**
 * Ends every thread that is still running at @p time.
 *
 * @param io_remedy For the processes that have no I/O record; NULL if none was wanted.
 */
void drain_finish(struct drain *drain, uint64_t time, const char *io_remedy);

/** Where the caller appends observations, in any order. */
struct observations *drain_inbox(struct drain *drain);
/**
 * Takes all that happened up to @p horizon, which must lie in the past. Later things stay queued.
 */
void drain_advance(struct drain *drain, uint64_t horizon);
/** Reads them for every thread. The next advance writes them. */
void drain_read_kernel_metrics(struct drain *drain);
/** Brings the spool up to date for a recovery, short of writing it. Call it about once a second. */
void drain_checkpoint(struct drain *drain, uint64_t time);
