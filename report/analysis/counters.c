/*
 * Shares each increase of a thread's counter among what the thread did since the reading before:
 * among its regions by their running time, and among its functions by their samples.
 */
#include <math.h>

#include "report/analysis/topic.h"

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

struct counting {
	struct counted_thread *threads; /**< By location; no intervals without counters. */
	struct hash_map intervals;	/**< From a series to its place in the thread's. */
	struct hash_map rows;		/**< From a table and a key to the row, plus one. */
	struct string_set names;	/**< Of the columns. */
};

static bool is_metric_location(const struct location *location)
{
	return location->type == OTF2_LOCATION_TYPE_METRIC && location->tid;
}

bool is_counter_series(const struct trace *trace, const struct series *series)
{
	return series->thread != NONE && series->mode == OTF2_METRIC_ACCUMULATED_START &&
	       is_metric_location(&trace->locations.items[series->location]);
}

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct hash_map measured = { 0 };
	array_for_each (location, &trace->locations) {
		if (is_metric_location(location))
			hash_map_put(&measured, location->process, (uint64_t)location->tid, 1);
	}
	if (!measured.count)
		return false;
	struct counting *counting = analysis->counting = xcalloc(1, sizeof(*counting));
	counting->threads = xcalloc(trace->locations.count, sizeof(struct counted_thread));
	for (size_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (location->type == OTF2_LOCATION_TYPE_CPU_THREAD &&
		    hash_map_get(&measured, location->process, (uint64_t)location->tid))
			array_append(&counting->threads[i].intervals, (struct interval){ 0 });
	}
	hash_map_free(&measured);
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct counting *counting = analysis->counting;
	for (size_t i = 0; i < analysis->trace->locations.count; i++) {
		array_for_each (interval, &counting->threads[i].intervals) {
			hash_map_free(&interval->regions);
			hash_map_free(&interval->functions);
		}
		array_free(&counting->threads[i].intervals);
		array_free(&counting->threads[i].open);
	}
	free(counting->threads);
	hash_map_free(&counting->intervals);
	hash_map_free(&counting->rows);
	string_set_free(&counting->names);
	free(counting);
	array_for_each (column, &analysis->counters.columns)
		free(column->name);
	array_free(&analysis->counters.columns);
	for (size_t i = 0; i < COUNTER_TABLES; i++) {
		array_for_each (row, &analysis->counters.tables[i])
			array_free(&row->totals);
		array_free(&analysis->counters.tables[i]);
	}
}

static uint64_t running_time(const struct analysis *analysis, uint32_t location, uint64_t now)
{
	const struct thread *thread = &analysis->threads[location];
	return thread_clock(thread, THREAD_RUNNING, max_u64(now, thread->since));
}

static bool is_listed_region(const struct analysis *analysis, uint32_t context)
{
	OTF2_Paradigm paradigm =
		analysis->trace->regions.items[region_of(analysis, context)].paradigm;
	return paradigm == OTF2_PARADIGM_OPENMP || paradigm == OTF2_PARADIGM_USER;
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	struct counted_thread *thread = &analysis->counting->threads[event->location];
	if (!thread->intervals.count || !is_listed_region(analysis, event->id))
		return;
	struct open_region entered = { region_of(analysis, event->id),
				       running_time(analysis, event->location, event->time), true };
	for (size_t i = thread->open.count; entered.is_outermost && i-- > 0;)
		entered.is_outermost = thread->open.items[i].region != entered.region;
	array_append(&thread->open, entered);
}

static void add_visit(struct interval *interval, const struct open_region *visit, uint64_t clock)
{
	if (visit->is_outermost)
		table_add(&interval->regions, visit->region, 0,
			  excess(clock, max_u64(visit->since, interval->start)));
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	struct counted_thread *thread = &analysis->counting->threads[event->location];
	if (!thread->open.count || !is_listed_region(analysis, event->id))
		return;
	const struct open_region *left = &thread->open.items[--thread->open.count];
	uint64_t clock = running_time(analysis, event->location, event->time);
	array_for_each (interval, &thread->intervals)
		add_visit(interval, left, clock);
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	uint64_t weight = max_u64(analysis->sample.amount, 1);
	array_for_each (interval, &analysis->counting->threads[event->location].intervals) {
		table_add(&interval->functions, region_of(analysis, event->id), 0, weight);
		table_add(&interval->functions, IN_KERNEL, 0, analysis->sample.missed);
		interval->sampled += weight + analysis->sample.missed;
	}
}

