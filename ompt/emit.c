/* Constructs and locks. Their scopes end where those of the writer's drain do. */
#include "ompt/emit.h"

/** Taking a free lock is quicker than this, even if another core has used it last. */
#define LEAST_LOCK_WAIT_NS 250
#define HOLDER_BITS 10

THREAD_LOCAL struct omp_thread_state omp_thread;
_Atomic bool omp_tool_is_active;

/** Notes a lock's new holder. @return false if no other thread can have held it in between. */
static inline bool changes_hands(uint64_t lock)
{
	static _Atomic uint64_t holders[1 << HOLDER_BITS];
	_Atomic uint64_t *last = &holders[call_path_hash(0, lock) >> (64 - HOLDER_BITS)];
	uint64_t holder = call_path_hash((uintptr_t)&self, lock);
	if (atomic_load_explicit(last, memory_order_relaxed) == holder)
		return false;
	atomic_store_explicit(last, holder, memory_order_relaxed);
	return true;
}

static inline bool is_construct(const struct open_scope *scope, enum omp_construct construct)
{
	return scope->kind == SITE_CONSTRUCT &&
	       (scope->id == construct || (scope->id == OMP_DYNAMIC_LOOP && construct == OMP_LOOP));
}

/** The innermost that the current task has open, or NULL. */
static inline struct open_scope *find_construct(struct scope_stack *stack,
						enum omp_construct construct)
{
	if (!stack)
		return NULL;
	struct open_scope *scope = stack->top;
	while (!is_construct(scope, construct)) {
		if (scope->kind != SITE_CONSTRUCT && scope->kind != SITE_IO_CALL &&
		    scope->kind != SITE_USER_REGION)
			return NULL;
		scope--;
	}
	return scope;
}

/** These cannot be nested, and gcc's code or a cancellation gives the last one no end. */
static inline void end_worksharing(struct reservation reservation, enum omp_construct next)
{
	struct scope_stack *stack = scope_stack_of(reservation);
	if (!stack || stack->top->kind != SITE_CONSTRUCT)
		return;
	enum omp_construct last = (enum omp_construct)stack->top->id;
	if (!omp_ends_worksharing(last, next) || scope_close(reservation, stack->top))
		return;
	/* The writer would take the next construct for the end, but that may be folded. */
	if (stack->is_folding) {
		omp_fill(reservation, 0, 0);
		level_publish(reservation.level, scope_next_record(reservation), RECORD_OMP_LEAVE,
			      last, sizeof(struct omp_record));
	}
}

static inline struct scope_opening construct_opening(enum omp_construct construct, uint64_t code,
						     uint32_t call_path)
{
	return (struct scope_opening){ .kind = SITE_CONSTRUCT,
				       .record = RECORD_OMP_ENTER,
				       .id = construct,
				       .key = scope_key_of_call(call_path, code) + construct,
				       .choice = fold_choice_of_call(call_path) };
}

static inline __attribute__((always_inline)) void enter(struct reservation reservation,
							enum omp_construct construct, uint64_t code,
							uint32_t call_path)
{
	omp_thread.skips_dependences = false;
	end_worksharing(reservation, construct);
	omp_fill(reservation, call_path, code);
	struct scope_opening opening = construct_opening(construct, code, call_path);
	scope_publish(reservation, scope_open(reservation, &opening), RECORD_OMP_ENTER, construct,
		      sizeof(struct omp_record));
}

void omp_enter_at(enum omp_construct construct, uint64_t code)
{
	if (!recording(DOMAIN_OPENMP))
		return;
	kernel_metrics_at_boundary();
	/* In LLVM's runtime, the end of any critical section clears the first thread's address. */
	bool has_lost_code = unlikely(!code) && construct == OMP_BARRIER;
	uint32_t call_path = omp_call_path(has_lost_code ? (uint64_t)construct + 1 : code);
	struct reservation reservation = record_reserve(2 * sizeof(struct omp_record));
	if (likely(reservation.record))
		enter(reservation, construct, code, call_path);
}

/** @return The lock routine's site, if an instance that finds the lock free needs no time. */
static inline struct site *find_untimed_site(struct scope_stack *stack,
					     const struct scope_opening *opening)
{
	if (!stack || !stack->is_folding || stack->window_left ||
	    stack->folded_lock_count == MAX_FOLDED_LOCKS)
		return NULL;
	struct site *site = site_find(stack, site_key_in(scope_context(stack->top, opening)));
	return site && site->untimed_left ? site : NULL;
}

bool omp_take_free_lock(enum omp_construct construct, uint64_t code, int (*test)(void *),
			void *lock)
{
	kernel_metrics_at_boundary();
	uint32_t call_path = omp_call_path(code);
	struct reservation reservation = record_reserve(2 * sizeof(struct omp_record));
	if (unlikely(!reservation.record))
		return false;
	struct scope_stack *stack = scope_stack_of(reservation);
	struct scope_opening opening = construct_opening(construct, code, call_path);
	struct site *site = find_untimed_site(stack, &opening);
	if (!site || !test(lock)) {
		enter(reservation, construct, code, call_path);
		return false;
	}
	changes_hands((uintptr_t)lock);
	site->untimed_left--;
	totals_add_instance(&site->totals, 0);
	stack->folded_locks[stack->folded_lock_count++] = (uintptr_t)lock;
	level_release(reservation.level);
	return true;
}

