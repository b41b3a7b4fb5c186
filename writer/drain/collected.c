#include "writer/drain/collected.h"

#include "writer/drain/metrics.h"
#include "writer/drain/syscalls.h"

static uint32_t *metric_of(struct collected_model *collected, uint64_t id)
{
	array_cover(&collected->metrics, id);
	return &collected->metrics.items[id];
}

static struct collected_location *location_of(struct collected_model *collected, uint32_t id)
{
	array_cover(&collected->locations, id);
	return &collected->locations.items[id];
}

static void define_location(struct model *model, const struct observation *seen)
{
	struct collected_location *location = location_of(&model->collected, seen->collected.id);
	location->id =
		location_define(model, LOCATION_METRICS, MACHINE_GROUP, (const char *)seen->data);
	location->stream = spool_stream_open(model->catalog.spool, location->id);
}

static void define_member(struct model *model, const struct observation *seen)
{
	const struct metric_member *member = (const void *)seen->data;
	uint32_t *metric = metric_of(&model->collected, seen->collected.id);
	if (*metric)
		metric_add_member(model, *metric, member);
	else
		*metric = metric_define(model, member, 1);
}

static void define_scope(struct model *model, const struct observation *seen)
{
	struct collected_model *collected = &model->collected;
	uint32_t metric =
		metric_define_scoped(model, *metric_of(collected, seen->data[0]),
				     location_of(collected, seen->collected.location)->id,
				     (enum metric_scope)seen->data[1], (uint32_t)seen->data[2]);
	*metric_of(collected, seen->collected.id) = metric;
}

static uint32_t *syscall_region_of(struct collected_model *collected, uint32_t id)
{
	array_cover(&collected->syscall_regions, id);
	return &collected->syscall_regions.items[id];
}

static void define_device(struct model *model, const struct observation *seen)
{
	const char *path = (const char *)seen->data;
	AUTO_FREE char *name = xasprintf("block I/O events for %s", path);
	struct collected_location *location = location_of(&model->collected, seen->collected.id);
	location->id = location_define(model, LOCATION_ACTIVITY, MACHINE_GROUP, name);
	location->stream = spool_stream_open(model->catalog.spool, location->id);
	location->handle = ++model->io.handle_count;
	spool_define(model->catalog.spool, SPOOL_DEVICE,
		     FIELDS(location->handle, catalog_file(&model->catalog, path)), NULL, 0);
}

static void write_block_event(const struct collected_location *device,
			      const struct block_event *event)
{
	static const enum spool_io_mode modes[] = { [BLOCK_READ] = IO_MODE_READ,
						    [BLOCK_WRITE] = IO_MODE_WRITE,
						    [BLOCK_FLUSH] = IO_MODE_FLUSH };
	if (event->stage == BLOCK_BEGIN)
		spool_event(device->stream, SPOOL_IO_BEGIN, event->time,
			    FIELDS(device->handle, modes[event->mode] | IO_MODE_ASYNCHRONOUS,
				   event->bytes, event->mode == BLOCK_FLUSH ? 0 : event->offset + 1,
				   event->request));
	else if (event->stage == BLOCK_COMPLETE)
		spool_event(device->stream, SPOOL_IO_COMPLETE, event->time,
			    FIELDS(device->handle, event->bytes, (uint64_t)event->error,
				   event->request));
	else
		spool_event(device->stream,
			    event->stage == BLOCK_ISSUE ? SPOOL_IO_ISSUE : SPOOL_IO_CANCEL,
			    event->time, FIELDS(device->handle, event->request));
}

void collected_observe(struct model *model, const struct observation *seen)
{
	struct collected_model *collected = &model->collected;
	switch ((enum collected_kind)seen->collected.kind) {
	case COLLECTED_LOCATION:
		define_location(model, seen);
		break;
	case COLLECTED_MEMBER:
		define_member(model, seen);
		break;
	case COLLECTED_SCOPE:
		define_scope(model, seen);
		break;
	case COLLECTED_READING:
		if (seen->time >= model->window_start)
			metric_write(location_of(collected, seen->collected.location)->stream,
				     *metric_of(collected, seen->collected.id), seen->time,
				     (const union metric_value *)seen->data, seen->collected.count);
		break;
	case COLLECTED_SYSCALL_NAME:
		*syscall_region_of(collected, seen->collected.id) = catalog_region(
			&model->catalog, ROLE_SYSCALL, NAMING_PLAIN, (const char *)seen->data);
		break;
	case COLLECTED_SYSCALL:
		syscall_observe(model, (const void *)seen->data,
				*syscall_region_of(collected, seen->collected.id));
		break;
	case COLLECTED_DEVICE:
		define_device(model, seen);
		break;
	case COLLECTED_BLOCK_EVENT:
		if (seen->time >= model->window_start)
			write_block_event(location_of(collected, seen->collected.location),
					  (const void *)seen->data);
		break;
	case COLLECTED_TASK_BEGIN:
	case COLLECTED_TASK_SAMPLE:
	case COLLECTED_TASK_READING:
	case COLLECTED_TASK_END:
		sampled_observe(model, seen, *metric_of(collected, seen->collected.id));
		break;
	case COLLECTED_PROPERTY:
		spool_define(model->catalog.spool, SPOOL_PROPERTY, NULL, seen->data,
			     strlen((const char *)seen->data));
		break;
	}
}

void collected_deinit(struct collected_model *collected)
{
	array_for_each (location, &collected->locations) {
		if (location->stream)
			spool_stream_close(location->stream);
	}
	sampled_deinit(&collected->sampled);
	array_free(&collected->locations);
	array_free(&collected->metrics);
	array_free(&collected->syscall_regions);
}