static const char *row_name(const struct analysis *analysis, enum counter_table table, uint64_t key)
{
	if (table == BY_THREAD)
		return analysis->trace->locations.items[key].name;
	if (key == NONE)
		return "<no samples>";
	if (key == IN_KERNEL)
		return KERNEL_NAME;
	return analysis->region_kinds[key] == REGION_THREAD_ROOT
		       ? UNKNOWN_NAME
		       : analysis->trace->regions.items[key].name;
}

/** @param key A location or a region. */
static void charge(struct analysis *analysis, enum counter_table table, uint64_t key, size_t column,
		   double amount)
{
	counter_rows *rows = &analysis->counters.tables[table];
	uint64_t number = hash_map_get(&analysis->counting->rows, table, key);
	if (!number) {
		array_append(rows, (struct counter_row){ .name = row_name(analysis, table, key) });
		number = rows->count;
		hash_map_put(&analysis->counting->rows, table, key, number);
	}
	struct counter_row *row = &rows->items[number - 1];
	while (row->totals.count <= column)
		array_append(&row->totals, NAN);
	double *total = &row->totals.items[column];
	*total = isnan(*total) ? amount : *total + amount;
}

static struct interval *add_interval(struct analysis *analysis, uint32_t id)
{
	const struct series *series = &analysis->trace->series.items[id];
	struct counting *counting = analysis->counting;
	struct counted_thread *thread = &counting->threads[series->thread];
	const struct interval *whole = thread->intervals.items;
	struct interval copy = {
		.sampled = whole->sampled,
		.column = string_set_add(&counting->names, series->name, strlen(series->name)),
	};
	hash_map_for_each (entry, &whole->regions)
		table_add(&copy.regions, entry->key[0], 0, entry->value);
	hash_map_for_each (entry, &whole->functions)
		table_add(&copy.functions, entry->key[0], 0, entry->value);
	if (copy.column == analysis->counters.columns.count)
		array_append(&analysis->counters.columns,
			     (struct counter_column){ xstrdup(series->name), series->unit,
						      .kind = COLUMN_TOTAL });
	hash_map_put(&counting->intervals, id, 0, thread->intervals.count);
	array_append(&thread->intervals, copy);
	return &thread->intervals.items[thread->intervals.count - 1];
}

static void share_out(struct analysis *analysis, uint32_t location, struct interval *interval,
		      double increase, uint64_t clock)
{
	charge(analysis, BY_THREAD, location, interval->column, increase);
	array_for_each (visit, &analysis->counting->threads[location].open)
		add_visit(interval, visit, clock);
	hash_map_for_each (entry, &interval->regions)
		charge(analysis, BY_REGION, entry->key[0], interval->column,
		       increase * ratio(entry->value, excess(clock, interval->start), 0));
	interval->unsampled += increase;
	hash_map_for_each (entry, &interval->functions)
		charge(analysis, BY_FUNCTION, entry->key[0], interval->column,
		       interval->unsampled * ratio(entry->value, interval->sampled, 0));
	if (interval->sampled)
		interval->unsampled = 0;
}

static void on_metric(struct analysis *analysis, const struct event *event)
{
	const struct series *series = &analysis->trace->series.items[event->id];
	if (!is_counter_series(analysis->trace, series) || !isfinite(event->value))
		return;
	struct counted_thread *thread = &analysis->counting->threads[series->thread];
	uint64_t place = hash_map_get(&analysis->counting->intervals, event->id, 0);
	if (!place && (!thread->intervals.count || !strcmp(series->name, TIME_ENABLED_METRIC) ||
		       !strcmp(series->name, TIME_RUNNING_METRIC)))
		return;
	struct interval *interval =
		place ? &thread->intervals.items[place] : add_interval(analysis, event->id);
	uint64_t clock = running_time(analysis, series->thread, event->time);
	/* The first reading in a window includes what came before the window. */
	if (place || !analysis->selection.from)
		share_out(analysis, series->thread, interval, event->value - interval->last_value,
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

static void finish(struct analysis *analysis)
{
	for (size_t i = 0; analysis->whole.samples && i < analysis->trace->locations.count; i++) {
		array_for_each (interval, &analysis->counting->threads[i].intervals) {
			if (interval->unsampled > 0)
				charge(analysis, BY_FUNCTION, NONE, interval->column,
				       interval->unsampled);
		}
	}
	for (size_t i = 0; i < COUNTER_TABLES; i++)
		array_sort(&analysis->counters.tables[i], compare_rows);
	counters_add_quotients(&analysis->counters);
}

const struct topic counters_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_METRIC] = on_metric },
	.finish = finish,
	.destroy = destroy,
};
