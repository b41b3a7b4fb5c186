/* The time in the regions that a program has marked itself. */
#include "report/analysis/topic.h"

struct visit {
	uint64_t start, running_before;
	uint64_t inner_time; /**< In the user regions directly inside. */
	uint32_t region;
};

typedef ARRAY(struct visit) visits;

struct user_visits {
	visits *open;		     /**< By location. */
	struct hash_map open_counts; /**< By location and region; plus one. */
};

static bool create(struct analysis *analysis)
{
	if (!has_region_kind(analysis, REGION_USER))
		return false;
	analysis->user_visits = xcalloc(1, sizeof(*analysis->user_visits));
	analysis->user_visits->open = xcalloc(analysis->trace->locations.count + 1, sizeof(visits));
	array_cover(&analysis->user_regions, analysis->trace->regions.count);
	return true;
}

static void destroy(struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		array_free(&analysis->user_visits->open[i]);
	hash_map_free(&analysis->user_visits->open_counts);
	free(analysis->user_visits->open);
	free(analysis->user_visits);
	array_free(&analysis->user_regions);
}

static uint64_t running_clock(const struct analysis *analysis, const struct event *event)
{
	return thread_clock(&analysis->threads[event->location], THREAD_RUNNING, event->time);
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) != REGION_USER)
		return;
	struct user_visits *state = analysis->user_visits;
	uint32_t region = region_of(analysis, event->id);
	uint64_t count = hash_map_get(&state->open_counts, event->location, region);
	analysis->user_regions.items[region].threads += !count;
	hash_map_put(&state->open_counts, event->location, region, max_u64(count, 1) + 1);
	array_append(&state->open[event->location],
		     (struct visit){ event->time, running_clock(analysis, event), 0, region });
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	struct user_visits *state = analysis->user_visits;
	visits *open = &state->open[event->location];
	if (kind_of(analysis, event->id) != REGION_USER || !open->count)
		return;
	struct visit visit = open->items[--open->count];
	struct user_region *sums = &analysis->user_regions.items[visit.region];
	uint64_t time = event->time - visit.start;
	sums->instances++;
	sums->self_time += time - visit.inner_time;
	sums->longest = max_u64(sums->longest, time);
	if (open->count)
		open->items[open->count - 1].inner_time += time;
	uint64_t count = hash_map_get(&state->open_counts, event->location, visit.region) - 1;
	hash_map_put(&state->open_counts, event->location, visit.region, count);
	/* A region inside itself counts once. */
	if (count == 1) {
		sums->time += time;
		sums->running += running_clock(analysis, event) - visit.running_before;
	}
}

static int compare_regions(const void *left, const void *right)
{
	const struct user_region *a = left, *b = right;
	return descending(a->time, b->time);
}

static void finish(struct analysis *analysis)
{
	size_t kept = 0;
	for (size_t i = 0; i < analysis->trace->regions.count; i++) {
		struct user_region region = analysis->user_regions.items[i];
		region.name = analysis->trace->regions.items[i].name;
		if (region.instances)
			analysis->user_regions.items[kept++] = region;
	}
	analysis->user_regions.count = kept;
	array_sort(&analysis->user_regions, compare_regions);
}

const struct topic user_regions_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter, [EVENT_LEAVE] = on_leave },
	.finish = finish,
	.destroy = destroy,
};
