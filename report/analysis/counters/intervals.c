/*
 * Shares each increase of a thread's counter among what the thread did since the reading before:
 * among its regions by their running time, and among its functions by their samples.
 */
#include <math.h>

#include "report/analysis/core/run.h"
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/series.h"
#include "report/analysis/counters/counters.h"

/** In place of a function's region. */
#define IN_KERNEL (NONE - 1)

/** What a thread has done since one series was last read. Clocks are its running time. */
struct interval {
	uint64_t start;
	struct hash_map regions, functions; /**< From a region to its time. */
	uint64_t sampled;		    /**< The sum of the second. */
	size_t column;
	double last_value;
	double unsampled; /**< An increase that waits for an interval with samples. */
};

struct open_region {
	uint32_t region;
	uint64_t since;
	bool is_outermost; /**< Of its recursion. */
};

struct counted_thread {
	ARRAY(struct open_region) open;
	/** The first is never read: a series that appears starts as a copy of it. */
	ARRAY(struct interval) intervals;
};

struct state {
	struct run *run;
	struct counter_results results;
	struct counted_thread *threads; /**< By location; no intervals without counters. */
	struct hash_map intervals;	/**< From a series to its index in the thread's. */
	struct hash_map rows[COUNTER_TABLES];
	struct string_set names; /**< Of the columns. */
};

static bool init(struct state *counting, struct run *run)
{
	const struct trace *trace = run->trace;
	struct hash_map measured = { 0 };
	array_for_each (location, &trace->locations) {
		if (holds_thread_metrics(location))
			hash_map_put(&measured, location->process, (uint64_t)location->tid, 1);
	}
	if (!measured.count)
		return false;
	counting->run = run;
	counting->threads = RUN_ARRAY(run, locations, struct counted_thread);
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (location->type == OTF2_LOCATION_TYPE_CPU_THREAD &&
		    hash_map_get(&measured, location->process, (uint64_t)location->tid))
			array_append(&counting->threads[i].intervals, (struct interval){ 0 });
	}
	hash_map_free(&measured);
	return true;
}

static uint64_t running_time(const struct run *run, uint32_t location, uint64_t now)
{
	const struct thread *thread = &run->threads[location];
	return thread_clock(thread, THREAD_RUNNING, max_u64(now, thread->since));
}

static bool is_listed_region(const struct run *run, uint32_t context)
{
	OTF2_Paradigm paradigm = run->trace->regions.items[region_of(run, context)].paradigm;
	return paradigm == OTF2_PARADIGM_OPENMP || paradigm == OTF2_PARADIGM_USER;
}

static void on_enter(struct state *counting, const struct event *event)
{
	struct counted_thread *thread = &counting->threads[event->location];
	if (!thread->intervals.count || !is_listed_region(counting->run, event->id))
		return;
	struct open_region entered = { .region = region_of(counting->run, event->id),
				       .since = running_time(counting->run, event->location,
							     event->time),
				       .is_outermost = true };
	for (size_t i = thread->open.count; entered.is_outermost && i-- > 0;)
		entered.is_outermost = thread->open.items[i].region != entered.region;
	array_append(&thread->open, entered);
}

static void add_visit(struct interval *interval, const struct open_region *visit, uint64_t clock)
{
	if (visit->is_outermost)
		add_to_map(&interval->regions, visit->region, 0,
			   excess(clock, max_u64(visit->since, interval->start)));
}

static void on_leave(struct state *counting, const struct event *event)
{
	struct counted_thread *thread = &counting->threads[event->location];
	if (!thread->open.count || !is_listed_region(counting->run, event->id))
		return;
	const struct open_region *left = &thread->open.items[--thread->open.count];
	uint64_t clock = running_time(counting->run, event->location, event->time);
	array_for_each (interval, &thread->intervals)
		add_visit(interval, left, clock);
}

/** Totals come too seldom for the readings, so a folded region's time is that of its samples. */
static void add_folded_regions(struct state *counting, struct counted_thread *thread)
{
	const struct run *run = counting->run;
	for (uint32_t scope = run->folded_scope; scope != NONE;
	     scope = parent_context(run, scope)) {
		bool is_open = false;
		array_for_each (open, &thread->open)
			is_open |= open->region == region_of(run, scope);
		if (is_open)
			return;
		array_for_each (interval, &thread->intervals) {
			if (is_listed_region(run, scope))
				add_to_map(&interval->regions, region_of(run, scope), 0,
					   run->sample.time + run->sample.missed);
		}
		/* Above it lies the call path of the thread that forks. */
		if (kind_of(run, scope) == REGION_PARALLEL)
			return;
	}
}

static void on_sample(struct state *counting, const struct event *event)
{
	struct run *run = counting->run;
	uint64_t weight = max_u64(run->sample.amount, 1);
	add_folded_regions(counting, &counting->threads[event->location]);
	array_for_each (interval, &counting->threads[event->location].intervals) {
		add_to_map(&interval->functions, region_of(run, event->id), 0, weight);
		add_to_map(&interval->functions, IN_KERNEL, 0, run->sample.missed);
		interval->sampled += weight + run->sample.missed;
	}
}

