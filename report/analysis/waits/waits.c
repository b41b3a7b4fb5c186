/*
 * The length of every wait is known, but the writer reads a thread's stack only now and then. It
 * sees each long wait, and a short one with a chance that is its length over the period of the
 * looks. The short ones that it has seen therefore share their thread's unseen waits.
 */
#include "report/analysis/waits/waits.h"

#include "report/analysis/core/scopes.h"

/** Chance explains no more unseen time than this many times the expected. */
#define MOST_UNSEEN 3.0

struct waiting_thread {
	uint64_t since;
	struct lifetime lifetime;
	/* Its last interval. A wait that has been read again continues in the next one. */
	uint64_t last_end, last_time, last_weight;
	size_t last_wait;
};

struct state {
	struct run *run;
	struct waiting_thread *threads; /**< By location. */
	thread_waits waits;
	holder_sightings sightings;
	struct hash_map wait_numbers, sighting_numbers;
};

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	state->threads = THREAD_ARRAY(run, struct waiting_thread);
	return has_region_kind(run, REGION_BLOCKED);
}

static void on_begin_or_end(struct state *state, const struct event *event)
{
	struct lifetime *lifetime = &state->threads[event->location].lifetime;
	*(event->kind == EVENT_BEGIN ? &lifetime->begin : &lifetime->end) = event->time;
}

static void on_enter(struct state *state, const struct event *event)
{
	if (kind_of(state->run, event->id) == REGION_BLOCKED)
		state->threads[event->location].since = event->time;
}

static size_t wait_number(struct state *state, const struct event *event)
{
	struct run *run = state->run;
	const struct thread *thread = &run->threads[event->location];
	enum wait_reason reason = wait_reason_at(run, event->id, thread->last_file);
	if (reason == REASON_UNKNOWN && thread->is_worker && deciding_scope(run, event->id) == NONE)
		reason = REASON_OPENMP;
	size_t index = index_in_map(&state->wait_numbers,
				    (uint64_t)event->location << 32 | event->id, reason);
	if (index == state->waits.count)
		array_append(&state->waits,
			     (struct thread_wait){ event->location, event->id, .reason = reason });
	return index;
}

static void add_sighting(struct state *state, size_t wait, uint32_t context, uint64_t time)
{
	size_t index = index_in_map(&state->sighting_numbers, wait, context);
	array_cover(&state->sightings, index);
	struct holder_sighting *sighting = &state->sightings.items[index];
	*sighting = (struct holder_sighting){ (uint32_t)wait, context, sighting->time + time,
					      sighting->count + 1 };
}

/** Two intervals without a gap are one wait, and so have the call path that either has. */
static size_t continue_wait(struct state *state, const struct waiting_thread *thread, size_t index)
{
	struct thread_wait *last = &state->waits.items[thread->last_wait],
			   *wait = &state->waits.items[index];
	last->weight -= thread->last_weight;
	if (last->reason == REASON_UNKNOWN && wait->reason < REASON_OPENMP) {
		last->time -= thread->last_time;
		wait->time += thread->last_time;
		wait->count += last != wait;
	}
	return wait->reason == REASON_UNKNOWN && last->reason < REASON_OPENMP ? thread->last_wait
									      : index;
}

static void on_leave(struct state *state, const struct event *event)
{
	if (likely(kind_of(state->run, event->id) != REGION_BLOCKED) ||
	    !state->run->threads[event->location].is_listed)
		return;
	struct waiting_thread *thread = &state->threads[event->location];
	uint64_t time = excess(event->time, thread->since),
		 weight = excess(event->look_period * NS_PER_US, time);
	size_t index = wait_number(state, event);
	bool is_continued = thread->last_end && thread->since == thread->last_end;
	if (is_continued)
		index = continue_wait(state, thread, index);
	struct thread_wait *wait = &state->waits.items[index];
	wait->time += time;
	wait->weight += weight;
	wait->count += is_continued ? 0 : ratio(time + weight, time, 1);
	if (event->holder)
		add_sighting(state, index, event->holder - 1, time + weight);
	thread->last_end = event->time;
	thread->last_time = time;
	thread->last_weight = weight;
	thread->last_wait = index;
}

static void on_totals(struct state *state, const struct event *event)
{
	if (kind_of(state->run, event->id) != REGION_BLOCKED ||
	    !state->run->threads[event->location].is_listed)
		return;
	size_t index = wait_number(state, event);
	state->waits.items[index].time += event->totals->values[TOTAL_TIME];
	state->waits.items[index].count += (double)event->totals->values[TOTAL_COUNT];
}

static void finish(struct state *state)
{
	struct estimate {
		uint64_t unseen, weight;
	};
	AUTO_FREE struct estimate *estimates = RUN_ARRAY(state->run, locations, struct estimate);
	array_for_each (wait, &state->waits) {
		estimates[wait->location].unseen += wait->reason == REASON_UNKNOWN ? wait->time : 0;
		estimates[wait->location].weight += wait->weight;
	}
	array_for_each (wait, &state->waits) {
		const struct estimate *estimate = &estimates[wait->location];
		uint64_t shared = min_u64(estimate->unseen, scale(estimate->weight, MOST_UNSEEN));
		if (wait->reason == REASON_UNKNOWN)
			wait->time -= scale(wait->time, ratio(shared, estimate->unseen, 0));
		wait->time += scale(wait->weight, ratio(shared, estimate->weight, 0));
	}
}

const struct analysis waits_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_BEGIN] = on_begin_or_end,
		[EVENT_END] = on_begin_or_end,
		[EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
};

const thread_waits *waits_of(const struct run *run)
{
	return &run_state(run, &waits_analysis)->waits;
}

const holder_sightings *holder_sightings_of(const struct run *run)
{
	return &run_state(run, &waits_analysis)->sightings;
}

struct lifetime lifetime_of(const struct run *run, uint32_t location)
{
	return run_state(run, &waits_analysis)->threads[location].lifetime;
}
