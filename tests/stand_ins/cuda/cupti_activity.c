/*
 * Stands in for CUPTI's activity API, with the newest layouts of the headers. A buffer is filled
 * from its end, so that its records are out of order. REFUSED_KIND in the environment names a kind
 * that cannot be enabled.
 */
#include <cupti_version.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "stand_in.h"

union record {
#if CUPTI_API_VERSION >= 130000
	CUpti_ActivityKernel10 kernel;
	CUpti_ActivityMemcpy6 copy;
#else
	CUpti_ActivityKernel8 kernel;
	CUpti_ActivityMemcpy5 copy;
#endif
	CUpti_ActivityMemcpyPtoP4 peer_copy;
	CUpti_ActivityMemset4 fill;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t enabled_kinds;
static _Atomic size_t dropped;
static struct buffer {
	uint8_t *bytes;
	size_t size, count;
	bool holds_running_work;
} buffer;

static union record *slot(size_t index)
{
	return (union record *)buffer.bytes + buffer.size / sizeof(union record) - 1 - index;
}

static void *complete_buffer(void *unused)
{
	size_t filled = buffer.count * sizeof(union record);
	memmove(buffer.bytes, slot(buffer.count - 1), filled);
	complete(NULL, 0, buffer.bytes, buffer.size, filled);
	buffer = (struct buffer){ 0 };
	return unused;
}

static void complete_on_worker(void)
{
	pthread_t worker;
	if (pthread_create(&worker, NULL, complete_buffer, NULL) || pthread_join(worker, NULL))
		abort();
}

#define FILL_IN(record)                                                                            \
	((record).kind = work->kind, (record).start = work->start, (record).end = work->end,       \
	 (record).deviceId = work->device, (record).streamId = work->stream,                       \
	 (record).correlationId = correlation)

static void write_record(union record *record, const struct work *work, uint32_t correlation)
{
	memset(record, 0, sizeof(*record));
	if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
		FILL_IN(record->kernel);
		record->kernel.name = work->name;
	} else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
		FILL_IN(record->copy);
		record->copy.bytes = work->bytes;
		record->copy.copyKind = work->direction;
	} else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
		FILL_IN(record->peer_copy);
		record->peer_copy.bytes = work->bytes;
	} else if (work->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
		FILL_IN(record->fill);
		record->fill.bytes = work->bytes;
	}
}

/** Work of the kind INVALID leaves a record that cannot be read. */
static void add_work(const struct work *work, uint32_t correlation)
{
	if (work->kind && !(enabled_kinds >> work->kind & 1))
		return;
	pthread_mutex_lock(&lock);
	size_t max_records;
	if (!buffer.bytes)
		request(&buffer.bytes, &buffer.size, &max_records);
	write_record(slot(buffer.count++), work, correlation);
	buffer.holds_running_work |= !work->end;
	if (buffer.count == buffer.size / sizeof(union record))
		complete_on_worker();
	pthread_mutex_unlock(&lock);
}

static void drop(size_t count)
{
	dropped += count;
}

static void await_delivery(void)
{
	for (bool waits = true; waits; usleep(1000)) {
		pthread_mutex_lock(&lock);
		waits = buffer.bytes;
		pthread_mutex_unlock(&lock);
	}
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc now)
{
	if (enabled_kinds)
		abort();
	tool_hooks.now = now;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
					   CUpti_BuffersCallbackCompleteFunc on_complete)
{
	pthread_mutex_lock(&lock);
	request = on_request;
	complete = on_complete;
	pthread_mutex_unlock(&lock);
	tool_hooks.work = add_work;
	tool_hooks.drop = drop;
	tool_hooks.await_delivery = await_delivery;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	const char *refused = getenv("REFUSED_KIND");
	if (refused && strtol(refused, NULL, 10) == kind)
		return CUPTI_ERROR_UNKNOWN;
	enabled_kinds |= UINT64_C(1) << kind;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t filled, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : bytes;
	if (next == bytes + filled)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	*record = (CUpti_Activity *)next;
	return (*record)->kind ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	*count = context || stream ? 0 : atomic_exchange(&dropped, 0);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	/* Only the thread that exits may come this late. */
	if (driver_is_torn_down && gettid() != getpid() && !flags)
		abort();
	pthread_mutex_lock(&lock);
	if (buffer.bytes && (flags || !buffer.holds_running_work))
		complete_buffer(NULL);
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}
