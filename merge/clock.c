/* From a trace's own clock to the wall clock. */
#include <ctype.h>

#include "merge/merge.h"

/* No quartz is off by a thousandth, and a pair is read in much less than the jitter. */
#define DRIFT_DIVISOR 1000
#define JITTER (500 * NS_PER_US)

static bool parse_time(const char **text, uint64_t *time)
{
	if (!isdigit((unsigned char)**text))
		return false;
	*time = strtoull(*text, (char **)text, 10);
	return *time <= INT64_MAX;
}

static bool parse(sync_points *alignment, const char *text)
{
	for (; *text; text += strspn(text, " ")) {
		struct sync_point point;
		if (!parse_time(&text, &point.own) || *text != ':')
			return false;
		text++;
		if (!parse_time(&text, &point.wall))
			return false;
		size_t count = alignment->count;
		if (!count || point.own > alignment->items[count - 1].own)
			array_append(alignment, point);
	}
	return alignment->count;
}

static bool is_step(struct sync_point from, struct sync_point to)
{
	uint64_t own = to.own - from.own, expected = from.wall + own;
	return max_u64(to.wall, expected) - min_u64(to.wall, expected) >
	       own / DRIFT_DIVISOR + JITTER;
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

static uint64_t distance(uint64_t from, uint64_t to)
{
	return excess(to, from);
}

bool alignment_init(sync_points *alignment, const char *pairs, size_t *steps)
{
	*steps = 0;
	if (!parse(alignment, pairs))
		return false;
	struct sync_point *points = alignment->items;
	size_t last = alignment->count - 1;
	/* Starting at one second keeps the jitter of a few close pairs from passing for drift. */
	struct sync_point steady = { NS_PER_S, NS_PER_S };
	for (size_t i = 0; i < last; i++) {
		if (is_step(points[i], points[i + 1])) {
			++*steps;
		} else {
			steady.own += points[i + 1].own - points[i].own;
			steady.wall += distance(points[i].wall, points[i + 1].wall);
		}
	}
	/* A clock is set because it was wrong, so the end is trusted and the rest follows it. */
	struct sync_point later = points[last];
	for (size_t i = last; i--;) {
		uint64_t length = is_step(points[i], later) ? scale(later.own - points[i].own,
								    steady.wall, steady.own)
							    : distance(points[i].wall, later.wall);
		later = points[i];
		points[i].wall = distance(length, points[i + 1].wall);
	}
	return true;
}

uint64_t merged_time(const struct input *input, struct clock_cursor *cursor, uint64_t time)
{
	time = sync_points_apply(&input->alignment, &cursor->alignment, time);
	return sync_points_apply(&input->correction, &cursor->correction, time);
}
