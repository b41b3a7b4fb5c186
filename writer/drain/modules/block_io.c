/* The requests of block devices. Each device is a location with one I/O handle. */
#include "protocol/collected.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"

struct block_device {
	uint32_t handle;
	struct spool_stream *stream;
};

struct block_io_run {
	ARRAY(struct block_device) devices; /**< By the sink's ids. */
};

static void define_device(struct drain_state *state, const struct observation *seen)
{
	const char *path = (const char *)seen->data;
	AUTO_FREE char *name = xasprintf(BLOCK_LOCATION_PREFIX "%s", path);
	array_cover(&state->block_io->devices, seen->collected.id);
	struct block_device *device = &state->block_io->devices.items[seen->collected.id];
	device->stream = location_open(state, LOCATION_ACTIVITY, MACHINE_GROUP, name);
	device->handle = ++state->defs.handle_count;
	spool_define(state->defs.spool, SPOOL_DEVICE,
		     FIELDS(device->handle, defs_file(&state->defs, path)), NULL, 0);
}

static void write_event(struct drain_state *state, const struct observation *seen)
{
	static const enum spool_io_mode modes[] = { [BLOCK_READ] = IO_MODE_READ,
						    [BLOCK_WRITE] = IO_MODE_WRITE,
						    [BLOCK_FLUSH] = IO_MODE_FLUSH };
	if (seen->time < state->setup.window_start)
		return;
	const struct block_device *device =
		&state->block_io->devices.items[seen->collected.location];
	const struct block_event *event = (const void *)seen->data;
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

static void finish(struct drain_state *state)
{
	array_for_each (device, &state->block_io->devices) {
		if (device->stream)
			spool_stream_close(device->stream);
	}
	array_free(&state->block_io->devices);
}

const struct drain_module block_io_drain_module = {
	.run_size = sizeof(struct block_io_run),
	.observations[OBSERVED_DEVICE] = define_device,
	.observations[OBSERVED_BLOCK_EVENT] = write_event,
	.finish = finish,
};
