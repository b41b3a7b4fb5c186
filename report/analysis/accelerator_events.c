/* Follows each device through its streams' events, and each thread through its runtime calls. */
#include "report/analysis/offload.h"

/** A stream without a device of its own in the system tree belongs to its group's. */
static uint32_t device_of(struct analysis *analysis, struct hash_map *numbers, uint32_t group_index)
{
	const struct process *group = &analysis->trace->processes.items[group_index];
	bool is_shared = group->device_node != NONE;
	uint32_t key = is_shared ? group->device_node : group_index;
	if (!hash_map_get(numbers, is_shared, key)) {
		array_append(&analysis->accelerators.devices,
			     (struct accelerator_use){ group->device, .host = group->host });
		array_append(&analysis->offload->devices,
			     (struct device_state){
				     .owner = process_behind(analysis->trace, group_index) });
		hash_map_put(numbers, is_shared, key, analysis->offload->devices.count);
	}
	return (uint32_t)hash_map_get(numbers, is_shared, key) - 1;
}

static void add_user(struct analysis *analysis, uint32_t device, uint32_t process)
{
	device_numbers *used = &analysis->offload->used[process];
	array_for_each (known, used)
		if (*known == device)
			return;
	array_append(used, device);
	analysis->accelerators.devices.items[device].processes++;
}

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	bool has_streams = false;
	array_for_each (location, &trace->locations)
		has_streams |= is_stream(location);
	if (!has_streams && !has_region_kind(analysis, REGION_DEVICE_CALL))
		return false;
	struct offload *offload = analysis->offload = xcalloc(1, sizeof(*offload));
	offload->streams = xcalloc(trace->locations.count + 1, sizeof(*offload->streams));
	offload->open_calls = xcalloc(trace->locations.count + 1, sizeof(*offload->open_calls));
	offload->used = xcalloc(trace->processes.count + 1, sizeof(*offload->used));
	struct hash_map numbers = { 0 };
	for (uint32_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (!is_stream(location) || !selection_has(&analysis->selection, trace, i))
			continue;
		uint32_t device = device_of(analysis, &numbers, location->process);
		offload->streams[i].device = device;
		analysis->accelerators.devices.items[device].streams +=
			!strstr(location->name, SUB_STREAM_INFIX);
		add_user(analysis, device, process_behind(trace, location->process));
	}
	hash_map_free(&numbers);
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct offload *offload = analysis->offload;
	array_for_each (device, &offload->devices)
		hash_map_free(&device->host_samples);
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		array_free(&offload->open_calls[i]);
	for (size_t i = 0; i < analysis->trace->processes.count; i++)
		array_free(&offload->used[i]);
	array_free(&offload->devices);
	array_free(&offload->calls);
	hash_map_free(&offload->path_numbers);
	string_set_free(&offload->kernel_names);
	free(offload->streams);
	free(offload->open_calls);
	free(offload->used);
	free(offload);
	array_free(&analysis->accelerators.devices);
	array_free(&analysis->accelerators.paths);
	for (size_t i = 0; i < OPERATION_TABLES; i++)
		array_free(&analysis->accelerators.tables[i]);
}

static void count_operation(struct operations *sums, uint64_t time)
{
	sums->count++;
	sums->time += time;
	sums->longest = max_u64(sums->longest, time);
}

/** The pointer holds until the next call. */
static struct device_path *path_of(struct analysis *analysis, uint32_t device, uint32_t context)
{
	struct accelerator_results *results = &analysis->accelerators;
	uint64_t number = hash_map_get(&analysis->offload->path_numbers, device, context);
	if (!number) {
		bool is_transfer = kind_of(analysis, context) == REGION_TRANSFER;
		array_append(&results->paths,
			     (struct device_path){ device, context, .is_transfer = is_transfer });
		number = results->paths.count;
		hash_map_put(&analysis->offload->path_numbers, device, context, number);
	}
	return &results->paths.items[number - 1];
}

static bool is_in_gap(const struct device_state *state)
{
	return state->has_worked && !state->kernels && !state->transfers;
}

static void end_gap(struct analysis *analysis, uint32_t device, uint32_t context, uint64_t length)
{
	struct hash_map *samples = &analysis->offload->devices.items[device].host_samples;
	if (length >= LONG_GAP) {
		hash_map_for_each (entry, samples)
			path_of(analysis, device, (uint32_t)entry->key[0])->host_time +=
				entry->value;
	}
	hash_map_free(samples);
	if (!length)
		return;
	struct accelerator_use *use = &analysis->accelerators.devices.items[device];
	use->gaps++;
	use->gap_time += length;
	use->longest_gap = max_u64(use->longest_gap, length);
	struct device_path *path = path_of(analysis, device, context);
	count_operation(&path->gaps, length);
	if (length < LONG_GAP)
		path->activities.launch_delay += length;
}

