/* A summary of each metric series. */
#include <math.h>

#include "report/analysis/topic.h"

static bool create(struct analysis *analysis)
{
	array_reserve(&analysis->metrics, analysis->trace->series.count);
	return true;
}

static void destroy(struct analysis *analysis)
{
	array_free(&analysis->metrics);
}

static void on_metric(struct analysis *analysis, const struct event *event)
{
	double value = event->value;
	if (!isfinite(value))
		return;
	array_cover(&analysis->metrics, event->id);
	struct metric *metric = &analysis->metrics.items[event->id];
	if (!metric->count++) {
		metric->series = event->id;
		metric->first = metric->min = metric->max = value;
	}
	metric->min = value < metric->min ? value : metric->min;
	metric->max = value > metric->max ? value : metric->max;
	metric->sum += value;
	metric->last = value;
}

static double total_of(const struct analysis *analysis, const struct metric *metric)
{
	switch (analysis->trace->series.items[metric->series].mode) {
	case OTF2_METRIC_ACCUMULATED_START:
		return analysis->selection.from ? metric->last - metric->first : metric->last;
	case OTF2_METRIC_ACCUMULATED_POINT:
		return metric->last - metric->first;
	case OTF2_METRIC_ACCUMULATED_LAST:
	case OTF2_METRIC_ACCUMULATED_NEXT:
		return metric->sum;
	default:
		return NAN;
	}
}

static void finish(struct analysis *analysis)
{
	size_t kept = 0;
	array_for_each (metric, &analysis->metrics) {
		if (!metric->count || is_cpu_series(&analysis->trace->series.items[metric->series]))
			continue;
		metric->total = total_of(analysis, metric);
		analysis->metrics.items[kept++] = *metric;
	}
	analysis->metrics.count = kept;
}

const struct topic metrics_topic = {
	.create = create,
	.on = { [EVENT_METRIC] = on_metric },
	.finish = finish,
	.destroy = destroy,
};
