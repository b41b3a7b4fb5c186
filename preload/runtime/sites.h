/* A thread's sites in its fold area: their budgets, their totals and their history. */
#pragma once

#include "preload/runtime/scope_stack.h"

/** Where reading the clock would take longer than the instance, it is read once in so many. */
#define UNTIMED_INSTANCES 63

struct site *site_find_or_add(struct scope_stack *stack, uint64_t key);
bool site_finds_no_outlier(struct scope_stack *stack, struct site *site, uint64_t time,
			   uint64_t end);
/** Copies the schedule, and begins or ends a window of full detail. */
void sites_review_schedule(struct scope_stack *stack, uint64_t now);
bool site_admits_point(struct scope_stack *stack, struct site *site);
/** Call it without a reservation, while the scope is the innermost. */
void sites_do_what_is_due(struct open_scope *scope);

/** Instances in a pause have sites of their own, whose totals the drain drops. No key is 0. */
static inline uint64_t site_key_in(uint64_t context)
{
	uint64_t pause = atomic_load_explicit(&library.process->pause, memory_order_relaxed);
	return context << 3 | pause << 1 | 1;
}

static inline uint64_t pause_in_key(uint64_t key)
{
	return key >> 1 & 3;
}

/** The first place for a key. It is never NO_SITE. */
static inline size_t site_home(uint64_t key)
{
	return key >> (64 - SITE_BITS) | 1;
}

/** @return NULL if there is no room for a new one. */
static inline struct site *site_find(struct scope_stack *stack, uint64_t key)
{
	struct site *site = &stack->area->sites[site_home(key)];
	return likely(site->key == key) ? site : site_find_or_add(stack, key);
}

/** Charges an instance to the budgets. @return Whether it is to be an event. */
static inline bool site_admits_event(struct scope_stack *stack, struct site *site, uint64_t now)
{
	bool is_rare = budget_admits(&site->paid_until, now, stack->event_cost, SITE_BURST);
	if (unlikely(stack->window_left)) {
		stack->window_left--;
		return true;
	}
	return unlikely(is_rare) &&
	       thread_budget_admits(&stack->paid_until, now, stack->event_cost);
}

/** Whether an instance is neither long nor an outlier. */
static inline bool site_finds_short(struct scope_stack *stack, struct site *site, uint64_t start,
				    uint64_t end)
{
	uint64_t time = ticks_to_ns(stack, end - start);
	return likely(time < site->usual_ns) || site_finds_no_outlier(stack, site, time, end);
}

static inline void site_add_instance(struct scope_stack *stack, const struct open_scope *scope,
				     uint64_t end)
{
	struct site *site = &stack->area->sites[scope->site];
	uint64_t time = ticks_to_ns(stack, max_u64(end, scope->start) - scope->start);
	if (unlikely(!site->totals.values[TOTAL_LONGEST]))
		site->first_start = scope->start;
	site->last_end = end;
	if (unlikely(scope->is_unfinished))
		site->totals.values[TOTAL_TIME] += time;
	else
		totals_add_instance(&site->totals, time);
	if (scope->waiting_until > scope->start)
		site->totals.values[TOTAL_WAITING] +=
			ticks_to_ns(stack, scope->waiting_until - scope->start);
}

/** Notes which folded site the thread is in from now on. */
static inline void site_enter_history(struct scope_stack *stack, uint64_t now, uint32_t site)
{
	if (site == stack->site_in_history)
		return;
	stack->site_in_history = site;
	struct fold_area *area = stack->area;
	uint64_t count = ++stack->history_count;
	/* Behind the last count, by which the drain tells that an entry has been overwritten. */
	atomic_store_explicit(&area->history[(count - 1) % HISTORY_LENGTH],
			      history_entry(now, site), memory_order_release);
	atomic_store_explicit(&area->history_count, count, memory_order_release);
	/* The drain must look up its samples before their entries are overwritten. */
	if (unlikely(count % (HISTORY_LENGTH / 2) == 0) && library.settings.has_perf)
		shm_wake_drain(library.shm);
}
