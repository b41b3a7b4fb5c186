#include "report/output/html/timeline.h"

#include <math.h>

#include "report/analysis/core/arithmetic.h"
#include "report/analysis/core/pending_io.h"
#include "report/analysis/core/region_kinds.h"
#include "report/analysis/core/series.h"

static enum track_kind track_of(const struct region *region)
{
	switch (classify_region(region)) {
	case REGION_THREAD_ROOT:
		return NO_TRACK;
	case REGION_BLOCKED:
		return TRACK_BLOCKED;
	case REGION_PREEMPTED:
		return TRACK_PREEMPTED;
	case REGION_IO_CALL:
		return TRACK_IO;
	case REGION_MPI_CALL:
		return TRACK_MPI;
	default:
		return TRACK_REGIONS;
	}
}

void timeline_init(struct timeline *timeline, const struct trace *trace,
		   const struct selection *selection)
{
	*timeline = (struct timeline){
		.trace = trace,
		.selection = selection,
		.rows = xcalloc(trace->locations.count + 1, sizeof(struct timeline_row *)),
		.is_helper = xcalloc(trace->locations.count + 1, sizeof(bool)),
		.track_of_region = xcalloc(trace->regions.count + 1, 1),
	};
	for (size_t i = 0; i < trace->regions.count; i++)
		timeline->track_of_region[i] = (uint8_t)track_of(&trace->regions.items[i]);
}

static void add_interval(struct timeline *timeline, struct timeline_row *row,
			 const struct open_region *opening, const struct event *event)
{
	struct track **track = &row->tracks[opening->track];
	if (!*track)
		*track = track_create(&timeline->tracks, false);
	uint64_t length = event->time - opening->start;
	track_add(&timeline->tracks, *track,
		  &(struct span){ opening->start, event->time, .count = 1, .busy = length,
				  .context = event->id, .file = opening->file,
				  .lead = length + 1 });
}

static void begin_row(struct timeline *timeline, const struct run *run, const struct event *event)
{
	const struct location *location = &timeline->trace->locations.items[event->location];
	if (location->type == OTF2_LOCATION_TYPE_METRIC)
		return;
	if (location->type == OTF2_LOCATION_TYPE_CPU_THREAD && cpu_of_location(location) < 0 &&
	    !run->threads[event->location].is_listed) {
		timeline->is_helper[event->location] = true;
		timeline->omitted_helpers++;
		return;
	}
	if (timeline->row_count == MOST_TIMELINE_ROWS) {
		timeline->omitted_threads++;
		return;
	}
	struct timeline_row *row = xcalloc(1, sizeof(*row));
	row->begin = row->end = row->last_sample = event->time;
	timeline->rows[event->location] = row;
	timeline->row_count++;
}

static void enter(struct timeline *timeline, struct timeline_row *row, const struct event *event)
{
	unsigned track =
		timeline->track_of_region[timeline->trace->contexts.items[event->id].region];
	if (track == TRACK_REGIONS) {
		track += row->level;
		if (track == NO_TRACK)
			timeline->omitted_regions++;
		else
			row->level++;
	}
	/* An I/O call inside another, as in a signal handler, is drawn as part of that. */
	if (track != NO_TRACK && row->is_open[track])
		track = NO_TRACK;
	if (track != NO_TRACK)
		row->is_open[track] = true;
	/* The file of its I/O call tells what a thread is blocked for. */
	const struct open_region *outer = array_last(&row->stack);
	uint32_t file = track == TRACK_BLOCKED && outer ? outer->file : event->file;
	array_append(&row->stack, (struct open_region){ event->time, file, (uint8_t)track });
}

static void leave(struct timeline *timeline, struct timeline_row *row, const struct event *event)
{
	const struct open_region *region = &row->stack.items[--row->stack.count];
	if (region->track == NO_TRACK)
		return;
	row->is_open[region->track] = false;
	if (region->track >= TRACK_REGIONS)
		row->level--;
	add_interval(timeline, row, region, event);
}

