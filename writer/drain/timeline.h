/* Writes one thread's events: keeps its scopes nested, and its time off the CPU innermost. */
#pragma once

#include "writer/drain/model.h"

void timeline_begin(struct thread *thread, uint64_t time);
/** Closes all that is open. */
void timeline_end(struct thread *thread, uint64_t time);
/** Call it when the model is no longer muted: writes what the thread is in by then. */
void timeline_reveal(struct thread *thread, uint64_t time);

/** Writes the scopes from @p depth on, and the CPU, after a time in which nothing was written. */
void timeline_catch_up(struct thread *thread, size_t depth, uint64_t time);
/** Ends the I/O operations that have begun in a scope and not completed. */
void timeline_cancel_operations(struct thread *thread, struct scope *scope, uint64_t time);

void timeline_interrupt_absence(struct thread *thread, uint64_t time);

static inline void timeline_event(struct thread *thread, enum spool_kind kind, uint64_t time,
				  const uint64_t *fields)
{
	if (unlikely(thread->cpu_state >= CPU_BLOCKED))
		timeline_interrupt_absence(thread, time);
	thread->last_time = max_u64(thread->last_time, time);
	if (likely(thread->stream))
		spool_event(thread->stream, kind, time, fields);
}

static inline uint32_t timeline_node(const struct thread *thread)
{
	return thread->scopes.count ? thread->scopes.items[thread->scopes.count - 1].node
				    : ROOT_NODE;
}

/** @return The scope in its place, which holds until the next one is opened. */
struct scope *timeline_open(struct thread *thread, uint64_t time, const struct scope *scope);
/** Opens a region below the innermost scope. */
struct scope *timeline_enter(struct thread *thread, uint64_t time, enum scope_type type,
			     uint64_t key, uint32_t region, struct site site);
/** The innermost that matches, or NULL. */
struct scope *timeline_find(struct thread *thread, enum scope_type type, uint64_t key);
/** Closes all scopes but the outermost @p depth. */
void timeline_close_from(struct thread *thread, size_t depth, uint64_t time);
/** Closes a scope and those inside it; accepts NULL. */
void timeline_close(struct thread *thread, const struct scope *scope, uint64_t time);
/** Closes the innermost scope, a region, with an errno if that is not 0. */
void timeline_leave(struct thread *thread, uint64_t time, int error);
/** The same for a call that has given a file this new name. */
void timeline_leave_with_file(struct thread *thread, uint64_t time, uint32_t file);

/** Threads share handles, so ids differ by thread. The second bit is for asynchronous ones. */
static inline uint64_t timeline_operation_id(const struct thread *thread, const struct scope *scope,
					     size_t which)
{
	return (uint64_t)thread->id << 8 | (uint64_t)(scope - thread->scopes.items) % 64 << 2 |
	       which;
}

void timeline_on_cpu(struct thread *thread, uint64_t time, int cpu);
void timeline_off_cpu(struct thread *thread, uint64_t time, enum cpu_state state);
/** Writes the start of an absence from the CPU that has lasted since before @p time. */
void timeline_show_absence(struct thread *thread, uint64_t time);
