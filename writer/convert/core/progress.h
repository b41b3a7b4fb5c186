/* Long work: showing that it goes on, and spreading it over threads. */
#pragma once

#include "base/util.h"

struct progress {
	_Atomic uint32_t *heartbeat; /**< May be NULL. */
	bool on_terminal;
	const char *phase;
	uint64_t total;
	_Atomic uint64_t done, next_display;
	_Atomic bool displayed;
};

void progress_init(struct progress *progress, _Atomic uint32_t *heartbeat);
/** Takes the display off the terminal. */
void progress_deinit(struct progress *progress);
/** @param total 0 where the amount of work is not known. */
void progress_phase(struct progress *progress, const char *phase, uint64_t total);
/** Any thread may call it. */
void progress_advance(struct progress *progress, uint64_t amount);

#define PROGRESS_STEP 4096

/** For the @p index th of many quick steps. */
static inline void progress_step(struct progress *progress, uint64_t index)
{
	if (unlikely(index % PROGRESS_STEP == PROGRESS_STEP - 1))
		progress_advance(progress, PROGRESS_STEP);
}

/**
 * Calls @p task for each index below @p count, starting them in order. The caller keeps the
 * heartbeat going meanwhile, as a task may stay long in a library.
 *
 * @param max_threads With 0, or if no thread can be started, the caller does the work.
 */
void work_in_parallel(struct progress *progress, size_t max_threads, size_t count,
		      void (*task)(void *context, size_t index), void *context);
