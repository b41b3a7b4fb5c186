/* Follows each device through its streams' events, and each thread through its runtime calls. */
#include "report/analysis/accelerators/state.h"
#include "report/analysis/core/pauses.h"

/** A stream without a device of its own in the system tree belongs to its group's. */
static uint32_t device_of(struct state *offload, struct hash_map *numbers, uint32_t group_index)
{
	const struct process *group = &offload->run->trace->processes.items[group_index];
	bool is_shared = group->device_node != NONE;
	uint32_t key = is_shared ? group->device_node : group_index;
	size_t device = index_in_map(numbers, is_shared, key);
	if (device == offload->results.devices.count)
		array_append(&offload->results.devices,
			     (struct accelerator_use){
				     .name = group->device,
				     .host = group->host,
				     .owner = process_behind(offload->run->trace, group_index) });
	return (uint32_t)device;
}

static void add_user(struct state *offload, uint32_t device, uint32_t process)
{
	device_numbers *used = &offload->used[process];
	array_for_each (known, used)
		if (*known == device)
			return;
	array_append(used, device);
	offload->results.devices.items[device].processes++;
}

static bool init(struct state *offload, struct run *run)
{
	const struct trace *trace = run->trace;
	bool has_streams = false;
	array_for_each (location, &trace->locations)
		has_streams |= is_stream(location);
	if (!has_streams && !has_region_kind(run, REGION_DEVICE_CALL))
		return false;
	offload->run = run;
	offload->streams = RUN_ARRAY(run, locations, struct stream_state);
	offload->open_calls = RUN_ARRAY(run, locations, call_starts);
	offload->group_devices = RUN_ARRAY(run, processes, uint32_t);
	offload->used = RUN_ARRAY(run, processes, device_numbers);
	struct hash_map numbers = { 0 };
	for (uint32_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (!is_stream(location) || !selection_has(&run->selection, trace, i))
			continue;
		uint32_t device = device_of(offload, &numbers, location->process);
		offload->streams[i].device = device;
		offload->group_devices[location->process] = device + 1;
		if (!strstr(location->name, SUB_STREAM_INFIX))
			offload->results.devices.items[device].streams++;
		add_user(offload, device, process_behind(trace, location->process));
	}
	hash_map_free(&numbers);
	return true;
}

static void count_operation(struct operations *sums, uint64_t time)
{
	sums->count++;
	sums->time += time;
	sums->longest = max_u64(sums->longest, time);
}

/** The pointer holds until the next call. */
static struct device_work *work_of(struct state *offload, uint32_t device, uint32_t context)
{
	size_t index = index_in_map(&offload->work_numbers, device, context);
	array_cover(&offload->results.work, index);
	struct device_work *work = &offload->results.work.items[index];
	work->device = device;
	work->context = context;
	work->is_transfer = kind_of(offload->run, context) == REGION_TRANSFER;
	return work;
}

static bool is_in_gap(const struct accelerator_use *use)
{
	return use->has_worked && !use->open_kernels && !use->open_transfers && !use->open_folded;
}

static void end_gap(struct state *offload, uint32_t device, uint32_t context, uint64_t length)
{
	struct accelerator_use *use = &offload->results.devices.items[device];
	struct hash_map *samples = &use->host_samples;
	if (length >= LONG_DEVICE_GAP) {
		hash_map_for_each (entry, samples)
			work_of(offload, device, (uint32_t)entry->key[0])->host_time +=
				entry->value;
	}
	hash_map_free(samples);
	if (!length)
		return;
	use->gaps++;
	use->gap_time += length;
	use->longest_gap = max_u64(use->longest_gap, length);
	struct device_work *work = work_of(offload, device, context);
	count_operation(&work->gaps, length);
	if (length < LONG_DEVICE_GAP)
		work->activities.launch_delay += length;
}

/** Accounts for the time up to an activity's start or end. */
static void advance(struct state *offload, uint32_t device, uint32_t context)
{
	struct run *run = offload->run;
	struct accelerator_use *use = &offload->results.devices.items[device];
	uint64_t time = run->now - use->since;
	uint64_t paused = paused_until(run, use->owner, run->now);
	if (is_in_gap(use))
		end_gap(offload, device, context, excess(time, paused - use->paused_then));
	if (use->open_kernels || use->open_transfers)
		use->busy += time;
	if (use->open_kernels)
		use->kernel_time += time;
	if (use->open_transfers)
		use->transfer_time += time;
	use->since = run->now;
	use->paused_then = paused;
	use->has_worked = true;
}

static void begin_activity(struct state *offload, struct stream_state *stream,
			   const struct event *event)
{
	advance(offload, stream->device, event->id);
	const struct device_work *work = work_of(offload, stream->device, event->id);
	struct accelerator_use *use = &offload->results.devices.items[stream->device];
	if (work->is_transfer)
		use->open_transfers++;
	else
		use->open_kernels++;
	stream->start = event->time;
	stream->bytes = event->bytes;
}

static void end_activity(struct state *offload, const struct stream_state *stream,
			 const struct event *event)
{
	advance(offload, stream->device, event->id);
	struct device_work *work = work_of(offload, stream->device, event->id);
	struct accelerator_use *use = &offload->results.devices.items[stream->device];
	if (work->is_transfer) {
		use->open_transfers--;
		use->transfers++;
	} else {
		use->open_kernels--;
		use->kernels++;
	}
	uint64_t time = event->time - stream->start;
	count_operation(&work->activities, time);
	work->activities.bytes += stream->bytes;
	const struct selection *window = &offload->run->selection;
	bool is_cut = (window->from && stream->start == window->from) || event->time == window->to;
	if (stream->bytes && !is_cut) {
		work->activities.rated_bytes += stream->bytes;
		work->activities.rated_time += time;
	}
}

