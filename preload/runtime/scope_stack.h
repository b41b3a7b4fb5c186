/* A thread's open scopes, and all else that it needs to fold them. See scopes.h. */
#pragma once

#include "preload/runtime/record.h"

#define MAX_OPEN_SCOPES 448
#define MAX_FOLDED_LOCKS 8
/** A thread reports its instances to its process in such steps, and folds none of its first. */
#define INSTANCES_PER_COUNT 1024

/** What has to follow the begin of a scope, as it writes a record of its own. */
enum scope_duty {
	DUE_NOTHING,
	DUE_COUNT,
	DUE_AREA,
	DUE_BINDING,
	DUE_EVICTION,
};

struct open_scope {
	uint64_t position; /**< Of its first record in the ring. */
	uint64_t start;	   /**< In ticks. */
	uint64_t id;
	uint64_t context; /**< A hash of it and the scopes around it. */
	uint64_t site_key;
	uint64_t task_context;	/**< The context in which a task starts, or 0 outside any task. */
	uint64_t waiting_until; /**< In ticks; 0 if it has not waited. */
	union {
		uint64_t outer_task; /**< The one that a task has interrupted. */
		uint64_t instance;   /**< Of a member's team. */
	};
	uint16_t site;	      /**< NO_SITE unless its begin was tentative. */
	uint8_t kind;	      /**< enum site_kind */
	uint8_t due;	      /**< enum scope_duty */
	bool is_of_busy_site; /**< It is an event, but other instances of its site are folded. */
	bool may_have_waited; /**< For a lock. */
	bool is_unfinished;   /**< A part of an untied task: it has a time, but is no instance. */
};

struct scope_stack {
	struct open_scope *top;
	struct fold_area *area; /**< NULL until the thread folds anything. */
	bool is_folding;	/**< It has had its first instances. */
	uint64_t history_count;
	uint32_t site_in_history;
	uint32_t window_left; /**< Instances that the current window may still record. */
	/* Copied from the schedule, which is next looked at when the first of these has come. */
	uint64_t review_at, ns_per_tick, long_ns, event_cost;
	uint64_t window_start, paid_until, serial, instances;
	uint32_t area_index;
	bool has_forgotten; /**< Outer scopes have made room for inner ones. */
	/** The locks that it holds, and whose acquisition was folded. */
	uint64_t folded_locks[MAX_FOLDED_LOCKS];
	size_t folded_lock_count;
	struct open_scope scopes[MAX_OPEN_SCOPES]; /**< The first stands for the thread. */
};

/** @return NULL for any but the first nesting level, and without memory. */
struct scope_stack *scope_stack_create(const struct nesting_level *level);
/** Makes room in a full stack. The ends of the scopes that it forgets are recorded. */
void scope_stack_forget_outer(struct scope_stack *stack);

static inline uint64_t scope_unique_key(void)
{
	return (uint64_t)self.sequence << 32 ^ (uintptr_t)&self;
}

/** @param time A record's, which includes the offset of the time namespace. */
static inline uint64_t ticks_of(uint64_t time)
{
	return library.settings.uses_tsc ? time : time - (uint64_t)library.clock_offset;
}

static inline uint64_t record_time_of(uint64_t ticks)
{
	return library.settings.uses_tsc ? ticks : ticks + (uint64_t)library.clock_offset;
}

static inline uint64_t ticks_now(void)
{
	return library.settings.uses_tsc ? tsc_read(false) : ticks_of(clock_now());
}

/** It saturates, so a clock that has gone back gives a long time. */
static inline uint64_t ticks_to_ns(const struct scope_stack *stack, uint64_t ticks)
{
	return min_u64(ticks, UINT64_C(1) << 36) * stack->ns_per_tick >> TICK_FRACTION_BITS;
}
