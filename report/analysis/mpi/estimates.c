/*
 * Folded calls do not say who waited for whom. The latest calls at the same context that are
 * events, and about as long, stand in for them.
 */
#include "report/analysis/mpi/state.h"

#define RECENT_CALLS 512
#define RECENT_WAITS 32

struct recent_calls {
	uint64_t time, waited; /**< Both are halved from time to time. */
	uint32_t count, next;
	struct {
		uint32_t cause;
		uint64_t time;
	} waits[RECENT_WAITS];
};

static struct recent_calls *recent_like(struct state *mpi, const struct finished_call *call)
{
	size_t bucket = histogram_bucket(call->leave - call->enter);
	struct recent_calls *recent =
		hash_map_get_pointer(&mpi->recent_calls, call->context, bucket);
	if (!recent) {
		recent = xcalloc(1, sizeof(*recent));
		hash_map_put(&mpi->recent_calls, call->context, bucket, (uintptr_t)recent);
	}
	return recent;
}

void estimates_learn_call(struct state *mpi, const struct finished_call *call)
{
	if (!mpi->run->trace->has_totals)
		return;
	struct recent_calls *recent = recent_like(mpi, call);
	if (++recent->count > RECENT_CALLS) {
		recent->count /= 2;
		recent->time /= 2;
		recent->waited /= 2;
	}
	recent->time += call->leave - call->enter;
}

void estimates_learn_wait(struct state *mpi, const struct finished_call *call, uint32_t cause,
			  uint64_t time)
{
	if (!mpi->run->trace->has_totals || !time)
		return;
	struct recent_calls *recent = recent_like(mpi, call);
	time = min_u64(time, call->leave - call->enter);
	recent->waited += time;
	recent->waits[recent->next].cause = cause;
	recent->waits[recent->next].time = time;
	recent->next = (recent->next + 1) % RECENT_WAITS;
}

static void estimate(struct state *mpi, uint32_t location, uint32_t context, size_t bucket,
		     uint64_t time)
{
	/* Shorter calls have waited less, so the estimate errs on the low side. */
	const struct recent_calls *recent = NULL;
	for (size_t shorter = bucket + 1; shorter-- > 0 && (!recent || !recent->time);)
		recent = hash_map_get_pointer(&mpi->recent_calls, context, shorter);
	if (!recent || !recent->time)
		return;
	uint64_t waited = min_u64(scale(time, ratio(recent->waited, recent->time, 0)), time),
		 all = 0;
	count_wait(mpi, location, context, waited);
	for (size_t i = 0; i < RECENT_WAITS; i++)
		all += recent->waits[i].time;
	for (size_t i = 0; i < RECENT_WAITS; i++) {
		if (recent->waits[i].time && recent->waits[i].cause != NONE)
			mpi->causes.items[recent->waits[i].cause].wait_time +=
				scale(waited, ratio(recent->waits[i].time, all, 0));
	}
}

void estimate_call(struct state *mpi, const struct finished_call *call)
{
	uint64_t time = call->leave - call->enter;
	estimate(mpi, call->location, call->context, histogram_bucket(time), time);
}

static uint64_t time_in_bucket(const uint64_t *values, size_t bucket)
{
	return values[TOTAL_HISTOGRAM + bucket] *
	       ((bucket_start(bucket) + bucket_start(bucket + 1)) / 2);
}

void estimate_totals(struct state *mpi, const struct event *event)
{
	const uint64_t *values = event->totals->values;
	uint64_t all = 0;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		all += time_in_bucket(values, i);
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		if (values[TOTAL_HISTOGRAM + i])
			estimate(mpi, event->location, event->id, i,
				 scale(values[TOTAL_TIME],
				       ratio(time_in_bucket(values, i), all, 0)));
	}
}
