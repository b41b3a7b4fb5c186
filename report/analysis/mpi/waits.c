/*
 * Traces a wait back to its cause. Since two threads last met, the late one has waited longer for a
 * third, has been held up longer, or has worked longer. The first part goes to the cause of its own
 * wait, the second to nobody, and the rest to that thread.
 */
#include "report/analysis/mpi/state.h"

/** A shorter wait is a matter of the network and of chance. */
#define LEAST_CHARGED_WAIT (5 * NS_PER_US)

struct stretch {
	uint64_t from, to;
};

struct stretch_summary {
	uint64_t waited, hindered;
	uint64_t longest_wait;
	uint32_t cause; /**< Of that one. */
};

/** How an activity divides a stretch that it may lie in. */
struct activity_parts {
	uint64_t work, waited, hindered;
};

static struct activity_parts parts_in(const struct activity *activity, struct stretch stretch)
{
	if (activity->kind != ACTIVITY_CALL) {
		uint64_t length = activity->end <= stretch.to ? activity->end - activity->start : 0;
		return activity->kind == ACTIVITY_HINDERED
			       ? (struct activity_parts){ .hindered = length }
			       : (struct activity_parts){ .work = length };
	}
	uint64_t from = max_u64(activity->start, stretch.from),
		 to = min_u64(activity->end, stretch.to);
	uint64_t waited = excess(min_u64(activity->start + activity->waited, to), from);
	uint64_t rest = excess(to, from) - waited, hindered = min_u64(rest, activity->hindered);
	return (struct activity_parts){ rest - hindered, waited, hindered };
}

#define for_each_activity_in(activity, history, stretch)                                           \
	for (const struct activity *activity =                                                     \
		     (history)->activities.items + (history)->activities.count;                    \
	     activity != (history)->activities.items && (--activity)->end > (stretch).from;)

static struct stretch_summary summarise(const struct history *history, struct stretch stretch)
{
	struct stretch_summary summary = { .cause = NONE };
	for_each_activity_in(activity, history, stretch)
	{
		struct activity_parts parts = parts_in(activity, stretch);
		summary.waited += parts.waited;
		summary.hindered += parts.hindered;
		if (parts.waited > summary.longest_wait) {
			summary.longest_wait = parts.waited;
			summary.cause = activity->cause;
		}
	}
	return summary;
}

/** Time in MPI has the context NONE, as no line of the program is to blame for it. */
static void add_evidence(struct state *mpi, uint64_t key, const struct history *history,
			 struct stretch stretch)
{
	for_each_activity_in(activity, history, stretch)
	{
		bool is_transfer =
			activity->kind == ACTIVITY_CALL &&
			mpi->classes[region_of(mpi->run, activity->context)] != CALL_ON_FILE;
		add_to_map(
			&mpi->evidence, key | (activity->kind == ACTIVITY_BLOCKED ? IS_BLOCKED : 0),
			is_transfer ? NONE : activity->context, parts_in(activity, stretch).work);
	}
}

static uint32_t cause_at(struct state *mpi, struct arrival late, enum wait_kind kind)
{
	uint32_t process = process_index(mpi, late.location);
	size_t index = index_in_map(&mpi->cause_indices, (uint64_t)process * WAIT_KINDS + kind,
				    late.context);
	if (index == mpi->causes.count)
		array_append(&mpi->causes, (struct cause){ .kind = kind,
							   .process = process,
							   .context = late.context });
	return (uint32_t)index;
}

/** The last time before @p limit at which the two are known to have been in step. */
static uint64_t last_meeting(const struct state *mpi, uint32_t one, uint32_t other,
			     uint32_t communicator, uint64_t limit)
{
	const struct mpi_thread *a = &mpi->threads[one], *b = &mpi->threads[other];
	const uint64_t times[] = {
		hash_map_get(&mpi->pairs_synced_at, min_u64(one, other), max_u64(one, other)),
		mpi->communicators[communicator].synced_at,
		mpi->all_synced_at,
		a->history.horizon,
		b->history.horizon,
		a->last_folded_call,
		b->last_folded_call,
		mpi->processes[process_index(mpi, one)].first,
		mpi->processes[process_index(mpi, other)].first,
	};
	uint64_t last = 0;
	for (size_t i = 0; i < COUNT_OF(times); i++)
		last = times[i] <= limit ? max_u64(last, times[i]) : last;
	return last;
}

static void charge(struct state *mpi, const struct finished_call *call, uint32_t cause,
		   uint64_t time)
{
	if (cause != NONE)
		mpi->causes.items[cause].wait_time += time;
	estimates_learn_wait(mpi, call, cause, time);
}

/** @return The cause that has the largest part, or NONE. */
static uint32_t trace_back(struct state *mpi, const struct finished_call *call, struct stretch wait,
			   struct arrival late, enum wait_kind kind, uint32_t communicator)
{
	const struct history *own = &mpi->threads[call->location].history,
			     *other = &mpi->threads[late.location].history;
	uint64_t met = last_meeting(mpi, call->location, late.location, communicator, wait.from);
	struct stretch before = { met, wait.from }, before_late = { met, wait.to };
	struct stretch_summary own_past = summarise(own, before),
			       late_past = summarise(other, before_late);
	uint64_t time = wait.to - wait.from;
	uint64_t excused = min_u64(time, excess(late_past.hindered, own_past.hindered));
	uint64_t passed_on = min_u64(time - excused, excess(late_past.waited, own_past.waited));
	uint64_t direct = time - excused - passed_on;
	charge(mpi, call, NONE, excused);
	charge(mpi, call, late_past.cause, passed_on);
	if (!direct)
		return passed_on >= excused ? late_past.cause : NONE;
	uint32_t index = cause_at(mpi, late, kind);
	charge(mpi, call, index, direct);
	struct cause *cause = &mpi->causes.items[index];
	cause->seen += direct;
	if (direct > cause->longest) {
		cause->longest = direct;
		cause->waiting_context = call->context;
	}
	add_evidence(mpi, (uint64_t)index << EVIDENCE_FLAG_BITS, own, before);
	add_evidence(mpi, (uint64_t)index << EVIDENCE_FLAG_BITS | OF_LATE_RANK, other, before_late);
	if (direct >= max_u64(passed_on, excused))
		return index;
	return passed_on >= excused ? late_past.cause : NONE;
}

void add_wait(struct state *mpi, const struct finished_call *call, struct arrival late,
	      enum wait_kind kind, uint32_t communicator)
{
	struct activity *activity =
		history_find_call(&mpi->threads[call->location].history, call->leave);
	struct stretch wait = { activity ? activity->start + activity->waited : call->enter,
				late.time };
	if (wait.to <= wait.from || wait.to > call->leave)
		return;
	/* A polling loop before the call has been counted with its own calls. */
	count_wait(mpi, call->location, call->context,
		   excess(wait.to, max_u64(wait.from, call->enter)));
	uint64_t time = wait.to - wait.from;
	uint32_t cause = NONE;
	if (time >= LEAST_CHARGED_WAIT && call->holds_rank_up && activity)
		cause = trace_back(mpi, call, wait, late, kind, communicator);
	else
		charge(mpi, call, NONE, time);
	if (activity && time > activity->waited)
		activity->cause = cause;
	if (activity)
		activity->waited += time;
	hash_map_put(&mpi->pairs_synced_at, min_u64(call->location, late.location),
		     max_u64(call->location, late.location), wait.to);
}
