#include "preload/api/accelerator.h"

#include "preload/runtime/call_path.h"
#include "preload/runtime/record.h"
#include "preload/runtime/str.h"

static uint64_t now(void)
{
	return clock_now() - (uint64_t)library.clock_offset;
}

static uint64_t flush_interval(void)
{
	return library.settings.readout_interval;
}

/** Writes a record of a fixed @p head, whose header is filled in here, and a text. */
static void record_with_text(enum record_kind kind, enum accelerator accelerator, const void *head,
			     size_t head_size, const char *text)
{
	if (!recording(domain_of_accelerator(accelerator)))
		return;
	text = text ? text : "";
	size_t length = strnlen(text, MAX_ACCELERATOR_TEXT);
	size_t size = align_up(head_size + length + 1, RECORD_ALIGNMENT);
	struct reservation reservation = record_reserve(size);
	char *record = reservation.record;
	if (!record)
		return;
	memcpy(record, head, head_size);
	str_append(record + head_size, record + head_size + length + 1, text);
	record_commit(reservation, kind, accelerator, size);
}

static void activity(enum accelerator accelerator, const struct activity *done, const char *name)
{
	struct activity_record head = { .activity = *done };
	record_with_text(RECORD_ACTIVITY, accelerator, &head, sizeof(head), name);
}

static void call_begin(enum accelerator accelerator, const struct runtime_call *call,
		       const char *name)
{
	if (!recording(domain_of_accelerator(accelerator)))
		return;
	struct runtime_call_record head = { .call = *call };
	head.call_path = call_path_identify(accelerator, MAX_SENT_STACK);
	record_with_text(RECORD_RUNTIME_CALL, accelerator, &head, sizeof(head), name);
}

static void call_end(enum accelerator accelerator)
{
	if (recording(domain_of_accelerator(accelerator)))
		record_header_only(RECORD_RUNTIME_RETURN, accelerator);
}

static void message(enum accelerator accelerator, enum accelerator_message kind, uint64_t number,
		    const char *text)
{
	struct message_record head = { .number = number, .kind = kind };
	record_with_text(RECORD_ACCELERATOR_MESSAGE, accelerator, &head, sizeof(head), text);
}

const struct accelerator_api accelerator_api = {
	.now = now,
	.flush_interval = flush_interval,
	.activity = activity,
	.call_begin = call_begin,
	.call_end = call_end,
	.message = message,
};

EXPORT accelerator_api_getter lo2s_accelerator_port;
const struct accelerator_api *lo2s_accelerator_port(uint32_t version, enum accelerator accelerator)
{
	if (version != ACCELERATOR_API_VERSION || accelerator >= ACCELERATOR_COUNT)
		return NULL;
	return recording(domain_of_accelerator(accelerator)) ? &accelerator_api : NULL;
}
