#include "report/html/timeline.h"

#include <math.h>

#include "report/analysis/topic.h"
#include "report/analysis/transfers.h"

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
	default:
		return TRACK_REGIONS;
	}
}

void timeline_init(struct timeline *timeline, const struct trace *trace, uint64_t from)
{
	*timeline = (struct timeline){
		.trace = trace,
		.from = from,
		.lanes = xcalloc(trace->locations.count + 1, sizeof(struct lane *)),
		.track_of_region = xcalloc(trace->regions.count + 1, 1),
	};
	for (size_t i = 0; i < trace->regions.count; i++)
		timeline->track_of_region[i] = (uint8_t)track_of(&trace->regions.items[i]);
}

void timeline_deinit(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->trace->locations.count; i++) {
		struct lane *lane = timeline->lanes[i];
		if (!lane)
			continue;
		array_free(&lane->stack);
		array_free(&lane->series);
		free(lane);
	}
	free(timeline->lanes);
	free(timeline->track_of_region);
	array_free(&timeline->plots);
	hash_map_free(&timeline->requests);
	track_set_free(&timeline->tracks);
}

static void add_interval(struct timeline *timeline, struct lane *lane,
			 const struct open_region *opening, const struct event *event)
{
	struct track **track = &lane->tracks[opening->track];
	if (!*track)
		*track = track_create(&timeline->tracks, false);
	uint64_t length = event->time - opening->start;
	track_add(&timeline->tracks, *track,
		  &(struct span){ opening->start, event->time, .count = 1, .busy = length,
				  .context = event->id, .file = opening->file,
				  .lead = length + 1 });
}

static void begin_lane(struct timeline *timeline, const struct event *event)
{
	const struct location *location = &timeline->trace->locations.items[event->location];
	if (location->type == OTF2_LOCATION_TYPE_METRIC)
		return;
	if (timeline->lane_count == MOST_LANES) {
		timeline->omitted_threads++;
		return;
	}
	struct lane *lane = xcalloc(1, sizeof(*lane));
	lane->begin = lane->end = lane->last_sample = event->time;
	timeline->lanes[event->location] = lane;
	timeline->lane_count++;
}

static void enter(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	unsigned track =
		timeline->track_of_region[timeline->trace->contexts.items[event->id].region];
	if (track == TRACK_REGIONS) {
		track += lane->level;
		timeline->omitted_regions += track == NO_TRACK;
		lane->level += track != NO_TRACK;
	}
	/* An I/O call inside another, as in a signal handler, is drawn as part of that. */
	if (track != NO_TRACK && lane->is_open[track])
		track = NO_TRACK;
	if (track != NO_TRACK)
		lane->is_open[track] = true;
	array_append(&lane->stack,
		     (struct open_region){ event->time, event->file, (uint8_t)track });
}

static void leave(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	const struct open_region *region = &lane->stack.items[--lane->stack.count];
	if (region->track == NO_TRACK)
		return;
	lane->is_open[region->track] = false;
	lane->level -= region->track >= TRACK_REGIONS;
	add_interval(timeline, lane, region, event);
}

static void name_file(struct lane *lane, uint32_t file)
{
	struct open_region *region =
		lane->stack.count ? &lane->stack.items[lane->stack.count - 1] : NULL;
	if (region && region->track == TRACK_IO && region->file == NONE)
		region->file = file;
}

/* A sample is drawn over the period that led up to it. */
static void sample(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	const struct trace *trace = timeline->trace;
	uint64_t period = trace->sample_is_timed ? trace->sample_period : NS_PER_MS;
	if (trace->device_sample_period && is_stream(&trace->locations.items[event->location]))
		period = trace->device_sample_period;
	uint64_t length = min_u64(event->time - lane->last_sample, period);
	add_interval(timeline, lane,
		     &(struct open_region){ event->time - length, NONE, TRACK_SAMPLES }, event);
	lane->last_sample = event->time;
}

/* A track has no overlaps, so a request is drawn from the end of the one before at the earliest. */
static void block_request(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	if (event->kind == EVENT_IO_BEGIN) {
		keep_transfer(&timeline->requests, &(struct transfer){ event->match, event->time,
								       event->id, event->mode });
		return;
	}
	struct transfer begun;
	if (!take_kept_transfer(&timeline->requests, event, &begun) ||
	    event->kind != EVENT_IO_COMPLETE)
		return;
	struct open_region request = { max_u64(begun.start, lane->end), event->file, TRACK_IO };
	add_interval(timeline, lane, &request, &(struct event){ event->time, .id = NONE });
	lane->end = event->time;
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
	if (timeline->lanes[event->location])
		array_append(&timeline->lanes[event->location]->series, event->id);
}

/* Plots the time between a series' last value and this one. */
static void continue_plot(struct timeline *timeline, struct plot *plot, const struct event *event)
{
	if (!plot->is_rate) {
		plot_value(timeline, plot, event->time, plot->holds ? plot->value : event->value);
		return;
	}
	/* A window opens with an earlier reading; the growth since then is not all its own. */
	if (timeline->from && plot->time == timeline->from)
		return;
	unsigned timing = timeline->trace->series.items[event->id].mode & OTF2_METRIC_TIMING_MASK;
	double growth = timing == OTF2_METRIC_TIMING_LAST   ? event->value
			: timing == OTF2_METRIC_TIMING_NEXT ? plot->value
							    : event->value - plot->value;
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

static void end_lane(struct timeline *timeline, struct lane *lane, uint64_t time)
{
	lane->end = time;
	array_free(&lane->stack);
	array_for_each (series, &lane->series)
		end_plot(timeline, &timeline->plots.items[*series], time);
}

void timeline_finish(struct timeline *timeline)
{
	array_for_each (plot, &timeline->plots)
		end_plot(timeline, plot, plot->time);
}

void timeline_add(struct timeline *timeline, const struct event *event)
{
	struct lane *lane = timeline->lanes[event->location];
	if (event->kind == EVENT_BEGIN)
		begin_lane(timeline, event);
	else if (event->kind == EVENT_METRIC)
		metric(timeline, event);
	if (!lane)
		return;
	if ((event->kind == EVENT_IO_BEGIN || event->kind == EVENT_IO_COMPLETE ||
	     event->kind == EVENT_IO_CANCEL) &&
	    timeline->trace->locations.items[event->location].is_block_device) {
		block_request(timeline, lane, event);
		return;
	}
	switch (event->kind) {
	case EVENT_END:
		end_lane(timeline, lane, event->time);
		break;
	case EVENT_ENTER:
		enter(timeline, lane, event);
		break;
	case EVENT_LEAVE:
		leave(timeline, lane, event);
		break;
	case EVENT_SAMPLE:
		sample(timeline, lane, event);
		break;
	case EVENT_IO_OPEN:
	case EVENT_IO_CLOSE:
	case EVENT_IO_BEGIN:
		name_file(lane, event->file);
		break;
	default:
		break;
	}
}
