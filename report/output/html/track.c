#include "report/output/html/track.h"

#define SPAN_BUDGET ((size_t)1 << 18)
#define FIRST_TRACK_LIMIT (SPAN_BUDGET / 2)
#define LEAST_TRACK_LIMIT 8

struct track *track_create(struct track_set *set, bool has_values)
{
	struct track *track = xcalloc(1, sizeof(*track));
	track->has_values = has_values;
	array_append(&set->tracks, track);
	return track;
}

/* Boyer and Moore's majority vote, weighted by time. */
static void vote(struct span *into, const struct span *span)
{
	if (into->context == span->context && into->file == span->file) {
		into->lead += span->lead;
	} else if (into->lead >= span->lead) {
		into->lead -= span->lead;
	} else {
		into->context = span->context;
		into->file = span->file;
		into->lead = span->lead - into->lead;
	}
}

static void combine_values(struct span *into, const struct span *span)
{
	if (span->least < into->least)
		into->least = span->least;
	if (span->most > into->most)
		into->most = span->most;
	if (span->busy)
		into->mean += (span->mean - into->mean) * (double)span->busy /
			      (double)(into->busy + span->busy);
}

/** @return false if the two together are longer than the grain. */
static bool merge(const struct track *track, struct span *into, const struct span *span)
{
	if (!track->grain || span->end - into->start > track->grain)
		return false;
	if (track->has_values)
		combine_values(into, span);
	else
		vote(into, span);
	into->end = span->end;
	into->count += span->count;
	into->busy += span->busy;
	return true;
}

static void coarsen(struct track_set *set, struct track *track, size_t limit)
{
	struct span *spans = track->spans.items;
	size_t count = track->spans.count;
	while (count > limit) {
		uint64_t extent = spans[count - 1].end - spans[0].start;
		if (track->grain > UINT64_MAX / 2)
			track->grain = UINT64_MAX;
		else
			track->grain = max_u64(2 * track->grain, extent / count / 16 + 1);
		size_t kept = 1;
		for (size_t i = 1; i < count; i++)
			if (!merge(track, &spans[kept - 1], &spans[i]))
				spans[kept++] = spans[i];
		count = kept;
	}
	set->span_count -= track->spans.count - count;
	track->spans.count = track->spans.capacity = count;
	track->spans.items = xreallocarray(spans, count, sizeof(*spans));
}

static size_t track_limit(const struct track_set *set)
{
	return FIRST_TRACK_LIMIT >> set->halvings;
}

void track_add(struct track_set *set, struct track *track, const struct span *span)
{
	if (track->spans.count && merge(track, &track->spans.items[track->spans.count - 1], span))
		return;
	array_append(&track->spans, *span);
	set->span_count++;
	/* Going well below the limit keeps the cost for each span constant. */
	if (track->spans.count > track_limit(set))
		coarsen(set, track, track_limit(set) * 3 / 4);
	while (set->span_count > SPAN_BUDGET && track_limit(set) > LEAST_TRACK_LIMIT) {
		set->halvings++;
		array_for_each (other, &set->tracks)
			if ((*other)->spans.count > track_limit(set))
				coarsen(set, *other, track_limit(set));
	}
}
