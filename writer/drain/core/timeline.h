/* Writes one thread's events: keeps its scopes nested, and its time off the CPU innermost. */
#pragma once

#include "writer/drain/core/state.h"

void timeline_init(struct drain_state *state);
/** Opens the thread's stream, and writes what the thread is in by then. */
void timeline_start_stream(struct thread *thread, uint64_t time);
/** Closes the stream of a thread whose scopes are closed. */
void timeline_end(struct thread *thread, uint64_t time);

/** Writes the scopes from @p depth on, and the CPU, after a time in which nothing was written. */
void timeline_catch_up(struct thread *thread, size_t depth, uint64_t time);
/** Ends the I/O operations that have begun in a scope and not completed. */
void timeline_cancel_operations(struct thread *thread, struct scope *scope, uint64_t time);

/** Leaves <blocked> or <preempted> for a moment, so that an event can be written. */
void timeline_interrupt_off_cpu(struct thread *thread, uint64_t time);

static inline bool thread_is_off_cpu(const struct thread *thread)
{
	return thread->cpu_state == CPU_BLOCKED || thread->cpu_state == CPU_PREEMPTED;
}

static inline void timeline_event(struct thread *thread, enum spool_kind kind, uint64_t time,
				  const uint64_t *fields)
{
	if (unlikely(thread_is_off_cpu(thread)))
		timeline_interrupt_off_cpu(thread, time);
	thread->last_time = max_u64(thread->last_time, time);
	if (kind != SPOOL_IO_BEGIN && kind != SPOOL_IO_COMPLETE && kind != SPOOL_IO_SEEK)
		thread->kept_events++;
	if (likely(thread->stream))
		spool_event(thread->stream, kind, time, fields);
}

/** @return NULL if no scope is open. */
static inline struct scope *timeline_innermost(const struct thread *thread)
{
	return thread->scopes.count ? &thread->scopes.items[thread->scopes.count - 1] : NULL;
}

/** The node of the call tree that the thread is in. */
static inline uint32_t timeline_node(const struct thread *thread)
{
	return thread->scopes.count ? thread->scopes.items[thread->scopes.count - 1].node
				    : ROOT_NODE;
}

/** The same during an observation, which may lie in scopes that are folded. */
uint32_t timeline_observed_node(const struct thread *thread);

/** @return The thread's copy of the scope, which is valid until the next one is opened. */
struct scope *timeline_open(struct thread *thread, uint64_t time, const struct scope *scope);
/** Opens a region below the innermost scope. */
struct scope *timeline_enter(struct thread *thread, uint64_t time, enum scope_type type,
			     uint64_t key, uint32_t region);
/** The innermost that matches, or NULL. */
struct scope *timeline_find(struct thread *thread, enum scope_type type, uint64_t key);
/** Closes all scopes but the outermost @p depth. */
void timeline_close_from(struct thread *thread, size_t depth, uint64_t time);
/** Closes a scope and those inside it; accepts NULL. */
void timeline_close(struct thread *thread, const struct scope *scope, uint64_t time);
/** Closes the innermost scope, a region, with an errno if that is not 0. */
void timeline_leave(struct thread *thread, uint64_t time, int error);
/** Takes the innermost scope back if it can be folded. @return Whether it has. */
bool timeline_fold(struct thread *thread, uint64_t time, int error);
/** Closes a call that has given a file this new name. */
void timeline_leave_with_file(struct thread *thread, uint64_t time, uint32_t file);

/**
 * Ends the thread's system call, if it is in one. Any record of its own shows that the call is
 * over, though the call's end may be lost, or a few nanoseconds later by the kernel's clock.
 */
static inline void timeline_leave_syscall(struct thread *thread, uint64_t time, int error)
{
	const struct scope *scope = timeline_innermost(thread);
	if (scope && unlikely(scope->type == SCOPE_SYSCALL))
		timeline_leave(thread, time, error);
}

/** Threads share handles, so ids differ by thread. The second bit is for asynchronous ones. */
static inline uint64_t timeline_operation_id(const struct thread *thread, const struct scope *scope,
					     size_t which)
{
	return (uint64_t)thread->id << 8 | (uint64_t)(scope - thread->scopes.items) % 64 << 2 |
	       which;
}

void timeline_on_cpu(struct thread *thread, uint64_t time, int cpu);
void timeline_off_cpu(struct thread *thread, uint64_t time, enum cpu_state state);
/** That of <blocked> or <preempted>, for a thread that is off the CPU. */
uint32_t timeline_off_cpu_node(const struct thread *thread);
/** Writes the start of a time off the CPU that has lasted since before @p time. */
void timeline_show_off_cpu(struct thread *thread, uint64_t time);

/** Writes the thread's totals for good, or else only for the case of a kill. */
void timeline_write_totals(struct thread *thread, uint64_t time, bool is_final);
