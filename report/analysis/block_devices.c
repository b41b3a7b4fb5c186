/* Requests, latency and bandwidth of each block device. */
#include "report/analysis/core/pending_io.h"
#include "report/analysis/core/run.h"

#define MOST_SPANS (1 << 16)

struct busy_span {
	uint64_t start, end;
};

/** Of requests that began and completed within the window. */
struct device_use {
	const char *path;
	uint64_t reads, writes, flushes, failures, bytes_read, bytes_written;
	uint64_t cancelled;	       /**< Merged into another, or with an unknown end. */
	uint64_t latency, max_latency; /**< From the queue to completion; the first is a sum. */
	uint64_t busy_time;	       /**< With any request pending. */
	/** Apart and in order. Only of completed requests, as a cancelled one has no known end. */
	ARRAY(struct busy_span) spans;
	uint64_t forgotten_until;
};

struct state {
	struct run *run;
	ARRAY(struct device_use) devices; /**< By file, until the events have ended. */
	struct hash_map pending;
};

static bool init(struct state *requests, struct run *run)
{
	bool has_devices = false;
	array_for_each (file, &run->trace->files)
		has_devices |= file->is_block_device;
	if (!has_devices)
		return false;
	requests->run = run;
	array_for_each (file, &run->trace->files)
		array_append(&requests->devices, (struct device_use){ .path = file->path });
	return true;
}

/** @return How much of the time from @p start to @p end was not known to be busy. */
static uint64_t add_span(struct device_use *device, uint64_t start, uint64_t end)
{
	if (device->spans.count == MOST_SPANS) {
		struct busy_span *spans = device->spans.items;
		device->spans.count /= 2;
		device->forgotten_until = spans[device->spans.count - 1].end;
		memcpy(spans, spans + device->spans.count, device->spans.count * sizeof(*spans));
	}
	uint64_t known = 0;
	start = max_u64(start, device->forgotten_until);
	while (device->spans.count && device->spans.items[device->spans.count - 1].end >= start) {
		struct busy_span last = device->spans.items[--device->spans.count];
		known += last.end - last.start;
		start = min_u64(start, last.start);
	}
	array_append(&device->spans, (struct busy_span){ start, end });
	return end - start - known;
}

static void on_begin(struct state *requests, const struct event *event)
{
	if (is_block_request(requests->run, event))
		keep_transfer(&requests->pending, transfer_begun_by(event, requests->run->now));
}

static void on_end(struct state *requests, const struct event *event)
{
	struct transfer request;
	if (!is_block_request(requests->run, event) ||
	    !take_kept_transfer(&requests->pending, event, &request))
		return;
	struct device_use *device = &requests->devices.items[event->file];
	if (event->kind == EVENT_IO_CANCEL) {
		device->cancelled++;
		return;
	}
	uint64_t latency = requests->run->now - request.start;
	device->busy_time += add_span(device, request.start, requests->run->now);
	device->latency += latency;
	device->max_latency = max_u64(device->max_latency, latency);
	if (event->error)
		device->failures++;
	if (request.mode == OTF2_IO_OPERATION_MODE_READ) {
		device->reads++;
		device->bytes_read += event->bytes;
	} else if (request.mode == OTF2_IO_OPERATION_MODE_WRITE) {
		device->writes++;
		device->bytes_written += event->bytes;
	} else {
		device->flushes++;
	}
}

static uint64_t device_requests(const struct device_use *device)
{
	return device->reads + device->writes + device->flushes;
}

static void describe(struct row *row, const void *item)
{
	const struct device_use *device = item;
	uint64_t mean_latency = device->latency / device_requests(device);
	double bytes = (double)(device->bytes_read + device->bytes_written);
	uint64_t bandwidth = (uint64_t)(bytes * NS_PER_S / (double)max_u64(device->busy_time, 1));
	row_detail(row, "path", "Device", AS_STRING(device->path));
	row_column(row, "busy_time", "Busy", 8, AS_TIME(device->busy_time));
	row_detail(row, "bytes_read", "Read", AS_BYTES(device->bytes_read));
	row_detail(row, "bytes_written", "Written", AS_BYTES(device->bytes_written));
	row_detail(row, "bandwidth", "Per busy second", AS_BYTES(bandwidth));
	row_detail(row, "reads", "Reads", AS_COUNT(device->reads));
	row_detail(row, "writes", "Writes", AS_COUNT(device->writes));
	row_detail(row, "flushes", "Flushes", AS_COUNT(device->flushes));
	row_detail(row, "failures", "Failed", AS_COUNT(device->failures));
	row_field(row, "cancelled", AS_COUNT(device->cancelled));
	row_text_column(row, "read", 8, device->reads ? AS_BYTES(device->bytes_read) : DASH);
	row_text_column(row, "written", 8, device->writes ? AS_BYTES(device->bytes_written) : DASH);
	row_text_column(row, "requests", 8, AS_COUNT(device_requests(device)));
	row_column(row, "mean_latency", "Latency", 8, AS_TIME(mean_latency));
	row_column(row, "max_latency", "Longest", 8, AS_TIME(device->max_latency));
	const char *rate = row_text(row, "%s/s", say_bytes(bandwidth).text);
	row_text_column(row, "while busy", 10, AS_STRING(rate));
	if (device->failures)
		row->label.after = row_text(row, ", %s failed", say_count(device->failures).text);
}

static void add_tables(struct state *requests, struct run *run)
{
	array_keep_if(device, &requests->devices, device_requests(device));
	array_sort_by(&requests->devices, busy_time);
	add_table(run, "block_devices", "Block devices, for the whole node", &requests->devices,
		  describe);
}

const struct analysis block_devices_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_IO_BEGIN] = on_begin,
		[EVENT_IO_COMPLETE] = on_end,
		[EVENT_IO_CANCEL] = on_end },
	.add_tables = add_tables,
};
