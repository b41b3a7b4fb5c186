#include "writer/drain/modules/accelerators/devices.h"

#include <inttypes.h>

#include "protocol/trace_names.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/pause.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/accelerators/calls.h"

#define MAX_DEVICES 256
/** A program may create a stream for each launch. Each location costs two files. */
#define MAX_STREAMS 1024
#define OTHER_STREAMS UINT64_MAX
/** How far a vendor's conversion of the device's clock may be off. */
#define CLOCK_TOLERANCE NS_PER_S

struct device {
	uint32_t group; /**< 0 before its first activity. */
	char *name;
	uint64_t last_end; /**< Of its activities so far. */
	struct totals_table totals;
	struct spool_stream *totals_stream; /**< NULL until there are any. */
};

struct device_stream {
	struct spool_stream *spool;
	struct device *device;
	/** Folded activities lie between these two, unless they are equal. */
	uint64_t shown_until, folded_until;
};

static void define_group(struct drain_state *state, enum accelerator accelerator, uint32_t number,
			 const char *name, const uint64_t *fields)
{
	AUTO_FREE char *own =
		xasprintf("%s %" PRIu32, accelerator_terms[accelerator].device, number);
	name = name && *name ? name : own;
	AUTO_FREE char *text = xasprintf("%s%c%s", own, 0, name);
	spool_define(state->defs.spool, SPOOL_ACCELERATOR, fields, text,
		     strlen(own) + 1 + strlen(name));
	state->accelerators->has_device[accelerator] = true;
}

uint32_t accelerator_define_sampled(struct drain_state *state, enum accelerator accelerator,
				    uint32_t number, uint64_t period)
{
	uint32_t group = ++state->defs.group_count;
	define_group(state, accelerator, number, NULL, FIELDS(group, MACHINE_GROUP, period));
	return group;
}

static void define_device(struct thread *thread, enum accelerator accelerator, uint32_t number,
			  const struct device *device)
{
	define_group(thread->state, accelerator, number, device->name,
		     FIELDS(device->group, thread->process->id, 0));
}

/** @return NULL for one too many. */
static struct device *device_of(struct backend_state *backend, uint32_t number)
{
	struct device *device = hash_map_get_pointer(&backend->devices, number, 0);
	if (!device && backend->devices.count < MAX_DEVICES) {
		device = xcalloc(1, sizeof(*device));
		hash_map_put(&backend->devices, number, 0, (uintptr_t)device);
	}
	return device;
}

void device_name(struct thread *thread, enum accelerator accelerator, uint32_t number,
		 const char *name)
{
	struct device *device = device_of(backend_of(thread->process, accelerator), number);
	if (!device)
		return;
	free(device->name);
	device->name = xstrdup(name);
	if (device->group)
		define_device(thread, accelerator, number, device);
}

void devices_inherit(struct process *child, const struct process *parent)
{
	for (enum accelerator accelerator = 0; parent && accelerator < ACCELERATOR_COUNT;
	     accelerator++) {
		hash_map_for_each (entry, &backend_of(parent, accelerator)->devices) {
			const struct device *known = hash_map_entry_pointer(entry);
			struct device *own =
				device_of(backend_of(child, accelerator), (uint32_t)entry->key[0]);
			if (own && known->name)
				own->name = xstrdup(known->name);
		}
	}
}

static struct device_stream *stream_of(struct thread *thread, enum accelerator accelerator,
				       const struct activity *activity)
{
	struct drain_state *state = thread->state;
	struct backend_state *backend = backend_of(thread->process, accelerator);
	uint32_t number = activity->device;
	uint64_t key = activity->stream;
	if (backend->streams.count >= MAX_STREAMS && !hash_map_get(&backend->streams, number, key))
		key = OTHER_STREAMS;
	struct device_stream *stream = hash_map_get_pointer(&backend->streams, number, key);
	if (stream)
		return stream;
	struct device *device = device_of(backend, number);
	if (!device)
		return NULL;
	if (!device->group) {
		device->group = ++state->defs.group_count;
		define_device(thread, accelerator, number, device);
	}
	const struct accelerator_terms *terms = &accelerator_terms[accelerator];
	AUTO_FREE char *name = NULL;
	if (key == OTHER_STREAMS)
		name = xasprintf("%s %" PRIu32 " other %ss", terms->device, number, terms->stream);
	else
		name = xasprintf("%s %" PRIu32 " %s %" PRIu64, terms->device, number, terms->stream,
				 key);
	stream = xcalloc(1, sizeof(*stream));
	stream->spool = location_open(state, LOCATION_STREAM, device->group, name);
	stream->device = device;
	hash_map_put(&backend->streams, number, key, (uintptr_t)stream);
	return stream;
}

static bool has_sound_times(const struct backend_state *backend, const struct activity *activity,
			    uint64_t reported)
{
	return activity->start && activity->start <= activity->end &&
	       activity->end <= reported + CLOCK_TOLERANCE &&
	       activity->start + CLOCK_TOLERANCE >= backend->buffering_since;
}

