#include "merge/clock.h"

#include <ctype.h>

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

static bool parse(struct alignment *alignment, const char *text)
{
	for (; *text; text += strspn(text, " ")) {
		struct knot knot;
		if (!parse_time(&text, &knot.own) || *text++ != ':' ||
		    !parse_time(&text, &knot.wall))
			return false;
		size_t count = alignment->knots.count;
		if (!count || knot.own > alignment->knots.items[count - 1].own)
			array_append(&alignment->knots, knot);
	}
	return alignment->knots.count;
}

static bool is_step(struct knot from, struct knot to)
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
	return to - min_u64(from, to);
}

bool alignment_init(struct alignment *alignment, const char *pairs, size_t *steps)
{
	*steps = 0;
	if (!parse(alignment, pairs))
		return false;
	struct knot *knots = alignment->knots.items;
	size_t last = alignment->knots.count - 1;
	/* The second keeps the jitter of a few close pairs from passing for drift. */
	struct knot steady = { NS_PER_S, NS_PER_S };
	for (size_t i = 0; i < last; i++) {
		if (is_step(knots[i], knots[i + 1])) {
			++*steps;
		} else {
			steady.own += knots[i + 1].own - knots[i].own;
			steady.wall += distance(knots[i].wall, knots[i + 1].wall);
		}
	}
	/* A clock is set because it was wrong, so the end is trusted and the rest follows it. */
	struct knot later = knots[last];
	for (size_t i = last; i--;) {
		uint64_t length = is_step(knots[i], later)
					  ? scale(later.own - knots[i].own, steady.wall, steady.own)
					  : distance(knots[i].wall, later.wall);
		later = knots[i];
		knots[i].wall = distance(length, knots[i + 1].wall);
	}
	return true;
}

uint64_t alignment_apply(const struct alignment *alignment, size_t *cursor, uint64_t time)
{
	const struct knot *knots = alignment->knots.items;
	size_t last = alignment->knots.count - 1;
	while (*cursor < last && time >= knots[*cursor + 1].own)
		++*cursor;
	const struct knot *from = &knots[*cursor];
	if (time < from->own)
		return distance(from->own - time, from->wall);
	if (*cursor == last)
		return from->wall + (time - from->own);
	return from->wall +
	       scale(time - from->own, from[1].wall - from->wall, from[1].own - from->own);
}
