/* What the drain is given for a run. */
#pragma once

#include "base/clock.h"
#include "protocol/counter_layout.h"
#include "protocol/shm.h"
#include "writer/spool/writer.h"

struct drain_setup {
	struct spool_writer *spool;
	struct shm *shm;		     /**< Mapped with all its rings. */
	const struct shm_settings *settings; /**< A copy that the program cannot change. */
	const struct trace_clock *clock;
	uint64_t window_start; /**< Nothing earlier is written; 0 for all. */
	bool scheduling;
	bool period_is_default;		/**< Of the samples. */
	const counter_layout *counters; /**< May be NULL. */
	bool disassemble;
	uid_t program_user; /**< Stands in for the user of a process that is gone. */
};
