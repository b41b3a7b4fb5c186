/*
 * During a pause, a thread is still followed, but its stream is put aside. <paused> lies inside
 * the regions that were open; one that ends meanwhile is left at its true time, between two of
 * them.
 */
#pragma once

#include "writer/drain/core/state.h"

/** For a process whose parent is unknown. */
static inline enum pause_state pause_at_start(const struct drain_state *state)
{
	return state->setup.settings->starts_paused ? PAUSE_UNTIL_RESUMED : PAUSE_NONE;
}

/** Changes the process's state, but not its threads'. */
void pause_set(struct process *process, enum pause_state pause, uint64_t time);
bool was_paused_at(const struct process *process, uint64_t time);

/** Puts the thread's stream aside. @param shown_scopes How many of its scopes that has open. */
void pause_hide(struct thread *thread, uint64_t time, size_t shown_scopes);
/** Writes the start of a pause that has lasted since before @p time. */
void pause_show(struct thread *thread, uint64_t time);
/** Ends <paused> for a moment, so that something around it can end. */
void pause_interrupt(struct thread *thread, uint64_t time);