static void name_file(struct timeline_row *row, uint32_t file)
{
	struct open_region *region = array_last(&row->stack);
	if (region && region->track == TRACK_IO && region->file == NONE)
		region->file = file;
}

/* A sample is drawn over the period that led up to it. */
static void sample(struct timeline *timeline, struct timeline_row *row, const struct event *event)
{
	const struct trace *trace = timeline->trace;
	uint64_t period =
		event->weight * (trace->sample_is_timed ? trace->sample_period : NS_PER_MS);
	if (trace->device_sample_period && is_stream(&trace->locations.items[event->location]))
		period = trace->device_sample_period;
	/* A timer that fires a little late has left no gap. */
	uint64_t since_last = event->time - row->last_sample;
	uint64_t length = since_last < period + period / 2 ? since_last : period;
	add_interval(timeline, row,
		     &(struct open_region){ event->time - length, NONE, TRACK_SAMPLES }, event);
	row->last_sample = event->time;
}

/* A track has no overlaps, so a request is drawn from the end of the one before at the earliest. */
static void block_request(struct timeline *timeline, struct timeline_row *row,
			  const struct event *event)
{
	if (event->kind == EVENT_IO_BEGIN) {
		keep_transfer(&timeline->requests, transfer_begun_by(event, event->time));
		return;
	}
	struct transfer begun;
	if (!take_kept_transfer(&timeline->requests, event, &begun) ||
	    event->kind != EVENT_IO_COMPLETE)
		return;
	struct open_region request = { max_u64(begun.start, row->end), event->file, TRACK_IO };
	add_interval(timeline, row, &request, &(struct event){ event->time, .id = NONE });
	row->end = event->time;
}

static void add_folded_span(struct timeline *timeline, struct timeline_row *row)
{
	if (!row->folded.count)
		return;
	struct track **track = &row->tracks[TRACK_FOLDED];
	if (!*track)
		*track = track_create(&timeline->tracks, false);
	const struct span *last = array_last(&(*track)->spans);
	struct span span = row->folded;
	span.start = max_u64(span.start, last ? last->end : 0);
	span.end = max_u64(span.end, span.start);
	span.busy = min_u64(span.busy, span.end - span.start);
	track_add(&timeline->tracks, *track, &span);
	row->folded.count = 0;
}

/** A stretch is named after the site that has most of its time. */
static void totals(struct timeline *timeline, struct timeline_row *row, const struct event *event)
{
	if (event->time != row->folded_at)
		add_folded_span(timeline, row);
	row->folded_at = event->time;
	struct span *span = &row->folded;
	uint64_t time = event->totals->values[TOTAL_TIME];
	if (!span->count)
		*span = (struct span){ .start = event->totals->start };
	span->start = min_u64(span->start, event->totals->start);
	span->end = max_u64(span->end, event->totals->end);
	span->count += event->totals->values[TOTAL_COUNT];
	if (time >= span->busy) {
		span->busy = span->lead = time;
		span->context = event->id;
		span->file = event->file;
	}
}

static void plot_value(struct timeline *timeline, struct plot *plot, uint64_t end, double value)
{
	if (!isfinite(value) || (plot->is_cpu && value < 0))
		return;
	track_add(&timeline->tracks, plot->track,
		  &(struct span){ plot->time, end, .count = 1, .busy = end - plot->time,
				  .least = value, .mean = value, .most = value });
}

