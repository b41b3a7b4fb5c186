/*
 * Has the buffer emptied at intervals and at exit. The thread starts at the first use of a device:
 * rocprofiler-sdk aborts at a flush during its start, and a program may fork between the two.
 */
#include "preload/gpu/amd/parts.h"

struct sdk sdk;

static struct sdk_id buffer;
static _Atomic bool has_buffer;
/** The process that has used a device, or 0. */
static _Atomic int owner;

void buffering_prepare(struct sdk_id created)
{
	buffer = created;
	has_buffer = true;
}

bool buffering_is_inherited(void)
{
	return owner && owner != getpid();
}

/** What one that fails leaves behind comes with the next. */
static bool flush_at_interval(void)
{
	sdk.flush_buffer(buffer);
	return true;
}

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