static const char *row_name(const struct run *run, enum counter_table table, uint64_t key)
{
	if (table == BY_THREAD)
		return run->trace->locations.items[key].name;
	if (key == NONE)
		return "<no samples>";
	if (key == IN_KERNEL)
		return KERNEL_NAME;
	const struct region *region = &run->trace->regions.items[key];
	return classify_region(region) == REGION_THREAD_ROOT ? UNKNOWN_NAME : region->name;
}

static struct source_location source_of_row(const struct run *run, enum counter_table table,
					    uint64_t key)
{
	if (table == BY_THREAD || key == NONE || key == IN_KERNEL)
		return UNKNOWN_SOURCE;
	const struct region *region = &run->trace->regions.items[key];
	return (struct source_location){ region->file, region->name, region->line };
}

/** @param key A location or a region. */
static void add_to_row(struct state *counting, enum counter_table table, uint64_t key,
		       size_t column, double amount)
{
	counter_rows *rows = &counting->results.tables[table];
	size_t index = index_in_map(&counting->rows[table], key, 0);
	if (index == rows->count)
		array_append(rows, (struct counter_row){
					   .name = row_name(counting->run, table, key),
					   .source = source_of_row(counting->run, table, key) });
	struct counter_row *row = &rows->items[index];
	while (row->totals.count <= column)
		array_append(&row->totals, NAN);
	double *total = &row->totals.items[column];
	*total = isnan(*total) ? amount : *total + amount;
}

static struct interval *add_interval(struct state *counting, uint32_t id)
{
	const struct series *series = &counting->run->trace->series.items[id];
	struct counted_thread *thread = &counting->threads[series->thread];
	const struct interval *whole = thread->intervals.items;
	struct interval copy = {
		.sampled = whole->sampled,
		.column = string_set_add(&counting->names, series->name, strlen(series->name)),
	};
	hash_map_for_each (entry, &whole->regions)
		add_to_map(&copy.regions, entry->key[0], 0, entry->value);
	hash_map_for_each (entry, &whole->functions)
		add_to_map(&copy.functions, entry->key[0], 0, entry->value);
	if (copy.column == counting->results.columns.count)
		array_append(&counting->results.columns,
			     (struct counter_column){ .name = xstrdup(series->name),
						      .unit = series->unit,
						      .kind = COLUMN_TOTAL });
	hash_map_put(&counting->intervals, id, 0, thread->intervals.count);
	array_append(&thread->intervals, copy);
	return &thread->intervals.items[thread->intervals.count - 1];
}

static void share_out(struct state *counting, uint32_t location, struct interval *interval,
		      double increase, uint64_t clock)
{
	add_to_row(counting, BY_THREAD, location, interval->column, increase);
	array_for_each (visit, &counting->threads[location].open)
		add_visit(interval, visit, clock);
	hash_map_for_each (entry, &interval->regions)
		add_to_row(counting, BY_REGION, entry->key[0], interval->column,
			   increase * ratio(entry->value, excess(clock, interval->start), 0));
	interval->unsampled += increase;
	hash_map_for_each (entry, &interval->functions)
		add_to_row(counting, BY_FUNCTION, entry->key[0], interval->column,
			   interval->unsampled * ratio(entry->value, interval->sampled, 0));
	if (interval->sampled)
		interval->unsampled = 0;
}

static void on_metric(struct state *counting, const struct event *event)
{
	struct run *run = counting->run;
	const struct series *series = &run->trace->series.items[event->id];
	if (!is_counter_series(run->trace, series) || !isfinite(event->value))
		return;
	struct counted_thread *thread = &counting->threads[series->thread];
	uint64_t index = hash_map_get(&counting->intervals, event->id, 0);
	if (!index && (!thread->intervals.count || !strcmp(series->name, TIME_ENABLED_METRIC) ||
		       !strcmp(series->name, TIME_RUNNING_METRIC)))
		return;
	struct interval *interval =
		index ? &thread->intervals.items[index] : add_interval(counting, event->id);
	uint64_t clock = running_time(run, series->thread, event->time);
	/* The first reading in a window includes what came before the window. */
	if (index || !run->selection.from)
		share_out(counting, series->thread, interval, event->value - interval->last_value,
			  clock);
	hash_map_free(&interval->regions);
	hash_map_free(&interval->functions);
	interval->sampled = 0;
	interval->start = clock;
	interval->last_value = event->value;
}

static int compare_rows(const void *left, const void *right)
{
	double a = fmax(((const struct counter_row *)left)->totals.items[0], -1);
	double b = fmax(((const struct counter_row *)right)->totals.items[0], -1);
	return (a < b) - (a > b);
}

static void finish(struct state *counting)
{
	for (size_t i = 0; counting->run->samples && i < counting->run->trace->locations.count;
	     i++) {
		array_for_each (interval, &counting->threads[i].intervals) {
			if (interval->unsampled > 0)
				add_to_row(counting, BY_FUNCTION, NONE, interval->column,
					   interval->unsampled);
		}
	}
	for (size_t i = 0; i < COUNTER_TABLES; i++)
		array_sort(&counting->results.tables[i], compare_rows);
	counters_add_quotients(&counting->results);
	counters_find_memory_bound(counting->run, &counting->results);
}

static void add_tables(struct state *counting, struct run *run)
{
	counters_add_tables(run, &counting->results);
}

const struct analysis counters_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_METRIC] = on_metric },
	.finish = finish,
	.add_tables = add_tables,
};
