/*
 * Folding. A thread keeps a stack of its open scopes: calls, constructs and user regions. If a
 * scope's site is busy, the record of its begin is only tentative. A short instance then takes that
 * record back, and adds to the site's totals. Any other commits it, and so does any other record.
 *
 *     struct reservation reservation = record_reserve(size);   ... fill in the record ...
 *     struct open_scope *scope = scope_open(reservation, &(struct scope_opening){ ... });
 *     scope_publish(reservation, scope, RECORD_MY_BEGIN, detail, size);
 *
 *     reservation = record_reserve(size);
 *     scope = ... the one that ends, from scope_stack_of(reservation) ...
 *     if (scope_close(reservation, scope))
 *             level_release(reservation.level);
 *     else
 *             record_commit(reservation, RECORD_MY_END, detail, size);
 *
 * All functions that take a reservation or a stack need the thread to hold a reservation.
 */
#pragma once

#include "preload/runtime/record.h"
#include "preload/runtime/scope_stack.h"
#include "preload/runtime/sites.h"
#include "protocol/call_path_cache.h"

enum fold_choice {
	FOLD_IF_BUSY,
	FOLD_NEVER,
	FOLD_IF_POSSIBLE, /**< Another thread has decided. */
	FOLD_ALWAYS,	  /**< Also among the first instances and in windows, and at no charge. */
};

struct scope_opening {
	enum site_kind kind;
	enum record_kind record; /**< Of its begin. */
	uint64_t id;		 /**< Whatever finds it again at its end. */
	uint64_t key;		 /**< Tells its site from the others in the scope around it. */
	enum fold_choice choice;
};

/** @return NULL for a record that stays out of any scope, as a signal handler's may. */
static inline struct scope_stack *scope_stack_of(struct reservation reservation)
{
	struct scope_stack *stack = reservation.level->ring.control->scopes;
	if (unlikely(self.tls_sharing != TLS_PRIVATE))
		return NULL;
	if (unlikely(!stack) && library.settings.fold_area_count)
		return scope_stack_create(reservation.level);
	return stack;
}

static inline bool scope_is_tentative(const struct ring *ring, const struct open_scope *scope)
{
	return scope->site != NO_SITE && scope->position >= ring_head(ring);
}

/** Where the next record goes, once scopes have been closed under a reservation. */
static inline void *scope_next_record(struct reservation reservation)
{
	return ring_at(&reservation.level->ring, ring_end(&reservation.level->ring));
}

static inline void scope_choose_site(struct scope_stack *stack, struct open_scope *scope,
				     enum fold_choice choice)
{
	if (unlikely(scope->start >= stack->review_at))
		sites_review_schedule(stack, scope->start);
	if (choice == FOLD_NEVER)
		return;
	struct site *site = site_find(stack, scope->site_key);
	if (unlikely(!site)) {
		scope->due = DUE_EVICTION;
		return;
	}
	bool is_bound = atomic_load_explicit(&site->serial, memory_order_relaxed);
	if (choice != FOLD_ALWAYS && site_admits_event(stack, site, scope->start) &&
	    choice == FOLD_IF_BUSY)
		scope->is_of_busy_site = is_bound;
	else if (likely(is_bound))
		scope->site = (uint16_t)(site - stack->area->sites);
	else
		scope->due = DUE_BINDING;
}

static inline uint64_t scope_context(const struct open_scope *outer,
				     const struct scope_opening *opening)
{
	return call_path_hash(outer->context, opening->key * 8 + opening->kind);
}

/** Takes the time, and decides whether the begin is tentative. @return NULL without a stack. */
static inline __attribute__((always_inline)) struct open_scope *
scope_open(struct reservation reservation, const struct scope_opening *opening)
{
	struct scope_stack *stack = scope_stack_of(reservation);
	if (!stack)
		return NULL;
	if (unlikely(stack->top == stack->scopes + MAX_OPEN_SCOPES - 1))
		scope_stack_forget_outer(stack);
	const struct open_scope *outer = stack->top;
	struct open_scope *scope = ++stack->top;
	uint64_t context = scope_context(outer, opening);

	*scope = (struct open_scope){ .position = ring_end(&reservation.level->ring),
				      .start = ticks_of(record_time(opening->record)),
				      .id = opening->id,
				      .context = context,
				      .site_key = site_key_in(context),
				      .task_context = outer->task_context,
				      .kind = (uint8_t)opening->kind };
	if (opening->choice == FOLD_ALWAYS && !stack->area) {
		scope->due = DUE_AREA;
		return scope;
	}
	if (opening->choice != FOLD_ALWAYS && !stack->is_folding) {
		if (unlikely(++stack->instances % INSTANCES_PER_COUNT == 0))
			scope->due = DUE_COUNT;
		return scope;
	}
	scope_choose_site(stack, scope, opening->choice);
	site_enter_history(stack, scope->start, scope->site);
	return scope;
}

/** Adds a record to a scope: it is tentative if the scope is. @param scope May be NULL. */
static inline void scope_append(struct reservation reservation, const struct open_scope *scope,
				struct record header)
{
	const struct ring *ring = &reservation.level->ring;
	*(struct record *)scope_next_record(reservation) = header;
	if (scope && scope_is_tentative(ring, scope)) {
		ring_set_end(ring, ring_end(ring) + header.size);
	} else {
		ring_commit(ring, header.size);
		ring_prefetch(ring);
	}
}

