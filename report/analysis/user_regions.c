/* The time in the regions that a program has marked itself. */
#include "report/analysis/core/run.h"
#include "report/analysis/core/scopes.h"

/** Times are sums over threads. */
struct user_region {
	const char *name;
	uint64_t instances, time, running, longest;
	uint64_t self_time;			/**< Outside the user regions within it. */
	uint64_t folded_inside, hidden_off_cpu; /**< Still to be taken from the last two times. */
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

/** The next user region up from a context that the thread is in itself, or NONE. */
static uint32_t user_scope_at(const struct state *regions, uint32_t location, uint32_t context)
{
	const struct run *run = regions->run;
	context = scope_of_kind(run, context, REGION_USER);
	/* A worker's call path has the regions of the thread that forks. */
	bool is_own = context != NONE &&
		      hash_map_get(&regions->open_counts, location, region_of(run, context));
	return is_own ? context : NONE;
}

static bool is_inside_itself(const struct state *regions, uint32_t location, uint32_t context)
{
	const struct run *run = regions->run;
	uint32_t outer = context;
	do
		outer = user_scope_at(regions, location, parent_context(run, outer));
	while (outer != NONE && region_of(run, outer) != region_of(run, context));
	return outer != NONE;
}

static void on_totals(struct state *regions, const struct event *event)
{
	struct run *run = regions->run;
	if (kind_of(run, event->id) != REGION_USER)
		return;
	uint32_t region = region_of(run, event->id);
	struct user_region *sums = &regions->sums.items[region];
	const uint64_t *values = event->totals->values;
	if (!hash_map_get(&regions->open_counts, event->location, region)) {
		hash_map_put(&regions->open_counts, event->location, region, 1);
		sums->threads++;
	}
	sums->instances += values[TOTAL_COUNT];
	sums->self_time += values[TOTAL_TIME];
	sums->longest = max_u64(sums->longest, values[TOTAL_LONGEST]);
	uint32_t outer = user_scope_at(regions, event->location, parent_context(run, event->id));
	if (outer != NONE)
		regions->sums.items[region_of(run, outer)].folded_inside += values[TOTAL_TIME];
	if (!is_inside_itself(regions, event->location, event->id)) {
		sums->time += values[TOTAL_TIME];
		sums->running += values[TOTAL_TIME];
	}
}

static void on_hidden_off_cpu(struct state *regions, const struct event *event)
{
	const struct run *run = regions->run;
	const struct hidden_off_cpu *hidden = &run->hidden;
	/* A context comes after all that are above it. */
	for (uint32_t scope = user_scope_at(regions, event->location, hidden->scope);
	     scope != NONE && (hidden->seen_by == NONE || scope > hidden->seen_by);
	     scope = user_scope_at(regions, event->location, parent_context(run, scope))) {
		if (!is_inside_itself(regions, event->location, scope))
			regions->sums.items[region_of(run, scope)].hidden_off_cpu += hidden->time;
	}
}

static void describe(struct row *row, const void *item)
{
	const struct user_region *region = item;
	row_detail(row, "name", "Region", AS_STRING(region->name));
	row_column(row, "time", "Time", 9, AS_TIME(region->time));
	row_column(row, "self_time", "Self", 9,
		   AS_TIME(excess(region->self_time, region->folded_inside)));
	row_column(row, "running", "Running", 9,
		   AS_TIME(excess(region->running, region->hidden_off_cpu)));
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
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_TOTALS] = on_totals,
		[EVENT_HIDDEN_OFF_CPU] = on_hidden_off_cpu },
	.add_tables = add_tables,
};
