/* Which process and thread the library runs in, and getting perf events for them. */
#pragma once

#include "preload/runtime/state.h"

/** Takes in the reply to the first REGISTER_PROCESS. */
void task_start(const struct register_reply *reply);

/** Call it with signals blocked. */
void task_after_setns(void);

/** Notices forks, new threads and vforks. @return The caller's ids; NULL if it must not record. */
const struct task_ids *task_current_ids(void);

/** False in the child of a vfork, for one, which runs on its parent's thread-local storage. */
static inline bool task_owns_tls(void)
{
	return task_current_ids() == &self.own;
}

/** Opens the calling thread's perf events and hands them to the writer. Leaves no descriptor. */
void task_register(void);

/* Call the following only while DOMAIN_THREADS is being recorded. */

enum child_kind {
	CHILD_PROCESS,
	CHILD_THREAD
};

/** @return Whether the child will lack perf events, and so should call task_register(). */
bool task_before_child(enum child_kind kind);

/** Tells the writer not to open events for the next child, which is about to register its own. */
void task_announce_child(void);

/** Call it before creating a child that will run on this thread's thread-local storage. */
void task_share_tls(enum tls_sharing sharing);
/** Lets the writer read this process's stacks under Yama. A child does not inherit that. */
void task_name_ptracer(void);