/** Ends the reservation in which the writer has learnt all about a new scope. */
static inline void scope_release(struct reservation reservation, struct open_scope *scope)
{
	level_release(reservation.level);
	if (scope && unlikely(scope->due))
		sites_do_what_is_due(scope);
}

static inline uint64_t scope_time(const struct open_scope *scope, enum record_kind kind)
{
	return scope ? record_time_of(scope->start) : record_time(kind);
}

/** Like record_commit(), for the begin of a scope. */
static inline void scope_publish(struct reservation reservation, struct open_scope *scope,
				 enum record_kind kind, uint32_t detail, size_t size)
{
	scope_append(reservation, scope,
		     record_header(kind, detail, size, scope_time(scope, kind)));
	scope_release(reservation, scope);
}

static inline bool scope_is_drained(const struct open_scope *scope)
{
	return scope->start <=
	       atomic_load_explicit(&library.shm->schedule.drained_until, memory_order_relaxed);
}

/**
 * Takes a tentative scope's records back, unless the drain may have read them. The drain raises
 * its time, and waits before it looks, so one of the two sees the other's store without a fence.
 */
static inline bool scope_retract(const struct ring *ring, const struct open_scope *scope)
{
	if (unlikely(scope_is_drained(scope)))
		return false;
	uint64_t end = ring_end(ring);
	ring_set_end(ring, scope->position);
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(!scope_is_drained(scope)))
		return true;
	ring_set_end(ring, end);
	return false;
}

/** Removes a scope and those inside it. @param end 0 if the time has not been read. */
static inline void scope_pop(struct scope_stack *stack, const struct ring *ring,
			     struct open_scope *scope, uint64_t end)
{
	stack->top = scope - 1;
	uint32_t site = scope_is_tentative(ring, stack->top) ? stack->top->site : NO_SITE;
	if (site != stack->site_in_history)
		site_enter_history(stack, end ? end : ticks_now(), site);
	if (unlikely(stack->has_forgotten) && stack->top == stack->scopes)
		stack->top->context = scope_unique_key();
}

/** Adds a scope that was tentative, and those inside it, to their totals. */
static inline void scope_add_to_totals(struct scope_stack *stack, const struct open_scope *scope,
				       uint64_t end)
{
	for (const struct open_scope *inner = stack->top; inner >= scope; inner--)
		site_add_instance(stack, inner, end);
}

/**
 * Ends a scope and those inside it.
 *
 * @return Its totals if it is folded; NULL if the caller must record its end.
 */
static inline __attribute__((always_inline)) struct fold_totals *
scope_close_at(struct reservation reservation, struct open_scope *scope, uint64_t end)
{
	const struct ring *ring = &reservation.level->ring;
	struct scope_stack *stack = ring->control->scopes;
	struct fold_totals *totals = NULL;
	if (scope_is_tentative(ring, scope)) {
		struct site *site = &stack->area->sites[scope->site];
		if (site_finds_short(stack, site, scope->start, end) &&
		    scope_retract(ring, scope)) {
			scope_add_to_totals(stack, scope, end);
			totals = &site->totals;
		}
	}
	/* The scopes around an event are events too. */
	if (!totals)
		ring_commit(ring, 0);
	scope_pop(stack, ring, scope, end);
	return totals;
}

/** The same at the present time. @param scope May be NULL. */
static inline __attribute__((always_inline)) struct fold_totals *
scope_close(struct reservation reservation, struct open_scope *scope)
{
	if (!scope)
		return NULL;
	bool needs_time = scope_is_tentative(&reservation.level->ring, scope);
	return scope_close_at(reservation, scope, needs_time ? ticks_now() : 0);
}

/** The innermost scope of a kind with that id, or NULL. @param stack May be NULL. */
static inline struct open_scope *scope_find(struct scope_stack *stack, enum site_kind kind,
					    uint64_t id)
{
	for (struct open_scope *scope = stack ? stack->top : NULL; stack && scope > stack->scopes;
	     scope--) {
		if (scope->kind == kind && scope->id == id)
			return scope;
	}
	return NULL;
}

/** The part of a key for a call path. A stack that is being sent has no id yet. */
static inline uint64_t scope_key_of_call(uint64_t call_path, uint64_t code)
{
	return unlikely(call_path == CALL_PATH_SENT) ? scope_unique_key()
						     : call_path_hash(call_path, code);
}

static inline enum fold_choice fold_choice_of_call(uint64_t call_path)
{
	return call_path == CALL_PATH_SENT ? FOLD_NEVER : FOLD_IF_BUSY;
}

/** Whether a record that begins no scope is within its site's budget. It needs no reservation. */
static inline bool scope_admits_point(uint64_t key)
{
	if (!atomic_load_explicit(&library.process->is_folding, memory_order_relaxed))
		return true;
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (!reservation.record)
		return true;
	struct scope_stack *stack = scope_stack_of(reservation);
	bool admits = !stack || !stack->is_folding;
	if (!admits) {
		struct site *site =
			site_find(stack, site_key_in(call_path_hash(stack->top->context, ~key)));
		if (site && site->untimed_left)
			site->untimed_left--;
		else
			admits = site_admits_point(stack, site);
	}
	level_release(reservation.level);
	return admits;
}
