/* Devices and their streams. The conversion puts a stream's activities in order. */
#include <inttypes.h>

#include "writer/drain/accelerators/parts.h"
#include "writer/drain/api/api.h"
#include "writer/drain/metrics.h"
#include "writer/drain/timeline.h"

#define MAX_DEVICES 256
/** A program may create a stream for each launch. Each location costs two files. */
#define MAX_STREAMS 1024
#define OTHER_STREAMS UINT64_MAX
/** How far a vendor's conversion of the device's clock may be off. */
#define CLOCK_TOLERANCE NS_PER_S

struct device {
	uint32_t group; /**< 0 before its first activity. */
	char *name;
};

static void define_group(struct model *model, enum accelerator source, uint32_t number,
			 const char *name, const uint64_t *fields)
{
	AUTO_FREE char *own = xasprintf("%s %" PRIu32, accelerator_words[source].device, number);
	name = name && *name ? name : own;
	AUTO_FREE char *text = xasprintf("%s%c%s", own, 0, name);
	spool_define(model->catalog.spool, SPOOL_ACCELERATOR, fields, text,
		     strlen(own) + 1 + strlen(name));
	model->accelerators.seen |= 1U << source;
}

uint32_t accelerator_define_sampled(struct model *model, enum accelerator source, uint32_t number,
				    uint64_t period)
{
	uint32_t group = ++model->process_count;
	define_group(model, source, number, NULL, FIELDS(group, MACHINE_GROUP, period));
	return group;
}

static void define_device(struct thread *thread, enum accelerator source, uint32_t number,
			  const struct device *device)
{
	define_group(thread->model, source, number, device->name,
		     FIELDS(device->group, thread->process->id, 0));
}

/** @return NULL for one too many. */
static struct device *device_of(struct accelerator_user *user, uint32_t number)
{
	struct device *device = hash_map_get_pointer(&user->devices, number, 0);
	if (!device && user->devices.count < MAX_DEVICES) {
		device = xcalloc(1, sizeof(*device));
		hash_map_put(&user->devices, number, 0, (uintptr_t)device);
	}
	return device;
}

void device_name(struct thread *thread, enum accelerator source, uint32_t number, const char *name)
{
	struct device *device = device_of(user_of(thread->process, source), number);
	if (!device)
		return;
	free(device->name);
	device->name = xstrdup(name);
	if (device->group)
		define_device(thread, source, number, device);
}

void accelerators_inherit(struct process *child, const struct process *parent)
{
	if (!parent || !parent->accelerators)
		return;
	for (unsigned source = 0; source < ACCELERATOR_COUNT; source++) {
		hash_map_for_each (entry, &parent->accelerators[source].devices) {
			const struct device *known = (struct device *)(uintptr_t)entry->value;
			struct device *own =
				device_of(user_of(child, source), (uint32_t)entry->key[0]);
			if (own && known->name)
				own->name = xstrdup(known->name);
		}
	}
}

static struct spool_stream *stream_of(struct thread *thread, enum accelerator source,
				      const struct activity *activity)
{
	struct model *model = thread->model;
	struct accelerator_user *user = user_of(thread->process, source);
	uint32_t number = activity->device;
	uint64_t key = activity->stream;
	if (user->streams.count >= MAX_STREAMS && !hash_map_get(&user->streams, number, key))
		key = OTHER_STREAMS;
	struct spool_stream *stream = hash_map_get_pointer(&user->streams, number, key);
	struct device *device = stream ? NULL : device_of(user, number);
	if (!device)
		return stream;
	if (!device->group) {
		device->group = ++model->process_count;
		define_device(thread, source, number, device);
	}
	const struct accelerator_words *words = &accelerator_words[source];
	AUTO_FREE char *name = key == OTHER_STREAMS
				       ? xasprintf("%s %" PRIu32 " other %ss", words->device,
						   number, words->stream)
				       : xasprintf("%s %" PRIu32 " %s %" PRIu64, words->device,
						   number, words->stream, key);
	stream = spool_stream_open(model->catalog.spool,
				   location_define(model, LOCATION_STREAM, device->group, name));
	hash_map_put(&user->streams, number, key, (uintptr_t)stream);
	return stream;
}

static bool has_sound_times(const struct accelerator_user *user, const struct activity *activity,
			    uint64_t reported)
{
	return activity->start && activity->start <= activity->end &&
	       activity->end <= reported + CLOCK_TOLERANCE &&
	       activity->start + CLOCK_TOLERANCE >= user->buffering_since;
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
	const struct accelerator_words *words = &accelerator_words[record->header.detail];
	struct model *model = thread->model;
	bool is_kernel = record->activity.kind == ACTIVITY_KERNEL;
	if (is_kernel && !*record->name) {
		const struct scope *call =
			timeline_find(thread, SCOPE_RUNTIME_CALL, record->header.detail);
		if (call && call->kernel_region)
			return catalog_node(&model->catalog, launch, call->kernel_region,
					    call->place.site);
	}
	uint32_t region = accelerator_region(
		model, is_kernel ? words->kernel_role : words->transfer_role, NAMING_PLAIN,
		is_kernel ? record->name : transfers[record->activity.kind]);
	return catalog_node(&model->catalog, launch, region, (struct site){ 0 });
}

void device_add_activity(struct thread *thread, const struct activity_record *record)
{
	struct model *model = thread->model;
	enum accelerator source = record->header.detail;
	struct accelerator_user *user = user_of(thread->process, source);
	const struct activity *activity = &record->activity;
	struct launch launch = launch_take(user, activity->correlation);
	if (model->muted || (launch.is_known && launch.node == ROOT_NODE))
		return;
	if (!has_sound_times(user, activity, record->header.time)) {
		model->accelerators.untimed++;
		return;
	}
	if (activity->start < model->window_start ||
	    (!launch.is_known && was_paused_at(thread->process, activity->start)))
		return;
	struct spool_stream *stream = stream_of(thread, source, activity);
	if (!stream) {
		model->accelerators.without_stream++;
		return;
	}
	uint64_t bytes = activity->kind == ACTIVITY_KERNEL ? UNKNOWN_BYTES : activity->bytes;
	spool_event(stream, SPOOL_ACTIVITY, record->header.time,
		    FIELDS(activity_node(thread, record, launch.node), activity->start,
			   activity->end - activity->start, bytes + 1, activity->correlation));
}

void devices_close(struct accelerator_user *user)
{
	hash_map_for_each (entry, &user->streams)
		spool_stream_close((struct spool_stream *)(uintptr_t)entry->value);
	hash_map_for_each (entry, &user->devices) {
		struct device *device = (struct device *)(uintptr_t)entry->value;
		free(device->name);
		free(device);
	}
	hash_map_free(&user->streams);
	hash_map_free(&user->devices);
}
