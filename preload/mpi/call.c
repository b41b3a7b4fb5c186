#include "preload/mpi/call.h"

#include "preload/interpose/arguments.h"
#include "preload/runtime/call_path.h"
#include "preload/runtime/ring_pool.h"
#include "preload/runtime/scopes.h"

/** So many unsuccessful tests in a row may be events. */
#define POLLS_AS_EVENTS 4
/** Close enough for any processor, as it only tells a bare loop from one that works. */
#define TSC_TICKS_PER_NS 3
/* Whoever has worked for long may be late, and the others' waits need these calls to show it. */
#define KEPT_CALLS_PER_LONG_TIME 4
#define MOST_KEPT_CALLS 64

struct mpi_thread {
	_Alignas(CACHE_LINE) uintptr_t frame; /**< Of the call that it is in, or 0. */
	struct fold_area *area;
	uint64_t last_return;
	uint64_t polled_since,
		polling_time; /**< Of the unsuccessful tests since its last other call. */
	uint32_t failed_polls, kept_calls;
	int32_t tid;
};

/** By the slot of the thread's ring, as thread-local storage has no room. The last is for none. */
static struct mpi_thread *threads;

bool calls_prepare(void)
{
	long memory =
		threads ? (long)threads : map_anonymous((SHM_MAX_SLOTS + 1) * sizeof(*threads));
	if (memory >= 0)
		threads = (struct mpi_thread *)memory;
	return memory >= 0;
}

void mpi_notify(enum mpi_notice notice)
{
	static _Atomic bool is_recorded[NOTICE_COUNT];
	if (likely(atomic_load_explicit(&is_recorded[notice], memory_order_relaxed)))
		return;
	record_header_only(RECORD_MPI_NOTICE, notice);
	is_recorded[notice] = true;
}

static struct mpi_thread *current_thread(void)
{
	struct reservation reservation = record_reserve(sizeof(struct record));
	if (unlikely(!reservation.record)) {
		threads[SHM_MAX_SLOTS].frame = 0;
		return &threads[SHM_MAX_SLOTS];
	}
	struct mpi_thread *thread = &threads[ring_pool_index(&reservation.level->ring)];
	if (unlikely(thread->tid != reservation.level->tid))
		*thread = (struct mpi_thread){ .tid = reservation.level->tid };
	level_release(reservation.level);
	return thread;
}

bool mpi_claim_thread(struct mpi_call *call, uintptr_t frame)
{
	call->thread = current_thread();
	/* A call that is still running has its frame higher on the stack; an exception may leave
	 * one. */
	if (unlikely(call->thread->frame > frame))
		return false;
	call->thread->frame = frame;
	return true;
}

static bool is_poll(const struct mpi_call *call)
{
	return call->function->kind == KIND_TEST || call->function->kind == KIND_IPROBE;
}

static void keep_after_long_work(struct mpi_call *call, const struct scope_stack *stack)
{
	struct mpi_thread *thread = call->thread;
	uint64_t work = ticks_to_ns(stack, call->start - thread->last_return);
	if (unlikely(work >= stack->long_ns) && stack->long_ns)
		thread->kept_calls = (uint32_t)min_u64(
			work / stack->long_ns * KEPT_CALLS_PER_LONG_TIME, MOST_KEPT_CALLS);
	if (unlikely(thread->kept_calls) && thread->failed_polls < POLLS_AS_EVENTS) {
		thread->kept_calls--;
		call->must_be_event = true;
	}
}

void mpi_begin(struct mpi_call *call)
{
	uint64_t call_path = call_path_identify(call->caller, MAX_STACK_OF_FREQUENT_CALL);
	struct reservation reservation = record_reserve(sizeof(struct mpi_begin_record));
	struct mpi_begin_record *record = reservation.record;
	call->thread->area = NULL;
	if (unlikely(!record))
		return;
	record->caller = call->caller;
	record->call_path = call_path;
	record->sends_tiny_message = call->sends_tiny_message;
	struct scope_stack *stack = scope_stack_of(reservation);
	if (stack && unlikely(stack->top->kind == SITE_MPI_CALL)) {
		ring_commit(&reservation.level->ring, 0);
		scope_pop(stack, &reservation.level->ring, stack->top, 0);
	}
	struct scope_opening opening = {
		.kind = SITE_MPI_CALL,
		.record = RECORD_MPI_BEGIN,
		.id = (uintptr_t)call,
		.key = scope_key_of_call(call_path, call->caller) +
		       UINT64_C(2) * call->function->name + call->sends_tiny_message,
		.choice = fold_choice_of_call(call_path),
	};
	if (call->thread->failed_polls >= POLLS_AS_EVENTS && is_poll(call) &&
	    opening.choice != FOLD_NEVER)
		opening.choice = FOLD_ALWAYS;
	struct open_scope *scope = scope_open(reservation, &opening);
	call->time = call->start = scope ? scope->start : ticks_now();
	if (scope && stack->area) {
		call->thread->area = stack->area;
		keep_after_long_work(call, stack);
	}
	scope_append(reservation, scope,
		     record_header(RECORD_MPI_BEGIN, call->function->name, sizeof(*record),
				   record_time_of(call->time)));
	scope_release(reservation, scope);
}

int mpi_through(const struct mpi_call *call)
{
	const long *a = call->arguments;
	/* A function ignores arguments beyond its own. */
	if (call->function->argument_count <= FEW_ARGUMENTS)
		return ((int (*)(PARAMS_7))call->function->real)(a[0], a[1], a[2], a[3], a[4], a[5],
								 a[6]);
	return ((int (*)(PARAMS_13))call->function->real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6],
							  a[7], a[8], a[9], a[10], a[11], a[12]);
}

