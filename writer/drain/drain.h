/*
 * Merges the observations and all event rings by time, and writes what they mean to the spool.
 * Only in that one order can a record be read against the right mappings, descriptors and teams.
 * Use it from one thread.
 */
#pragma once

#include "base/clock.h"
#include "protocol/shm.h"
#include "writer/drain/counters.h"
#include "writer/spool/writer.h"

struct drain_setup {
	struct spool_writer *spool;
	struct shm *shm;		     /**< Mapped with all its rings. */
	const struct shm_settings *settings; /**< A copy that the program cannot change. */
	const struct trace_clock *clock;
	uint64_t window_start; /**< Nothing earlier is written; 0 for all. */
	bool scheduling;
	const counter_layout *counters; /**< May be NULL. */
	bool disassemble;
	uid_t program_user;
};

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
