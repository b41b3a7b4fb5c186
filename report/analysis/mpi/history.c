#include "report/analysis/mpi/history.h"

#define MAX_ACTIVITIES 256

/** Between two calls, the order does not matter. Each goes into the last one like it. */
static void join_equals(struct history *history)
{
	struct activity *all = history->activities.items;
	size_t count = history->activities.count, first = count, segment_end = count;
	for (size_t i = count; i-- > 0;) {
		size_t like = first;
		while (like < segment_end &&
		       (all[like].kind != all[i].kind || all[like].context != all[i].context))
			like++;
		if (like < segment_end) {
			all[like].start -= all[i].end - all[i].start;
			continue;
		}
		all[--first] = all[i];
		if (all[first].kind == ACTIVITY_CALL)
			segment_end = first;
	}
	if (count - first > MAX_ACTIVITIES * 3 / 4) {
		first = count - MAX_ACTIVITIES * 3 / 4;
		history->horizon = all[first - 1].end;
	}
	history->activities.count = count - first;
	memmove(all, all + first, history->activities.count * sizeof(*all));
}

static void append(struct history *history, struct activity activity)
{
	if (history->activities.count == MAX_ACTIVITIES)
		join_equals(history);
	array_append(&history->activities, activity);
}

void history_add(struct history *history, enum activity_kind kind, uint32_t context, uint64_t end,
		 uint64_t length)
{
	/* The start may wrap around; only the difference counts. */
	if (length)
		append(history, (struct activity){ .start = end - length,
						   .end = end,
						   .context = context,
						   .kind = kind });
}

void history_add_call(struct history *history, struct activity call)
{
	while (history->activities.count &&
	       history->activities.items[history->activities.count - 1].end > call.start)
		history->activities.count--;
	append(history, call);
}

struct activity *history_find_call(const struct history *history, uint64_t end)
{
	for (size_t i = history->activities.count; i-- > 0;) {
		struct activity *activity = &history->activities.items[i];
		if (activity->end < end)
			break;
		if (activity->end == end && activity->kind == ACTIVITY_CALL)
			return activity;
	}
	return NULL;
}