void omp_leave(enum omp_construct construct)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return;
	struct scope_stack *stack = scope_stack_of(reservation);
	struct open_scope *scope = find_construct(stack, construct);
	/* Each thread that does not execute a single leaves it. The writer would ignore that. */
	bool is_stray = !scope && stack && stack->is_folding && !stack->has_forgotten;
	if (is_stray || scope_close(reservation, scope))
		level_release(reservation.level);
	else
		omp_commit(reservation, RECORD_OMP_LEAVE, construct, 0, 0);
}

/** An interrupt can make a free lock slow too, so only one that was another's has a wait. */
static inline void end_wait(const struct scope_stack *stack, struct open_scope *scope, uint64_t now)
{
	if (scope->may_have_waited && ticks_to_ns(stack, now - scope->start) >= LEAST_LOCK_WAIT_NS)
		scope->waiting_until = now;
}

/** @return Whether the call of a lock routine is folded. */
static inline bool end_lock_call(struct reservation reservation, struct scope_stack *stack,
				 struct open_scope *scope, uint64_t lock)
{
	if (unlikely(stack->folded_lock_count == MAX_FOLDED_LOCKS))
		ring_commit(&reservation.level->ring, 0);
	uint64_t now = 0;
	if (scope_is_tentative(&reservation.level->ring, scope)) {
		now = ticks_now();
		end_wait(stack, scope, now);
	}
	if (!scope_close_at(reservation, scope, now))
		return false;
	stack->area->sites[scope->site].untimed_left = scope->waiting_until ? 0 : UNTIMED_INSTANCES;
	stack->folded_locks[stack->folded_lock_count++] = lock;
	return true;
}

/** The construct goes on until the release; critical and ordered have a region for their body. */
static void begin_locked_code(struct reservation reservation, struct scope_stack *stack,
			      struct open_scope *scope, uint64_t lock)
{
	enum omp_construct construct = (enum omp_construct)scope->id;
	omp_fill(reservation, lock, 0);
	if (construct == OMP_ATOMIC) {
		uint64_t time = record_time(RECORD_OMP_ACQUIRED);
		end_wait(stack, scope, ticks_of(time));
		scope_append(reservation, scope,
			     record_header(RECORD_OMP_ACQUIRED, construct,
					   sizeof(struct omp_record), time));
		level_release(reservation.level);
		return;
	}
	struct scope_opening opening = {
		.kind = SITE_CONSTRUCT,
		.record = RECORD_OMP_ACQUIRED,
		.id = construct == OMP_CRITICAL ? OMP_CRITICAL_BLOCK : OMP_ORDERED_BLOCK,
		.choice = scope_is_tentative(&reservation.level->ring, scope) ? FOLD_IF_POSSIBLE
									      : FOLD_NEVER,
	};
	struct open_scope *block = scope_open(reservation, &opening);
	end_wait(stack, stack->top - 1, stack->top->start);
	scope_publish(reservation, block, RECORD_OMP_ACQUIRED, construct,
		      sizeof(struct omp_record));
}

static inline bool is_lock_routine(enum omp_construct construct)
{
	return construct == OMP_SET_LOCK || construct == OMP_SET_NEST_LOCK;
}

void omp_acquired(enum omp_construct construct, uint64_t lock)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return;
	struct scope_stack *stack = scope_stack_of(reservation);
	struct open_scope *scope = find_construct(stack, construct);
	bool may_have_waited =
		atomic_load_explicit(&library.process->is_folding, memory_order_relaxed) &&
		changes_hands(lock);
	if (scope)
		scope->may_have_waited = may_have_waited;
	if (scope && !is_lock_routine(construct))
		begin_locked_code(reservation, stack, scope, lock);
	else if (scope && end_lock_call(reservation, stack, scope, lock))
		level_release(reservation.level);
	else
		omp_commit(reservation, RECORD_OMP_ACQUIRED, construct, lock, 0);
}

static inline bool forget_folded_lock(struct scope_stack *stack, uint64_t lock)
{
	for (size_t i = stack ? stack->folded_lock_count : 0; i-- > 0;) {
		if (stack->folded_locks[i] == lock) {
			stack->folded_locks[i] = stack->folded_locks[--stack->folded_lock_count];
			return true;
		}
	}
	return false;
}

void omp_released(enum omp_construct construct, uint64_t lock)
{
	struct reservation reservation = omp_reserve(1);
	if (unlikely(!reservation.record))
		return;
	struct scope_stack *stack = scope_stack_of(reservation);
	bool is_folded =
		is_lock_routine(construct)
			? forget_folded_lock(stack, lock)
			: scope_close(reservation, find_construct(stack, construct)) != NULL;
	if (is_folded)
		level_release(reservation.level);
	else
		omp_commit(reservation, RECORD_OMP_RELEASED, construct, lock, 0);
}