static void begin_plot(struct timeline *timeline, const struct event *event)
{
	const struct series *series = &timeline->trace->series.items[event->id];
	struct plot *plot = &timeline->plots.items[event->id];
	plot->is_seen = true;
	if (is_helpers_series(timeline, series))
		return;
	if (timeline->plot_count == MOST_PLOTS) {
		timeline->omitted_series++;
		return;
	}
	timeline->plot_count++;
	plot->track = track_create(&timeline->tracks, true);
	plot->is_cpu = is_cpu_series(series);
	plot->is_rate = (series->mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ACCUMULATED;
	plot->holds = !plot->is_rate &&
		      (series->mode & OTF2_METRIC_TIMING_MASK) != OTF2_METRIC_TIMING_LAST;
	if (timeline->rows[event->location])
		array_append(&timeline->rows[event->location]->series, event->id);
}

/* Plots the time between a series' last value and this one. */
static void continue_plot(struct timeline *timeline, struct plot *plot, const struct event *event)
{
	if (!plot->is_rate) {
		plot_value(timeline, plot, event->time, plot->holds ? plot->value : event->value);
		return;
	}
	/* A window opens with an earlier reading; the growth since then is not all its own. */
	if (timeline->selection->from && plot->time == timeline->selection->from)
		return;
	unsigned timing = timeline->trace->series.items[event->id].mode & OTF2_METRIC_TIMING_MASK;
	double growth = event->value - plot->value;
	if (timing == OTF2_METRIC_TIMING_LAST)
		growth = event->value;
	else if (timing == OTF2_METRIC_TIMING_NEXT)
		growth = plot->value;
	plot_value(timeline, plot, event->time,
		   growth * (double)NS_PER_S / (double)(event->time - plot->time));
}

static void metric(struct timeline *timeline, const struct event *event)
{
	array_cover(&timeline->plots, event->id);
	struct plot *plot = &timeline->plots.items[event->id];
	if (plot->is_rate && event->time - plot->time < SHORTEST_POWER_SPAN &&
	    is_energy_series(&timeline->trace->series.items[event->id]))
		return;
	if (!plot->is_seen)
		begin_plot(timeline, event);
	else if (plot->track)
		continue_plot(timeline, plot, event);
	plot->time = event->time;
	plot->value = event->value;
}

static void end_plot(struct timeline *timeline, struct plot *plot, uint64_t time)
{
	if (plot->holds)
		plot_value(timeline, plot, max_u64(time, plot->time), plot->value);
	plot->holds = false;
}

static void end_row(struct timeline *timeline, struct timeline_row *row, uint64_t time)
{
	row->end = time;
	add_folded_span(timeline, row);
	array_free(&row->stack);
	array_for_each (series, &row->series)
		end_plot(timeline, &timeline->plots.items[*series], time);
}

void timeline_finish(struct timeline *timeline)
{
	array_for_each (plot, &timeline->plots)
		end_plot(timeline, plot, plot->time);
}

/** The stream also holds the CPUs that a selection leaves out. */
static bool is_selected(const struct timeline *timeline, const struct event *event)
{
	return selection_has(timeline->selection, timeline->trace, event->location);
}

void timeline_add(void *state, const struct run *run, const struct event *event)
{
	struct timeline *timeline = state;
	struct timeline_row *row = timeline->rows[event->location];
	if (event->kind == EVENT_BEGIN && is_selected(timeline, event))
		begin_row(timeline, run, event);
	else if (event->kind == EVENT_METRIC && is_selected(timeline, event))
		metric(timeline, event);
	if (!row)
		return;
	if ((event->kind == EVENT_IO_BEGIN || event->kind == EVENT_IO_COMPLETE ||
	     event->kind == EVENT_IO_CANCEL) &&
	    timeline->trace->locations.items[event->location].is_block_device) {
		block_request(timeline, row, event);
		return;
	}
	switch (event->kind) {
	case EVENT_END:
		end_row(timeline, row, event->time);
		break;
	case EVENT_ENTER:
		enter(timeline, row, event);
		break;
	case EVENT_LEAVE:
		leave(timeline, row, event);
		break;
	case EVENT_SAMPLE:
		sample(timeline, row, event);
		break;
	case EVENT_TOTALS:
		totals(timeline, row, event);
		break;
	case EVENT_SEND:
	case EVENT_RECEIVE:
		message_set_add(&timeline->messages, timeline->trace, event);
		break;
	case EVENT_IO_OPEN:
	case EVENT_IO_CLOSE:
	case EVENT_IO_BEGIN:
		name_file(row, event->file);
		break;
	default:
		break;
	}
}
