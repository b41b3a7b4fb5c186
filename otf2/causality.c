/*
 * A replay of the events moves a clock forward wherever it would see an effect before its cause.
 * What that shows of a host's offset is applied from the start, and the replay is repeated, so that
 * only drift is left to stretch any interval.
 */
#include "otf2/causality.h"

/** After so many receives, a clock has caught up and has hardly drifted. */
#define EARLY_SINKS 64
#define ATTEMPTS_WITHOUT_DRIFT 2

struct group {
	uint64_t latest; /**< Of its sources so far. */
	uint32_t sources_left;
	uint32_t first_waiter; /**< A clock's index plus 1, or 0. */
};

struct clock {
	struct event_clock *source;
	uint64_t offset, shift, early_shift;
	uint64_t last_source; /**< Its time must stay as it is. */
	size_t next, sinks;
	uint32_t next_waiter;
};

struct replay {
	ARRAY(struct clock) clocks;
	ARRAY(struct group) groups;
	ARRAY(uint32_t) ready;
	size_t host_count;
	bool has_jumped;
};

/** The clock runs faster from its last source on, and has caught up by the sink. */
static void catch_up(struct clock *clock, uint64_t time, uint64_t corrected)
{
	sync_points *correction = &clock->source->correction;
	struct sync_point *last = &correction->items[correction->count - 1];
	uint64_t from = min_u64(clock->last_source, time - 1);
	if (last->own >= time)
		correction->count--;
	else if (from > last->own)
		array_append(correction, (struct sync_point){ from, from + clock->shift });
	array_append(correction, (struct sync_point){ time, corrected });
	clock->shift = corrected - time;
}

static void pass_source(struct replay *replay, struct group *group, uint64_t corrected)
{
	group->latest = max_u64(group->latest, corrected);
	if (!group->sources_left || --group->sources_left)
		return;
	for (uint32_t waiter = group->first_waiter; waiter;
	     waiter = replay->clocks.items[waiter - 1].next_waiter)
		array_append(&replay->ready, waiter - 1);
	group->first_waiter = 0;
}

/** Goes on until a sink whose sources have not all been passed. */
static void advance(struct replay *replay, uint32_t index)
{
	struct clock *clock = &replay->clocks.items[index];
	for (; clock->next < clock->source->points.count; clock->next++) {
		const struct mpi_point *point = &clock->source->points.items[clock->next];
		if (point->group == NONE)
			continue;
		struct group *group = &replay->groups.items[point->group];
		if (!point->is_sink) {
			clock->last_source = point->time;
			pass_source(replay, group, point->time + clock->shift);
			continue;
		}
		if (group->sources_left) {
			clock->next_waiter = group->first_waiter;
			group->first_waiter = index + 1;
			return;
		}
		if (point->time + clock->shift <= group->latest) {
			catch_up(clock, point->time, group->latest + 1);
			replay->has_jumped = true;
		}
		if (clock->sinks++ < EARLY_SINKS)
			clock->early_shift = clock->shift;
	}
}

/** Events that contradict each other would wait in a circle. @return false if all have ended. */
static bool release_earliest(struct replay *replay)
{
	const struct mpi_point *earliest = NULL;
	array_for_each (clock, &replay->clocks) {
		if (clock->next < clock->source->points.count &&
		    (!earliest || clock->source->points.items[clock->next].time < earliest->time))
			earliest = &clock->source->points.items[clock->next];
	}
	if (earliest) {
		replay->groups.items[earliest->group].sources_left = 1;
		pass_source(replay, &replay->groups.items[earliest->group], 0);
	}
	return earliest;
}

static void replay_all(struct replay *replay)
{
	array_for_each (group, &replay->groups)
		*group = (struct group){ 0 };
	replay->has_jumped = false;
	array_for_each (clock, &replay->clocks) {
		clock->shift = clock->early_shift = clock->offset;
		clock->last_source = clock->next = clock->sinks = clock->source->correction.count =
			0;
		array_append(&clock->source->correction, (struct sync_point){ 0, clock->offset });
		array_for_each (point, &clock->source->points) {
			if (point->group != NONE && !point->is_sink)
				replay->groups.items[point->group].sources_left++;
		}
		array_append(&replay->ready, (uint32_t)(clock - replay->clocks.items));
	}
	while (replay->ready.count || (release_earliest(replay) && replay->ready.count))
		advance(replay, replay->ready.items[--replay->ready.count]);
}

/** The ranks of a host share its clock. @return By host; the caller frees it. */
static uint64_t *largest_shifts(const struct replay *replay, bool is_early)
{
	uint64_t *shifts = xcalloc(replay->host_count, sizeof(*shifts));
	array_for_each (clock, &replay->clocks)
		shifts[clock->source->host] = max_u64(shifts[clock->source->host],
						      is_early ? clock->early_shift : clock->shift);
	return shifts;
}

static void replay_with(struct replay *replay, const uint64_t *offsets)
{
	array_for_each (clock, &replay->clocks)
		clock->offset = offsets[clock->source->host];
	replay_all(replay);
}

static void find_corrections(struct replay *replay)
{
	replay_all(replay);
	if (!replay->has_jumped || replay->host_count == 1)
		return;
	AUTO_FREE uint64_t *early = largest_shifts(replay, true);
	for (int attempt = 0; attempt < ATTEMPTS_WITHOUT_DRIFT && replay->has_jumped; attempt++) {
		AUTO_FREE uint64_t *offsets = largest_shifts(replay, false);
		replay_with(replay, offsets);
	}
	if (replay->has_jumped)
		replay_with(replay, early);
}

void correct_clocks(struct event_clock *clocks, size_t count, size_t group_count)
{
	struct replay replay = { 0 };
	array_cover(&replay.groups, group_count);
	for (struct event_clock *clock = clocks; clock < clocks + count; clock++) {
		array_append(&replay.clocks, (struct clock){ .source = clock });
		replay.host_count = max_u64(replay.host_count, clock->host + UINT64_C(1));
	}
	find_corrections(&replay);
	array_for_each (clock, &replay.clocks)
		clock->source->shift = clock->shift;
	array_free(&replay.clocks);
	array_free(&replay.groups);
	array_free(&replay.ready);
}