int mpi_run(struct mpi_call *call)
{
	int result = mpi_through(call);
	call->time = ticks_now();
	return result;
}

static struct open_scope *scope_of(struct reservation reservation, const struct mpi_call *call)
{
	return scope_find(scope_stack_of(reservation), SITE_MPI_CALL, (uintptr_t)call);
}

void mpi_add_event(struct mpi_call *call, enum mpi_event_kind kind, const struct mpi_event *event)
{
	call->has_message |= kind == MPI_EVENT_SEND || kind == MPI_EVENT_RECEIVE ||
			     kind == MPI_EVENT_COLLECTIVE || kind == MPI_EVENT_COLLECTIVE_REQUEST;
	struct reservation reservation = record_reserve(sizeof(struct mpi_event_record));
	struct mpi_event_record *record = reservation.record;
	if (unlikely(!record))
		return;
	record->event = *event;
	scope_append(
		reservation, scope_of(reservation, call),
		record_header(RECORD_MPI_EVENT, kind, sizeof(*record), record_time_of(call->time)));
	level_release(reservation.level);
}

struct receiver_totals *mpi_receiver(struct mpi_call *call, uint32_t world_rank)
{
	struct fold_area *area = call->thread->area;
	if (!area)
		return NULL;
	uint32_t pause = atomic_load_explicit(&library.process->pause, memory_order_relaxed);
	size_t place = call_path_hash(pause, world_rank) % COUNT_OF(area->receivers_by_hash);
	for (; area->receivers_by_hash[place];
	     place = (place + 1) % COUNT_OF(area->receivers_by_hash)) {
		struct receiver_totals *known =
			&area->receivers[(area->receivers_by_hash[place] - 1) % MAX_RECEIVERS];
		if (known->rank == world_rank && known->pause == pause)
			return known;
	}
	uint32_t count = area->receiver_count;
	if (count >= MAX_RECEIVERS) {
		call->must_be_event = true;
		return NULL;
	}
	area->receivers[count].rank = world_rank;
	area->receivers[count].pause = pause;
	area->receivers_by_hash[place] = (uint16_t)(count + 1);
	area->receiver_count = count + 1;
	return &area->receivers[count];
}

/** What a call means for a polling loop, in ticks. */
struct polling {
	uint64_t gap;	/**< Since the test before, if the call continues such a loop. */
	uint64_t since; /**< Of the loop that the call ends. */
	bool continues, follows_folded;
};

static struct polling follow_polling(const struct mpi_call *call)
{
	struct mpi_thread *thread = call->thread;
	struct polling polling = { .gap = call->start - thread->last_return };
	thread->last_return = call->time;
	uint64_t short_gap =
		library.settings.uses_tsc ? POLLING_GAP * TSC_TICKS_PER_NS : POLLING_GAP;
	if (likely(!call->is_failed_poll && !thread->failed_polls))
		return polling;
	if (!call->is_failed_poll) {
		bool has_spun = thread->polling_time >= (call->start - thread->polled_since) / 2;
		polling.since = has_spun && is_poll(call) ? thread->polled_since : 0;
		polling.follows_folded = is_poll(call) && thread->failed_polls >= POLLS_AS_EVENTS;
		thread->failed_polls = 0;
		return polling;
	}
	if (!thread->failed_polls) {
		thread->polled_since = call->start;
		thread->polling_time = 0;
	}
	polling.continues = thread->failed_polls && polling.gap < short_gap;
	thread->polling_time += polling.continues ? polling.gap + call->time - call->start : 0;
	thread->failed_polls += thread->failed_polls < POLLS_AS_EVENTS;
	return polling;
}

/** Its site has let it pass as one of the unsuccessful ones, so it is judged here. */
static bool keeps_successful_poll(const struct mpi_call *call, const struct scope_stack *stack,
				  uint64_t since)
{
	return !stack->is_folding || stack->window_left ||
	       (since && ticks_to_ns(stack, call->time - since) >= stack->long_ns);
}

static void add_to_totals(struct fold_totals *totals, const struct mpi_call *call,
			  const struct scope_stack *stack, struct polling polling)
{
	totals->values[TOTAL_BYTES] += call->event_bytes + call->other_bytes;
	totals->values[TOTAL_REQUESTED] += call->sent_bytes;
	if (polling.continues) {
		totals->values[TOTAL_TIME] += ticks_to_ns(stack, polling.gap);
		totals->values[TOTAL_WAITING] += ticks_to_ns(stack, polling.gap) +
						 ticks_to_ns(stack, call->time - call->start);
	}
}

bool mpi_end(struct mpi_call *call)
{
	struct polling polling = follow_polling(call);
	call->thread->frame = 0;
	struct reservation reservation = record_reserve(sizeof(struct mpi_end_record));
	if (unlikely(!reservation.record))
		return false;
	struct open_scope *scope = scope_of(reservation, call);
	const struct scope_stack *stack = reservation.level->ring.control->scopes;
	if (scope && (call->must_be_event || (polling.follows_folded &&
					      keeps_successful_poll(call, stack, polling.since))))
		ring_commit(&reservation.level->ring, 0);
	struct fold_totals *totals = scope ? scope_close_at(reservation, scope, call->time) : NULL;
	if (totals) {
		add_to_totals(totals, call, stack, polling);
		level_release(reservation.level);
		if (call->has_message)
			mpi_notify(NOTICE_FOLDED);
		return false;
	}
	struct mpi_end_record *record = reservation.record;
	record->bytes = call->other_bytes;
	record->polled_since = polling.since;
	scope_append(reservation, NULL,
		     record_header(RECORD_MPI_END, 0, sizeof(*record), record_time_of(call->time)));
	level_release(reservation.level);
	return true;
}
