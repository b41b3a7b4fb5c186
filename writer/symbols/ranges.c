#include "writer/symbols/ranges.h"

void ranges_add(range_index *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		array_append(ranges, (struct range){ .start = start, .end = end, .value = value });
}

static int compare_starts(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(range_index *ranges)
{
	struct range *all = ranges->items;
	for (size_t i = 1; i < ranges->count; i++) {
		if (all[i].start < all[i - 1].start) {
			qsort(all, ranges->count, sizeof(*all), compare_starts);
			break;
		}
	}
	for (size_t i = 0; i < ranges->count; i++) {
		size_t open = i;
		while (open && all[open - 1].end <= all[i].start)
			open = all[open - 1].enclosing;
		all[i].enclosing = open;
	}
}

const struct range *ranges_find_up_to(const range_index *ranges, uint64_t point, uint64_t greatest)
{
	const struct range *all = ranges->items, *best = NULL;
	size_t low = 0, high = ranges->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (all[middle].start <= point)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t open = low; open; open = all[open - 1].enclosing)
		if (point < all[open - 1].end && all[open - 1].value <= greatest &&
		    (!best || all[open - 1].value > best->value))
			best = &all[open - 1];
	return best;
}

const struct range *ranges_find(const range_index *ranges, uint64_t point)
{
	return ranges_find_up_to(ranges, point, UINT64_MAX);
}
