#include <math.h>

#include "report/analysis/topic.h"

struct energy_reading {
	uint64_t time;
	double joules;
};

struct energy_meter {
	bool has_begun;
	struct energy_reading first, last, span_start;
	double peak_watts;
};

bool is_energy_series(const struct series *series)
{
	return series->mode == OTF2_METRIC_ACCUMULATED_START && !strcmp(series->unit, ENERGY_UNIT);
}

static bool create(struct analysis *analysis)
{
	analysis->energy.joules = analysis->energy.mean_watts = NAN;
	return true;
}

static void destroy(struct analysis *analysis)
{
	array_free(&analysis->energy.domains);
	array_free(&analysis->energy.meters);
}

static double watts_between(struct energy_reading from, struct energy_reading to)
{
	return (to.joules - from.joules) * (double)NS_PER_S / (double)(to.time - from.time);
}

static void on_metric(struct analysis *analysis, const struct event *event)
{
	if (!is_energy_series(&analysis->trace->series.items[event->id]) || !isfinite(event->value))
		return;
	/* A window opens with an earlier reading, whose own time is not known here. */
	if (analysis->selection.from && analysis->now == analysis->selection.from)
		return;
	array_cover(&analysis->energy.meters, event->id);
	struct energy_meter *meter = &analysis->energy.meters.items[event->id];
	meter->last = (struct energy_reading){ analysis->now, event->value };
	if (!meter->has_begun)
		meter->first = meter->span_start = meter->last;
	meter->has_begun = true;
	if (meter->last.time - meter->span_start.time < SHORTEST_POWER_SPAN)
		return;
	meter->peak_watts = fmax(meter->peak_watts, watts_between(meter->span_start, meter->last));
	meter->span_start = meter->last;
}

static int compare_joules(const void *left, const void *right)
{
	const struct energy_use *a = left, *b = right;
	if (a->joules != b->joules)
		return a->joules > b->joules ? -1 : 1;
	return a->series < b->series ? -1 : 1;
}

/** In a merged trace, each rank of a node may have recorded the node's counters. */
static bool repeats_a_larger(const struct analysis *analysis, const struct energy_use *use)
{
	const struct series *all = analysis->trace->series.items, *series = &all[use->series];
	for (const struct energy_use *other = analysis->energy.domains.items; other < use; other++)
		if (!strcmp(other->host, use->host) &&
		    !strcmp(all[other->series].name, series->name) &&
		    !strcmp(all[other->series].scope, series->scope))
			return true;
	return false;
}

static void add_up(struct analysis *analysis)
{
	struct energy_results *energy = &analysis->energy;
	array_for_each (use, &energy->domains) {
		const char *name = analysis->trace->series.items[use->series].name;
		if ((strcmp(name, PACKAGE_ENERGY) != 0 && strcmp(name, DRAM_ENERGY) != 0) ||
		    repeats_a_larger(analysis, use))
			continue;
		if (isnan(energy->joules))
			energy->joules = energy->mean_watts = 0;
		energy->joules += use->joules;
		energy->mean_watts += use->mean_watts;
	}
}

static void finish(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct energy_results *energy = &analysis->energy;
	for (uint32_t i = 0; i < energy->meters.count; i++) {
		const struct energy_meter *meter = &energy->meters.items[i];
		if (meter->last.time == meter->first.time)
			continue;
		const char *host = process_of(trace, trace->series.items[i].location)->host;
		double mean = watts_between(meter->first, meter->last);
		array_append(&energy->domains,
			     (struct energy_use){ i, host, meter->last.joules - meter->first.joules,
						  mean, fmax(mean, meter->peak_watts) });
	}
	array_sort(&energy->domains, compare_joules);
	add_up(analysis);
}

const struct topic energy_topic = {
	.create = create,
	.on = { [EVENT_METRIC] = on_metric },
	.finish = finish,
	.destroy = destroy,
};
