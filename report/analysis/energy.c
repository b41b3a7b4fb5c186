/* Energy and power, from every series that counts joules. */
#include <math.h>

#include "report/analysis/core/run.h"
#include "report/analysis/core/series.h"

#define MOST_DOMAINS 16

struct energy_reading {
	uint64_t time;
	double joules;
};

struct energy_meter {
	bool has_begun;
	struct energy_reading first, last, span_start;
	double peak_watts;
};

struct energy_use {
	const char *name, *description, *host, *scope;
	double joules, mean_watts, peak_watts;
};

struct state {
	struct run *run;
	ARRAY(struct energy_meter) meters; /**< By series. */
	ARRAY(struct energy_use) domains;  /**< The largest first. */
	/** Of the packages and their DRAM, which contain or belong to all others. NAN without. */
	struct energy_use total;
};

static bool init(struct state *energy, struct run *run)
{
	energy->run = run;
	energy->total = (struct energy_use){ .name = "packages and DRAM together",
					     .scope = "",
					     .joules = NAN,
					     .mean_watts = NAN,
					     .peak_watts = NAN };
	return true;
}

static double watts_between(struct energy_reading from, struct energy_reading to)
{
	return (to.joules - from.joules) * (double)NS_PER_S / (double)(to.time - from.time);
}

static void on_metric(struct state *energy, const struct event *event)
{
	struct run *run = energy->run;
	if (!is_energy_series(&run->trace->series.items[event->id]) || !isfinite(event->value))
		return;
	/* A window opens with an earlier reading, whose own time is not known here. */
	if (run->selection.from && run->now == run->selection.from)
		return;
	array_cover(&energy->meters, event->id);
	struct energy_meter *meter = &energy->meters.items[event->id];
	meter->last = (struct energy_reading){ run->now, event->value };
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
	return (a->joules < b->joules) - (a->joules > b->joules);
}

/** In a merged trace, each rank of a node may have recorded the node's counters. */
static bool repeats_a_larger(const struct state *energy, const struct energy_use *use)
{
	for (const struct energy_use *other = energy->domains.items; other < use; other++)
		if (!strcmp(other->host, use->host) && !strcmp(other->name, use->name) &&
		    !strcmp(other->scope, use->scope))
			return true;
	return false;
}

static void add_up(struct state *energy)
{
	array_for_each (use, &energy->domains) {
		bool counts = !strcmp(use->name, PACKAGE_ENERGY) || !strcmp(use->name, DRAM_ENERGY);
		if (!counts || repeats_a_larger(energy, use))
			continue;
		if (isnan(energy->total.joules))
			energy->total.joules = energy->total.mean_watts = 0;
		energy->total.joules += use->joules;
		energy->total.mean_watts += use->mean_watts;
	}
}

static void finish(struct state *energy)
{
	const struct trace *trace = energy->run->trace;
	for (uint32_t i = 0; i < energy->meters.count; i++) {
		const struct energy_meter *meter = &energy->meters.items[i];
		if (meter->last.time == meter->first.time)
			continue;
		const struct series *series = &trace->series.items[i];
		double mean = watts_between(meter->first, meter->last);
		struct energy_use use = {
			.name = series->name,
			.description = series->description,
			.host = process_of(trace, series->location)->host,
			.scope = series->scope,
			.joules = meter->last.joules - meter->first.joules,
			.mean_watts = mean,
			.peak_watts = fmax(mean, meter->peak_watts),
		};
		array_append(&energy->domains, use);
	}
	array_sort(&energy->domains, compare_joules);
	add_up(energy);
}

static void describe_total(struct row *row, const void *item)
{
	const struct energy_use *total = item;
	row_field(row, "joules", AS_NUMBER(total->joules));
	row_field(row, "mean_watts", AS_NUMBER(total->mean_watts));
}

static void describe_domain(struct row *row, const void *item)
{
	const struct energy_use *use = item;
	row_detail(row, "name", "Domain", AS_STRING(use->name));
	row_field(row, "description", AS_STRING(use->description));
	row_field(row, "host", AS_STRING(use->host));
	row_detail(row, "scope", "Of", AS_STRING(use->scope));
	row_column(row, "joules", "Joules", 12, AS_FORMATTED(use->joules, "%.2f"));
	row_column(row, "mean_watts", "Mean W", 10, AS_FORMATTED(use->mean_watts, "%.1f"));
	row_column(row, "peak_watts", "Peak W", 10,
		   value_if(!isnan(use->peak_watts), AS_FORMATTED(use->peak_watts, "%.1f")));
	if (*use->scope)
		row->label.after = row_text(row, ", %s", use->scope);
}

static void add_tables(struct state *energy, struct run *run)
{
	add_record(run, "energy", &energy->total, describe_total);
	struct table *table =
		add_table(run, "energy.domains", "Energy, of all that ran on the machine",
			  &energy->domains, describe_domain);
	table->page_id = "energy";
	table->text_rows = MOST_DOMAINS;
	if (!isnan(energy->total.joules))
		table->total = &energy->total;
}

const struct analysis energy_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_METRIC] = on_metric },
	.finish = finish,
	.add_tables = add_tables,
};
