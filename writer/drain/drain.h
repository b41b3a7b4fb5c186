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
/** How far the next horizon should stay behind the present, so that short instances can end. */
uint64_t drain_lag(struct drain *drain);
/** Reads them for every thread. The next advance writes them. */
void drain_read_kernel_metrics(struct drain *drain);
/** Brings the spool up to date for a recovery, short of writing it. Call it about once a second. */
void drain_checkpoint(struct drain *drain);
/** A weight_bits_getter, whose argument is the drain. */
unsigned drain_weight_bits(void *drain, int tid);
/** Reads the threads' totals for the last time, as the program goes on unrecorded. */
void drain_close_totals(struct drain *drain);