static void count_totals(struct operations *sums, const uint64_t *values)
{
	sums->count += values[TOTAL_COUNT];
	sums->time += values[TOTAL_TIME];
	sums->longest = max_u64(sums->longest, values[TOTAL_LONGEST]);
}

static void add_folded_activities(struct state *offload, uint32_t device, const struct event *event)
{
	const uint64_t *values = event->totals->values;
	uint64_t count = values[TOTAL_COUNT], time = values[TOTAL_TIME],
		 gaps = values[TOTAL_WAITING];
	struct device_work *work = work_of(offload, device, event->id);
	struct accelerator_use *use = &offload->results.devices.items[device];
	count_totals(&work->activities, values);
	work->activities.bytes += values[TOTAL_BYTES];
	work->activities.rated_bytes += values[TOTAL_BYTES];
	work->activities.rated_time += values[TOTAL_BYTES] ? time : 0;
	use->busy += time;
	if (work->is_transfer) {
		use->transfers += count;
		use->transfer_time += time;
	} else {
		use->kernels += count;
		use->kernel_time += time;
	}
	if (!gaps || !count)
		return;
	/* The gaps of one total are all short, or all long. */
	use->gaps += count;
	use->gap_time += gaps;
	use->longest_gap = max_u64(use->longest_gap, gaps / count);
	work->gaps.count += count;
	work->gaps.time += gaps;
	work->gaps.longest = max_u64(work->gaps.longest, gaps / count);
	if (gaps / count < LONG_DEVICE_GAP)
		work->activities.launch_delay += gaps;
}

/** Their totals have their time and their gaps. */
static void cover_folded(struct state *offload, uint32_t device, const struct event *event)
{
	advance(offload, device, event->id);
	if (event->kind == EVENT_ENTER)
		offload->results.devices.items[device].open_folded++;
	else
		offload->results.devices.items[device].open_folded--;
}

/** Score-P marks a device's idle time with an artificial region. */
static bool is_activity(const struct run *run, uint32_t context)
{
	return run->trace->regions.items[region_of(run, context)].role !=
	       OTF2_REGION_ROLE_ARTIFICIAL;
}

/** Takes a stream's events, which no other analysis is to mistake for a thread's. */
static bool filter(struct state *offload, struct event *event)
{
	struct run *run = offload->run;
	const struct location *location = &run->trace->locations.items[event->location];
	if (event->kind == EVENT_TOTALS && offload->group_devices[location->process]) {
		add_folded_activities(offload, offload->group_devices[location->process] - 1,
				      event);
		return false;
	}
	if (event->kind == EVENT_METRIC || !is_stream(location))
		return true;
	bool is_region = event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE;
	struct stream_state *stream = &offload->streams[event->location];
	if (event->kind == EVENT_SAMPLE) {
		offload->results.devices.items[stream->device].samples++;
		count_operation(&work_of(offload, stream->device, event->id)->samples,
				run->trace->device_sample_period);
	} else if (is_region && kind_of(run, event->id) == REGION_FOLDED) {
		cover_folded(offload, stream->device, event);
	} else if (event->kind == EVENT_ENTER && is_activity(run, event->id)) {
		if (!stream->depth)
			begin_activity(offload, stream, event);
		stream->depth++;
	} else if (event->kind == EVENT_LEAVE && is_activity(run, event->id)) {
		stream->depth--;
		if (!stream->depth)
			end_activity(offload, stream, event);
	}
	return false;
}

static void on_enter(struct state *offload, const struct event *event)
{
	if (kind_of(offload->run, event->id) == REGION_DEVICE_CALL)
		array_append(&offload->open_calls[event->location], event->time);
}

static void on_leave(struct state *offload, const struct event *event)
{
	call_starts *open = &offload->open_calls[event->location];
	if (kind_of(offload->run, event->id) != REGION_DEVICE_CALL || !open->count)
		return;
	array_cover(&offload->calls, event->id);
	count_operation(&offload->calls.items[event->id], event->time - open->items[--open->count]);
}

static void on_totals(struct state *offload, const struct event *event)
{
	if (kind_of(offload->run, event->id) != REGION_DEVICE_CALL)
		return;
	array_cover(&offload->calls, event->id);
	count_totals(&offload->calls.items[event->id], event->totals->values);
}

static void on_sample(struct state *offload, const struct event *event)
{
	struct run *run = offload->run;
	if (!run->sample.time || run->sample.waits || run->sample.is_tracers ||
	    run->threads[event->location].is_cpu)
		return;
	uint32_t process = run->trace->locations.items[event->location].process;
	array_for_each (device, &offload->used[process]) {
		struct accelerator_use *use = &offload->results.devices.items[*device];
		if (is_in_gap(use))
			add_to_map(&use->host_samples, event->id, 0, run->sample.time);
	}
}

static void finish(struct state *offload)
{
	/* Totals do not say which activities overlapped, but none lay in a gap. */
	array_for_each (use, &offload->results.devices) {
		use->busy = min_u64(use->busy, excess(offload->run->duration, use->gap_time));
		use->kernel_time = min_u64(use->kernel_time, use->busy);
		use->transfer_time = min_u64(use->transfer_time, use->busy);
	}
	sum_operations(offload);
	find_accelerator_faults(offload);
}

const struct analysis accelerators_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.filter = filter,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
	.add_tables = accelerators_add_tables,
};

const struct accelerator_results *accelerators_of(const struct run *run)
{
	return &run_state(run, &accelerators_analysis)->results;
}
