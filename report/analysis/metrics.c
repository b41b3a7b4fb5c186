/* A summary of each metric series. */
#include <math.h>

#include "report/analysis/core/run.h"
#include "report/analysis/core/series.h"

struct metric {
	uint32_t series;
	uint64_t count;
	double min, max, sum, first, last;
	double total;  /**< NAN unless the series accumulates. */
	size_t joined; /**< The number of further series in a row of the text. */
};

struct state {
	ARRAY(struct metric) by_series, by_name;
};

static void on_metric(struct state *metrics, const struct event *event)
{
	double value = event->value;
	if (!isfinite(value))
		return;
	array_cover(&metrics->by_series, event->id);
	struct metric *metric = &metrics->by_series.items[event->id];
	metric->count++;
	if (metric->count == 1) {
		metric->series = event->id;
		metric->first = metric->min = metric->max = value;
	}
	metric->min = fmin(metric->min, value);
	metric->max = fmax(metric->max, value);
	metric->sum += value;
	metric->last = value;
}

static double total_of(const struct run *run, const struct metric *metric)
{
	switch (run->trace->series.items[metric->series].mode) {
	case OTF2_METRIC_ACCUMULATED_START:
		return run->selection.from ? metric->last - metric->first : metric->last;
	case OTF2_METRIC_ACCUMULATED_POINT:
		return metric->last - metric->first;
	case OTF2_METRIC_ACCUMULATED_LAST:
	case OTF2_METRIC_ACCUMULATED_NEXT:
		return metric->sum;
	default:
		return NAN;
	}
}

/** The series of one name share a row of the text, as there may be one for each thread. */
static void join_by_name(struct state *metrics, const struct trace *trace)
{
	struct string_set names = { 0 };
	array_for_each (metric, &metrics->by_series) {
		const struct series *series = &trace->series.items[metric->series];
		if (is_counter_series(trace, series) || is_energy_series(series))
			continue;
		uint32_t number = string_set_add(&names, series->name, strlen(series->name));
		if (number == metrics->by_name.count) {
			array_append(&metrics->by_name, *metric);
			continue;
		}
		struct metric *sum = &metrics->by_name.items[number];
		sum->joined++;
		sum->count += metric->count;
		sum->sum += metric->sum;
		sum->min = fmin(sum->min, metric->min);
		sum->max = fmax(sum->max, metric->max);
		/* Each thread reads the same counter of the whole machine. */
		if (!strcmp(series->name, IDLE_TIME_METRIC))
			sum->total = fmax(sum->total, metric->total);
		else
			sum->total += metric->total;
	}
	string_set_free(&names);
}

static void describe(struct row *row, const void *item)
{
	const struct metric *metric = item;
	const struct series *series = &row->run->trace->series.items[metric->series];
	const char *location = row->run->trace->locations.items[series->location].name;
	row_detail(row, "name", "Metric", AS_STRING(series->name));
	row_field(row, "description", AS_STRING(series->description));
	row_field(row, "location", AS_STRING(location));
	row_field(row, "scope", AS_STRING(series->scope));
	row_detail(row, NULL, "Of", AS_STRING(*series->scope ? series->scope : location));
	row_detail(row, "unit", "Unit", AS_STRING(series->unit));
	row_column(row, "min", "Least", 10, AS_NUMBER(metric->min));
	row_column(row, "mean", "Mean", 10, AS_NUMBER(metric->sum / (double)metric->count));
	row_column(row, "max", "Most", 10, AS_NUMBER(metric->max));
	row_field(row, "last", AS_NUMBER(metric->last));
	row_detail(row, "total", "Total", AS_NUMBER(metric->total));
	row_text_column(row, "total", 10, isnan(metric->total) ? DASH : AS_NUMBER(metric->total));
	row_detail(row, "count", "Values", AS_COUNT(metric->count));
	if (*series->unit)
		row->label.before = row_text(row, "%s [%s]", series->name, series->unit);
	if (metric->joined)
		row->label.after = row_text(row, ", %zu series", metric->joined + 1);
	else if (*series->scope)
		row->label.after = row_text(row, ", %s", series->scope);
}

static void add_tables(struct state *metrics, struct run *run)
{
	array_keep_if(metric, &metrics->by_series,
		      metric->count && !is_cpu_series(&run->trace->series.items[metric->series]));
	array_for_each (metric, &metrics->by_series)
		metric->total = total_of(run, metric);
	add_table(run, "metrics", "Metrics", &metrics->by_series, describe)->skips_text = true;
	join_by_name(metrics, run->trace);
	struct table *joined = add_table(run, NULL, "Metrics", &metrics->by_name, describe);
	joined->skips_page = true;
	joined->text_rows = SIZE_MAX;
}

const struct analysis metrics_analysis = {
	.state_size = sizeof(struct state),
	.on = { [EVENT_METRIC] = on_metric },
	.add_tables = add_tables,
};
