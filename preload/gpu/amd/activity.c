/* Has the buffer emptied, and turns its records into activities. Its callbacks never overlap. */
#include <stdio.h>

#include "base/clock_map.h"
#include "preload/gpu/amd/parts.h"

#define MAX_GPUS 256
/** Copies go through no queue. The queues are numbered from 1. */
#define COPY_STREAM 0

struct sdk sdk;

static struct sdk_id buffer;
static _Atomic bool has_buffer;
/** The process that has used a device, or 0. */
static _Atomic int owner;

static struct gpu {
	uint64_t agent;
	char name[128];
	bool is_announced;
} gpus[MAX_GPUS];
static uint32_t gpu_count;
static struct clock_map clock_map;
static uint64_t reported_drops;

static int take_agents(UNUSED uint32_t format, const void **agents, size_t count, UNUSED void *data)
{
	for (size_t i = 0; i < count && gpu_count < MAX_GPUS; i++) {
		const struct sdk_agent *agent = agents[i];
		if (agent->type != SDK_AGENT_GPU)
			continue;
		struct gpu *gpu = &gpus[gpu_count++];
		gpu->agent = agent->id;
		snprintf(gpu->name, sizeof(gpu->name), "%.96s at %04x:%02x:%02x.%x",
			 agent->product && *agent->product ? agent->product : "AMD GPU",
			 agent->pci_domain, agent->pci_location >> 8 & 0xff,
			 agent->pci_location >> 3 & 0x1f, agent->pci_location & 7);
	}
	return SDK_SUCCESS;
}

/** @return Its index among the node's GPUs. A CPU counts as the first. */
static uint32_t device_of(uint64_t agent)
{
	uint32_t number = 0;
	for (uint32_t i = 0; i < gpu_count; i++) {
		if (gpus[i].agent == agent)
			number = i;
	}
	if (!gpus[number].is_announced)
		tracer->message(ACCELERATOR_AMD, MESSAGE_DEVICE_NAME, number, gpus[number].name);
	gpus[number].is_announced = true;
	return number;
}

static uint64_t read_sdk_clock(void)
{
	uint64_t time = 0;
	sdk.get_timestamp(&time);
	return time;
}

/** Neither clock has an id here, so each is compared with a third. */
static struct clock_pair compare_clocks(void)
{
	static const struct trace_clock third = { CLOCK_MONOTONIC, 0 };
	struct clock_pair ours = clock_compare(&third, tracer->now);
	struct clock_pair theirs = clock_compare(&third, read_sdk_clock);
	return (struct clock_pair){ .other = theirs.other,
				    .time = ours.other + (theirs.time - ours.time) };
}

uint32_t activity_prepare(void)
{
	struct clock_pair first = compare_clocks();
	clock_map = (struct clock_map){
		.oldest = first, .next_oldest = first, .newest = first, .slope = 1
	};
	return sdk.query_available_agents(SDK_AGENT_FORMAT, take_agents, sizeof(struct sdk_agent),
					  NULL);
}

static struct activity activity_of(const struct sdk_span *span)
{
	struct activity activity = { .correlation = span->correlation };
	if (span->start && span->end) {
		activity.start = clock_map_convert(&clock_map, span->start);
		activity.end = clock_map_convert(&clock_map, span->end);
	}
	return activity;
}

static void take_dispatch(const struct sdk_dispatch *dispatch)
{
	struct activity activity = activity_of(&dispatch->span);
	activity.kind = ACTIVITY_KERNEL;
	activity.device = device_of(dispatch->agent);
	activity.stream = (uint32_t)dispatch->queue + 1;
	tracer->activity(ACCELERATOR_AMD, &activity, kernel_name(dispatch->kernel));
}

static enum activity_kind kind_of(const struct sdk_copy *copy)
{
	switch (copy->span.operation) {
	case SDK_HOST_TO_HOST:
		return ACTIVITY_COPY_WITHIN_HOST;
	case SDK_HOST_TO_DEVICE:
		return ACTIVITY_COPY_TO_DEVICE;
	case SDK_DEVICE_TO_HOST:
		return ACTIVITY_COPY_TO_HOST;
	case SDK_DEVICE_TO_DEVICE:
		return copy->from_agent == copy->to_agent ? ACTIVITY_COPY_WITHIN_DEVICE
							  : ACTIVITY_COPY_BETWEEN_DEVICES;
	default:
		return ACTIVITY_COPY;
	}
}

static void take_copy(const struct sdk_copy *copy)
{
	struct activity activity = activity_of(&copy->span);
	activity.kind = kind_of(copy);
	activity.bytes = copy->span.size >= sizeof(*copy) ? copy->bytes : UNKNOWN_BYTES;
	activity.device = device_of(activity.kind == ACTIVITY_COPY_TO_DEVICE ? copy->to_agent
									     : copy->from_agent);
	activity.stream = COPY_STREAM;
	tracer->activity(ACCELERATOR_AMD, &activity, NULL);
}

void buffering_prepare(struct sdk_id created)
{
	buffer = created;
	has_buffer = true;
}

/** In the child of a fork, the buffer may hold what the parent reports too. */
static bool buffering_is_inherited(void)
{
	return owner && owner != getpid();
}

/** What one that fails leaves behind comes with the next. */
static bool flush_at_interval(void)
{
	sdk.flush_buffer(buffer);
	return true;
}

/*
 * The flusher starts at the first use of a device: rocprofiler-sdk aborts at a flush during its
 * start, and a program may fork between the two.
 */
void buffering_begin(void)
{
	if (likely(owner) || !atomic_compare_exchange_strong(&owner, &(int){ 0 }, getpid()))
		return;
	tracer->message(ACCELERATOR_AMD, MESSAGE_BUFFERING, 0, NULL);
	flusher_start("lo2s-flush", flush_at_interval);
}

void buffering_end(void)
{
	if (buffering_is_inherited() || !atomic_exchange(&has_buffer, false))
		return;
	if (flusher_finish() && sdk.flush_buffer(buffer) == SDK_SUCCESS)
		tracer->message(ACCELERATOR_AMD, MESSAGE_FLUSHED_AT_EXIT, 0, NULL);
}

void activity_take(UNUSED struct sdk_id context, UNUSED struct sdk_id from,
		   struct sdk_header **headers, size_t count, UNUSED void *data, uint64_t dropped)
{
	if (buffering_is_inherited())
		return;
	clock_map_add(&clock_map, compare_clocks());
	for (size_t i = 0; i < count; i++) {
		if (headers[i]->category != SDK_CATEGORY_TRACING)
			continue;
		if (headers[i]->kind == SDK_BUFFERED_DISPATCH)
			take_dispatch(headers[i]->payload);
		else if (headers[i]->kind == SDK_BUFFERED_COPY)
			take_copy(headers[i]->payload);
	}
	if (dropped > reported_drops)
		tracer->message(ACCELERATOR_AMD, MESSAGE_DROPPED, dropped - reported_drops, NULL);
	reported_drops = max_u64(reported_drops, dropped);
}
