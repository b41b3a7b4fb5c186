/* Requests, latency and bandwidth of each block device. */
#include "report/analysis/topic.h"
#include "report/analysis/transfers.h"

enum {
	MOST_SPANS = 1 << 16
};

struct busy_span {
	uint64_t start, end;
};

/** Made of completed requests only, as nothing says how long a cancelled one took. */
struct device_load {
	ARRAY(struct busy_span) spans; /**< Apart from each other, and in order. */
	uint64_t forgotten_until;
};

struct block_requests {
	struct hash_map pending;
	struct device_load *loads; /**< By file, as the results are until the end. */
};

static bool create(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	bool has_devices = false;
	array_for_each (file, &trace->files)
		has_devices |= file->is_block_device;
	if (!has_devices)
		return false;
	analysis->block_requests = xcalloc(1, sizeof(*analysis->block_requests));
	analysis->block_requests->loads = xcalloc(trace->files.count, sizeof(struct device_load));
	array_for_each (file, &trace->files)
		array_append(&analysis->devices, (struct device_use){ .path = file->path });
	return true;
}

static void destroy(struct analysis *analysis)
{
	hash_map_free(&analysis->block_requests->pending);
	for (size_t i = 0; i < analysis->trace->files.count; i++)
		array_free(&analysis->block_requests->loads[i].spans);
	free(analysis->block_requests->loads);
	free(analysis->block_requests);
	array_free(&analysis->devices);
}

/** @return How much of the time from @p start to @p end was not known to be busy. */
static uint64_t add_span(struct device_load *load, uint64_t start, uint64_t end)
{
	if (load->spans.count == MOST_SPANS) {
		struct busy_span *spans = load->spans.items;
		load->spans.count /= 2;
		load->forgotten_until = spans[load->spans.count - 1].end;
		memcpy(spans, spans + load->spans.count, load->spans.count * sizeof(*spans));
	}
	uint64_t known = 0;
	start = max_u64(start, load->forgotten_until);
	while (load->spans.count && load->spans.items[load->spans.count - 1].end >= start) {
		struct busy_span last = load->spans.items[--load->spans.count];
		known += last.end - last.start;
		start = min_u64(start, last.start);
	}
	array_append(&load->spans, (struct busy_span){ start, end });
	return end - start - known;
}

static void on_begin(struct analysis *analysis, const struct event *event)
{
	if (is_block_request(analysis, event))
		keep_transfer(
			&analysis->block_requests->pending,
			&(struct transfer){ event->match, analysis->now, event->id, event->mode });
}

static void on_end(struct analysis *analysis, const struct event *event)
{
	struct transfer request;
	if (!is_block_request(analysis, event) ||
	    !take_kept_transfer(&analysis->block_requests->pending, event, &request))
		return;
	struct device_use *device = &analysis->devices.items[event->file];
	if (event->kind == EVENT_IO_CANCEL) {
		device->cancelled++;
		return;
	}
	uint64_t latency = analysis->now - request.start;
	device->busy_time += add_span(&analysis->block_requests->loads[event->file], request.start,
				      analysis->now);
	device->latency += latency;
	device->max_latency = max_u64(device->max_latency, latency);
	device->failures += event->error != 0;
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

static int compare_devices(const void *left, const void *right)
{
	const struct device_use *a = left, *b = right;
	return descending(a->busy_time, b->busy_time);
}

static void finish(struct analysis *analysis)
{
	size_t kept = 0;
	array_for_each (device, &analysis->devices) {
		if (device_requests(device))
			analysis->devices.items[kept++] = *device;
	}
	analysis->devices.count = kept;
	array_sort(&analysis->devices, compare_devices);
}

const struct topic block_devices_topic = {
	.create = create,
	.on = { [EVENT_IO_BEGIN] = on_begin,
		[EVENT_IO_COMPLETE] = on_end,
		[EVENT_IO_CANCEL] = on_end },
	.finish = finish,
	.destroy = destroy,
};
