/* The time in the regions that a program has marked itself. */
#include "report/analysis/core/run.h"

/** Times are sums over threads. */
struct user_region {
	const char *name;
	uint64_t instances, time, running, longest;
	uint64_t self_time; /**< Outside the user regions within it. */
	uint32_t threads;
};

struct visit {
	uint64_t start, running_before;
	uint64_t inner_time; /**< In the user regions directly inside. */
	uint32_t region;
};

typedef ARRAY(struct visit) visits;

struct state {
	struct run *run;
	ARRAY(struct user_region) sums; /**< By region, until the events have ended. */
	visits *open;			/**< By location. */
	struct hash_map open_counts;	/**< By location and region; plus one. */
};

static bool init(struct state *regions, struct run *run)
{
	if (!has_region_kind(run, REGION_USER))
		return false;
	regions->run = run;
	regions->open = RUN_ARRAY(run, locations, visits);
	array_for_each (region, &run->trace->regions)
		array_append(&regions->sums, (struct user_region){ .name = region->name });
	return true;
}

static uint64_t running_clock(const struct run *run, const struct event *event)
{
	return thread_clock(&run->threads[event->location], THREAD_RUNNING, event->time);
}

static void on_enter(struct state *regions, const struct event *event)
{
	if (kind_of(regions->run, event->id) != REGION_USER)
		return;
	uint32_t region = region_of(regions->run, event->id);
	uint64_t count = hash_map_get(&regions->open_counts, event->location, region);
	if (!count)
		regions->sums.items[region].threads++;
	hash_map_put(&regions->open_counts, event->location, region, max_u64(count, 1) + 1);
	array_append(&regions->open[event->location],
		     (struct visit){ .start = event->time,
				     .running_before = running_clock(regions->run, event),
				     .region = region });
}

static void on_leave(struct state *regions, const struct event *event)
{
	visits *open = &regions->open[event->location];
	if (kind_of(regions->run, event->id) != REGION_USER || !open->count)
		return;
	struct visit visit = open->items[--open->count];
	struct user_region *sums = &regions->sums.items[visit.region];
	uint64_t time = event->time - visit.start;
	sums->instances++;
	sums->self_time += time - visit.inner_time;
	sums->longest = max_u64(sums->longest, time);
	if (open->count)
		open->items[open->count - 1].inner_time += time;
	uint64_t count = hash_map_get(&regions->open_counts, event->location, visit.region) - 1;
	hash_map_put(&regions->open_counts, event->location, visit.region, count);
	/* A region inside itself counts once. */
	if (count == 1) {
		sums->time += time;
		sums->running += running_clock(regions->run, event) - visit.running_before;
	}
}

static void describe(struct row *row, const void *item)
{
	const struct user_region *region = item;
	row_detail(row, "name", "Region", AS_STRING(region->name));
	row_column(row, "time", "Time", 9, AS_TIME(region->time));
	row_column(row, "self_time", "Self", 9, AS_TIME(region->self_time));
	row_column(row, "running", "Running", 9, AS_TIME(region->running));
	row_column(row, "longest", "Longest", 9, AS_TIME(region->longest));
	row_column(row, "instances", "Instances", 9, AS_COUNT(region->instances));
	row_detail(row, "threads", "Threads", AS_COUNT(region->threads));
}

static void add_tables(struct state *regions, struct run *run)
{
	array_keep_if(region, &regions->sums, region->instances);
	array_sort_by(&regions->sums, time);
	add_table(run, "user_regions", "User regions, summed over threads", &regions->sums,
		  describe);
}

const struct analysis user_regions_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_ENTER] = on_enter, [EVENT_LEAVE] = on_leave },
	.add_tables = add_tables,
};
