/* Lends buffers to CUPTI, and turns the records that come back into activities. */
#include <stdio.h>
#include <stdlib.h>

#include "preload/gpu/nvidia/parts.h"

/**
 * For about 1,200 kernels. It is small because one running kernel holds back its whole buffer, and
 * because CUPTI clears each buffer within a launch.
 */
#define BUFFER_SIZE (256 * KIB)
/** Beyond these, CUPTI drops records and counts them. */
#define MAX_LENT_BUFFERS 1024
#define MAX_NAMED_DEVICES 256

/* No lock, as CUPTI calls from any thread and with locks of its own. */
static uint8_t *_Atomic spare_buffers[16];
static _Atomic int lent_buffers;
static _Atomic uint32_t newest_correlation;
static _Atomic bool met_unreadable_record;
static _Atomic bool device_is_used[MAX_NAMED_DEVICES];

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
	KEEP_ERRNO;
	*buffer = NULL;
	for (size_t i = 0; !*buffer && i < COUNT_OF(spare_buffers); i++)
		*buffer = atomic_exchange(&spare_buffers[i], NULL);
	/* From malloc, as a program that takes CUPTI over will free it. */
	if (!*buffer && lent_buffers < MAX_LENT_BUFFERS)
		*buffer = malloc(BUFFER_SIZE);
	if (*buffer)
		lent_buffers++;
	*size = *buffer ? BUFFER_SIZE : 0;
	*max_records = 0;
}

static void keep_buffer(uint8_t *buffer)
{
	lent_buffers--;
	for (size_t i = 0; buffer && i < COUNT_OF(spare_buffers); i++)
		buffer = atomic_exchange(&spare_buffers[i], buffer);
	free(buffer);
}

static enum activity_kind kind_of_copy(uint8_t direction)
{
	/* An A is an array, which lies on the device. */
	switch (direction) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return ACTIVITY_COPY_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return ACTIVITY_COPY_TO_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
		return ACTIVITY_COPY_WITHIN_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return ACTIVITY_COPY_WITHIN_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
		return ACTIVITY_COPY_BETWEEN_DEVICES;
	default:
		return ACTIVITY_COPY;
	}
}

/** Correlations count up, and wrap around. */
static bool is_later(uint32_t correlation, uint32_t other)
{
	return (int32_t)(correlation - other) > 0;
}

static void report(const struct activity *activity, const char *name)
{
	tracer->activity(ACCELERATOR_NVIDIA, activity, name);
	if (activity->device < MAX_NAMED_DEVICES && !device_is_used[activity->device])
		device_is_used[activity->device] = true;
	uint32_t correlation = (uint32_t)activity->correlation, newest = newest_correlation;
	while (correlation && is_later(correlation, newest) &&
	       !atomic_compare_exchange_weak(&newest_correlation, &newest, correlation))
		;
}

/** These members have the same names in all records, but not the same places. */
#define ACTIVITY_OF(record, activity_kind, size)                                                   \
	((struct activity){ .start = (record)->start,                                              \
			    .end = (record)->end,                                                  \
			    .correlation = (record)->correlationId,                                \
			    .bytes = (size),                                                       \
			    .device = (record)->deviceId,                                          \
			    .stream = (record)->streamId,                                          \
			    .kind = (activity_kind) })

/* Releases have only appended to these old layouts, so they serve every version that is loaded. */
static void take_record(const CUpti_Activity *record)
{
	const void *whole = record;
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
		const CUpti_ActivityKernel4 *kernel = whole;
		report(&ACTIVITY_OF(kernel, ACTIVITY_KERNEL, UNKNOWN_BYTES), kernel->name);
	} else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
		const CUpti_ActivityMemcpy *copy = whole;
		struct activity done = ACTIVITY_OF(copy, kind_of_copy(copy->copyKind), copy->bytes);
		if (copy->runtimeCorrelationId)
			done.correlation = copy->runtimeCorrelationId;
		report(&done, NULL);
	} else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
		const CUpti_ActivityMemcpyPtoP *copy = whole;
		report(&ACTIVITY_OF(copy, ACTIVITY_COPY_BETWEEN_DEVICES, copy->bytes), NULL);
	} else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
		const CUpti_ActivityMemset *fill = whole;
		report(&ACTIVITY_OF(fill, ACTIVITY_FILL, fill->bytes), NULL);
	}
}

void activities_count_dropped(CUcontext context, uint32_t stream)
{
	size_t count = 0;
	if (!cupti.cuptiActivityGetNumDroppedRecords(context, stream, &count) && count)
		tracer->message(ACCELERATOR_NVIDIA, MESSAGE_DROPPED, count, NULL);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t filled)
{
	KEEP_ERRNO;
	if (buffer && filled) {
		CUpti_Activity *record = NULL;
		CUptiResult result;
		while (!(result = cupti.cuptiActivityGetNextRecord(buffer, filled, &record)))
			take_record(record);
		if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
			met_unreadable_record = true;
	}
	activities_count_dropped(context, stream);
	/* Any other was lent by the program. */
	if (buffer && size == BUFFER_SIZE)
		keep_buffer(buffer);
}

bool activities_enable(void)
{
	CUptiResult result = cupti.cuptiActivityRegisterTimestampCallback(tracer->now);
	if (!result)
		result = cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
	if (!result)
		result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
	if (!cupti_check(result, "a process is not recorded"))
		return false;
	tracer->message(ACCELERATOR_NVIDIA, MESSAGE_BUFFERING, 0, NULL);
	cupti_check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY),
		    "copies are not recorded");
	cupti_check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2),
		    "copies between devices are not recorded");
	cupti_check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET),
		    "fills are not recorded");
	return true;
}

bool activities_have_reached(uint32_t correlation)
{
	return !is_later(correlation, newest_correlation);
}

bool activities_were_all_readable(void)
{
	return !met_unreadable_record;
}

/* None of these calls needs a context. */
static void name_device(int number)
{
	CUdevice device;
	char model[256] = "", address[32] = "", name[sizeof(model) + sizeof(address) + 4];
	if (driver.cuDeviceGet(&device, number) ||
	    driver.cuDeviceGetName(model, sizeof(model) - 1, device) ||
	    driver.cuDeviceGetPCIBusId(address, sizeof(address) - 1, device))
		return;
	snprintf(name, sizeof(name), "%s at %s", model, address);
	tracer->message(ACCELERATOR_NVIDIA, MESSAGE_DEVICE_NAME, (uint64_t)number, name);
}

void activities_name_devices(void)
{
	static bool is_named[MAX_NAMED_DEVICES];
	for (int number = 0; number < MAX_NAMED_DEVICES; number++) {
		if (device_is_used[number] && !is_named[number]) {
			is_named[number] = true;
			name_device(number);
		}
	}
}
