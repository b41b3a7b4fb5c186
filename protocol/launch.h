/*
 * How the writer is started, by lo2s-run or by the preloaded library.
 *
 *     lo2s-writer --launched  PID ARGUMENTS-OF-LO2S-RUN...
 *     lo2s-writer --preloaded PID
 *     lo2s-writer ARGUMENTS-OF-LO2S-RUN...      where no program is started, as with --recover
 *
 * In the first two forms, PID is the first process of the program, which waits, and
 * WRITER_CONTROL_FD is a SOCK_SEQPACKET socket. The writer either sends struct writer_ready, or
 * prints why it cannot and exits. It starts with all signals blocked and without LD_PRELOAD.
 * lo2s-run later sends struct program_end and waits for the writer.
 */
#pragma once

#include <stdint.h>

#include "base/exit_status.h"

#define WRITER_LAUNCHED "--launched"
#define WRITER_PRELOADED "--preloaded"
#define WRITER_CONTROL_FD 3

/** The first argument of the lo2s-run that records one rank of a job. */
#define JOB_RANK_FLAG "--job-rank"

/* Relative to the folder that holds bin/ and lib/. */
#define WRITER_PATH "bin/lo2s-writer"
#define MERGE_PATH "bin/lo2s-merge"
#define PRELOAD_PATH "lib/liblo2s_preload.so"

/** Names the writer's socket for all descendants. */
#define SESSION_VARIABLE "LO2S_SESSION"
#define SESSION_NAME_SIZE 64

struct writer_ready {
	int32_t ptracer;		 /**< See struct shm_settings. */
	char session[SESSION_NAME_SIZE]; /**< The value for SESSION_VARIABLE. */
	char folder[512];		 /**< The trace's folder as a word of the shell. */
	/** More variables for the program, each NAME=value and a zero. An empty one ends them. */
	char variables[8192];
};

struct program_end {
	int32_t wait_status;
	int32_t started; /**< 0 if exec failed: the writer then leaves nothing and says nothing. */
	uint64_t cpu_time; /**< In nanoseconds, with that of the children that it has waited for. */
};