static uint32_t activity_node(struct thread *thread, const struct activity_record *record,
			      uint32_t launch)
{
	static const char *const transfers[ACTIVITY_KIND_COUNT] = {
		[ACTIVITY_FILL] = "fill",
		[ACTIVITY_COPY] = "copy",
		[ACTIVITY_COPY_TO_DEVICE] = "copy host to device",
		[ACTIVITY_COPY_TO_HOST] = "copy device to host",
		[ACTIVITY_COPY_WITHIN_DEVICE] = "copy within device",
		[ACTIVITY_COPY_BETWEEN_DEVICES] = "copy between devices",
		[ACTIVITY_COPY_WITHIN_HOST] = "copy within host",
	};
	const struct accelerator_terms *terms = &accelerator_terms[record->header.detail];
	struct drain_state *state = thread->state;
	bool is_kernel = record->activity.kind == ACTIVITY_KERNEL;
	if (is_kernel && !*record->name) {
		const struct scope *call =
			timeline_find(thread, SCOPE_RUNTIME_CALL, record->header.detail);
		if (call && call->kernel_region)
			return defs_node(&state->defs, launch, call->kernel_region,
					 call->directive.address);
	}
	uint32_t region = accelerator_region(
		state, is_kernel ? terms->kernel_role : terms->transfer_role, NAMING_PLAIN,
		is_kernel ? record->name : transfers[record->activity.kind]);
	return defs_node(&state->defs, launch, region, NO_ADDRESS);
}

/** One activity covers them, so that nobody takes their time for a gap. */
static void show_folded(struct drain_state *state, struct device_stream *stream, uint64_t time)
{
	if (stream->folded_until == stream->shown_until)
		return;
	uint32_t region = defs_artificial_region(&state->defs, FOLDED_NAME);
	uint32_t node = defs_node(&state->defs, ROOT_NODE, region, NO_ADDRESS);
	spool_event(stream->spool, SPOOL_ACTIVITY, time,
		    FIELDS(node, stream->shown_until, stream->folded_until - stream->shown_until, 0,
			   0));
	stream->shown_until = stream->folded_until;
}

static bool fold_activity(struct thread *thread, struct device_stream *stream,
			  const struct activity *activity, uint32_t node)
{
	const struct budget *budget = &thread->state->budget;
	struct device *device = stream->device;
	uint64_t gap = excess(activity->start, device->last_end);
	device->last_end = max_u64(device->last_end, activity->end);
	bool follows_closely = activity->start >= stream->shown_until &&
			       activity->start < stream->folded_until + budget->long_time;
	if (!process_is_folded(thread->process) || !follows_closely)
		return false;
	struct totals_key key = { .node = node,
				  .class = (uint8_t)((gap > 0) + (gap >= LONG_DEVICE_GAP)) };
	struct fold_totals *totals =
		totals_fold(&device->totals, budget, key, activity->start, activity->end);
	if (!totals)
		return false;
	totals->values[TOTAL_WAITING] += gap;
	if (activity->kind != ACTIVITY_KERNEL && activity->bytes != UNKNOWN_BYTES)
		totals->values[TOTAL_BYTES] += activity->bytes;
	stream->folded_until = max_u64(stream->folded_until, activity->end);
	return true;
}

void device_add_activity(struct thread *thread, const void *data)
{
	const struct activity_record *record = data;
	struct drain_state *state = thread->state;
	enum accelerator accelerator = record->header.detail;
	struct backend_state *backend = backend_of(thread->process, accelerator);
	const struct activity *activity = &record->activity;
	if (activity->kind >= ACTIVITY_KIND_COUNT) {
		state->damaged_records++;
		return;
	}
	struct launch launch = launch_take(backend, activity->correlation);
	if (state->before_window || (launch.is_known && launch.node == ROOT_NODE))
		return;
	if (!has_sound_times(backend, activity, record->header.time)) {
		state->accelerators->untimed++;
		return;
	}
	if (activity->start < state->setup.window_start ||
	    (!launch.is_known && was_paused_at(thread->process, activity->start)))
		return;
	struct device_stream *stream = stream_of(thread, accelerator, activity);
	if (!stream) {
		state->accelerators->without_stream++;
		return;
	}
	uint64_t bytes = activity->kind == ACTIVITY_KERNEL ? UNKNOWN_BYTES : activity->bytes;
	uint32_t node = activity_node(thread, record, launch.node);
	if (fold_activity(thread, stream, activity, node))
		return;
	show_folded(state, stream, record->header.time);
	stream->shown_until = stream->folded_until = max_u64(stream->folded_until, activity->end);
	spool_event(stream->spool, SPOOL_ACTIVITY, record->header.time,
		    FIELDS(node, activity->start, activity->end - activity->start, bytes + 1,
			   activity->correlation));
}

void devices_write_totals(struct drain_state *state, struct backend_state *backend, bool is_final)
{
	uint64_t time = state->time;
	hash_map_for_each_pointer (struct device, device, &backend->devices)
		time = max_u64(time, device->last_end);
	hash_map_for_each_pointer (struct device_stream, stream, &backend->streams) {
		if (is_final)
			show_folded(state, stream, time);
	}
	hash_map_for_each_pointer (struct device, device, &backend->devices) {
		if (device->totals.has_news && !device->totals_stream)
			device->totals_stream = location_open(state, LOCATION_METRICS,
							      device->group, "folded activities");
		if (is_final)
			totals_write(&device->totals, device->totals_stream, time);
		else
			totals_write_provisionally(&device->totals, device->totals_stream, time);
	}
}

void devices_close(struct drain_state *state, struct backend_state *backend)
{
	devices_write_totals(state, backend, true);
	hash_map_for_each_pointer (struct device_stream, stream, &backend->streams) {
		spool_stream_close(stream->spool);
		free(stream);
	}
	hash_map_for_each_pointer (struct device, device, &backend->devices) {
		spool_stream_close(device->totals_stream);
		totals_free(&device->totals);
		free(device->name);
		free(device);
	}
	hash_map_free(&backend->streams);
	hash_map_free(&backend->devices);
}
