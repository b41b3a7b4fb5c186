/* Which process and thread the library is running in, and getting perf events onto them. */
#pragma once

#include "preload/state.h"

/** Takes in the writer's answer to the calling thread. */
void identity_accept(const struct register_reply *reply);
/** The same for the part that only the answer to REGISTER_PROCESS has. */
void identity_accept_clock(const struct register_reply *reply);

/** Call with signals blocked. */
void identity_after_setns(void);

/**
 * Notices a fork, a new thread or a vfork.
 *
 * @return Whose records the caller writes; NULL if it must not write any.
 */
const struct task_ids *identity_current(void);

/** Opens the calling thread's perf events and hands them to the writer. Leaves no descriptor. */
void identity_introduce(void);

enum child_kind {
	CHILD_PROCESS,
	CHILD_THREAD
};

/**
 * Call before creating a thread or a process.
 *
 * @return Whether the child lacks perf events, and so should call identity_introduce().
 */
bool identity_before_child(enum child_kind kind);

/** Tells the writer not to open events for the next child, which is about to bring its own. */
void identity_announce_child(void);

/** Call before creating a child that will run on this thread's thread-local storage. */
void identity_expect_guests(enum guests guests);
