/*
 * Lends buffers to CUPTI, has them handed back at intervals and at exit, and turns their records
 * into activities. CUPTI's own periodic flush would deliver only those that are full. Nothing here
 * waits for a device, whose kernel may never end.
 */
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

_Thread_local unsigned cuda_call_depth;
_Atomic uint32_t last_launch;
/** CUPTI must not be called any more. */
static _Atomic bool is_over;
static pid_t owner;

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

static void count_dropped(CUcontext context, uint32_t stream)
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
	count_dropped(context, stream);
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

/** It calls the driver, which no callback may do. One thread at a time. */
static void name_devices(void)
{
	static bool is_named[MAX_NAMED_DEVICES];
	for (int number = 0; number < MAX_NAMED_DEVICES; number++) {
		if (device_is_used[number] && !is_named[number]) {
			is_named[number] = true;
			name_device(number);
		}
	}
}

/** Without force, a buffer stays with CUPTI until all its activities have ended. */
static bool flush(uint32_t flags, const char *consequence)
{
	if (is_over || !cupti_check(cupti.cuptiActivityFlushAll(flags), consequence))
		return false;
	count_dropped(NULL, 0);
	name_devices();
	return true;
}

static bool flush_at_interval(void)
{
	return flush(0, "activity is not handed over at intervals");
}

/** The launches that a missing flush leaves behind are counted by the writer. */
static bool flush_in_exit(uint32_t flags)
{
	/* The child of a fork has the handlers, but neither the devices nor CUPTI's threads. */
	if (getpid() != owner)
		return false;
	flusher_stop();
	/* Then exit comes from a signal handler, and this thread may hold CUPTI's locks. */
	if (cuda_call_depth)
		return false;
	if (!is_over && !flusher_finish())
		is_over = true;
	return flush(flags, "activity is not handed over at exit");
}

/** Not forced, as the program's older handlers may yet wait for its kernels. */
static void before_teardown(void)
{
	KEEP_ERRNO;
	flush_in_exit(0);
}

static void flush_the_rest(void)
{
	KEEP_ERRNO;
	uint32_t launch = last_launch;
	bool has_flushed = flush_in_exit(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	is_over = true;
	if (!has_flushed || met_unreadable_record)
		return;
	if (!launch || !is_later(launch, newest_correlation))
		tracer->message(ACCELERATOR_NVIDIA, MESSAGE_FLUSHED_AT_EXIT, 0, NULL);
	else
		tracer_note("CUPTI reported nothing of the last launch, as happens when the "
			    "program takes it over; switch off the program's own profiler");
}

void flush_init(void)
{
	owner = getpid();
	/* Handlers run in reverse order, so this one precedes those of CUPTI. */
	atexit(flush_the_rest);
}

void flush_start(void)
{
	static _Atomic bool has_started;
	if (likely(has_started) || atomic_exchange(&has_started, true) || getpid() != owner)
		return;
	/* By now the driver and the runtime have their handlers, which must not meet our thread. */
	atexit(before_teardown);
	flusher_start("lo2s-cupti", flush_at_interval);
}

/* The times of activities lie in the context's memory until a flush. */
void flush_before_reset(void)
{
	if (!is_over && getpid() == owner)
		cupti.cuptiActivityFlushAll(0);
}

void flush_give_up(void)
{
	is_over = true;
}
