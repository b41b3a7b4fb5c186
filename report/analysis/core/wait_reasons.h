/* Why a thread was blocked, as the context of its <blocked> shows. */
#pragma once

#include "protocol/waits.h"
#include "report/analysis/core/run.h"

enum wait_reason {
	REASON_UNKNOWN, /**< The writer has not seen this wait. */
	REASON_LOCK,
	REASON_CONDITION,
	REASON_SEMAPHORE,
	REASON_BARRIER,
	REASON_JOIN,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_FILE,
	REASON_PAGE_FAULT,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_OTHER,
	REASON_OPENMP,
	REASON_MPI,
	REASON_ACCELERATOR,
	REASON_TRACER,
	WAIT_REASONS,
};

const char *wait_reason_name(enum wait_reason reason);

/** @param file That of the thread's last I/O call, or NONE. */
enum wait_reason wait_reason_at(struct run *run, uint32_t blocked, uint32_t file);
/** Whether a timeout could have ended the wait for another thread. */
bool is_timed_wait(const struct run *run, uint32_t blocked);
/** @return The name of the variable that was waited for, allocated; NULL if that is not known. */
char *awaited_variable(const struct run *run, uint32_t blocked);
/** The function by which the C library was entered, or the recorded call. Empty if unknown. */
const char *library_call_at(const struct run *run, uint32_t context);
/** Whether a context lies in the C library's code for taking or releasing a lock. */
bool is_in_lock_function(const struct run *run, uint32_t context);