/** Accounts for the time up to an activity's start or end. */
static void advance(struct analysis *analysis, uint32_t device, uint32_t context)
{
	struct device_state *state = &analysis->offload->devices.items[device];
	struct accelerator_use *use = &analysis->accelerators.devices.items[device];
	uint64_t time = analysis->now - state->since;
	uint64_t paused = paused_until(analysis, state->owner, analysis->now);
	if (is_in_gap(state))
		end_gap(analysis, device, context, excess(time, paused - state->paused_then));
	use->busy += state->kernels || state->transfers ? time : 0;
	use->kernel_time += state->kernels ? time : 0;
	use->transfer_time += state->transfers ? time : 0;
	state->since = analysis->now;
	state->paused_then = paused;
	state->has_worked = true;
}

static void begin_activity(struct analysis *analysis, struct stream_state *stream,
			   const struct event *event)
{
	advance(analysis, stream->device, event->id);
	const struct device_path *path = path_of(analysis, stream->device, event->id);
	struct device_state *state = &analysis->offload->devices.items[stream->device];
	++*(path->is_transfer ? &state->transfers : &state->kernels);
	stream->path = (uint32_t)(path - analysis->accelerators.paths.items);
	stream->start = event->time;
	stream->bytes = event->bytes;
}

static void end_activity(struct analysis *analysis, const struct stream_state *stream,
			 const struct event *event)
{
	advance(analysis, stream->device, event->id);
	struct device_path *path = &analysis->accelerators.paths.items[stream->path];
	struct device_state *state = &analysis->offload->devices.items[stream->device];
	struct accelerator_use *use = &analysis->accelerators.devices.items[stream->device];
	--*(path->is_transfer ? &state->transfers : &state->kernels);
	++*(path->is_transfer ? &use->transfers : &use->kernels);
	uint64_t time = event->time - stream->start;
	count_operation(&path->activities, time);
	path->activities.bytes += stream->bytes;
	const struct selection *window = &analysis->selection;
	bool is_cut = (window->from && stream->start == window->from) || event->time == window->to;
	if (stream->bytes && !is_cut) {
		path->activities.rated_bytes += stream->bytes;
		path->activities.rated_time += time;
	}
}

/** Score-P marks a device's idle time with an artificial region. */
static bool is_activity(const struct analysis *analysis, uint32_t context)
{
	return analysis->trace->regions.items[region_of(analysis, context)].role !=
	       OTF2_REGION_ROLE_ARTIFICIAL;
}

void accelerators_take(struct analysis *analysis, const struct event *event)
{
	struct stream_state *stream = &analysis->offload->streams[event->location];
	if (event->kind == EVENT_SAMPLE) {
		analysis->accelerators.devices.items[stream->device].samples++;
		count_operation(&path_of(analysis, stream->device, event->id)->samples,
				analysis->trace->device_sample_period);
	} else if (event->kind == EVENT_ENTER && is_activity(analysis, event->id)) {
		if (!stream->depth++)
			begin_activity(analysis, stream, event);
	} else if (event->kind == EVENT_LEAVE && is_activity(analysis, event->id)) {
		if (!--stream->depth)
			end_activity(analysis, stream, event);
	}
}

static void on_enter(struct analysis *analysis, const struct event *event)
{
	if (kind_of(analysis, event->id) == REGION_DEVICE_CALL)
		array_append(&analysis->offload->open_calls[event->location], event->time);
}

static void on_leave(struct analysis *analysis, const struct event *event)
{
	struct offload *offload = analysis->offload;
	call_starts *open = &offload->open_calls[event->location];
	if (kind_of(analysis, event->id) != REGION_DEVICE_CALL || !open->count)
		return;
	array_cover(&offload->calls, event->id);
	count_operation(&offload->calls.items[event->id], event->time - open->items[--open->count]);
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	struct offload *offload = analysis->offload;
	if (!analysis->sample.time || analysis->sample.waits || analysis->sample.is_tracers ||
	    is_cpu_location(analysis, event->location))
		return;
	uint32_t process = analysis->trace->locations.items[event->location].process;
	array_for_each (device, &offload->used[process]) {
		struct device_state *state = &offload->devices.items[*device];
		if (is_in_gap(state))
			table_add(&state->host_samples, event->id, 0, analysis->sample.time);
	}
}

const struct topic accelerators_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter, [EVENT_LEAVE] = on_leave, [EVENT_SAMPLE] = on_sample },
	.finish = accelerators_finish,
	.destroy = destroy,
};
