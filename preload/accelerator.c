#include "preload/accelerator.h"

#include "preload/call_path.h"
#include "preload/real.h"
#include "preload/record.h"
#include "preload/text.h"

static uint64_t now(void)
{
	return clock_now() - (uint64_t)library.clock_offset;
}

static uint64_t flush_interval(void)
{
	return library.settings.readout_interval;
}

/** Writes a record of a fixed @p head, whose header is filled in here, and a text. */
static void record_with_text(enum record_kind kind, enum accelerator source, const void *head,
			     size_t head_size, const char *text)
{
	if (!recording(domain_of_accelerator(source)))
		return;
	text = text ? text : "";
	size_t length = strnlen(text, MAX_ACCELERATOR_TEXT);
	size_t size = align_up(head_size + length + 1, RECORD_ALIGNMENT);
	struct pen pen = record_begin(size);
	char *record = pen.record;
	if (!record)
		return;
	memcpy(record, head, head_size);
	text_append(record + head_size, record + head_size + length + 1, text);
	record_commit(pen, kind, source, size);
}

static void activity(enum accelerator source, const struct activity *done, const char *name)
{
	struct activity_record head = { .activity = *done };
	record_with_text(RECORD_ACTIVITY, source, &head, sizeof(head), name);
}

static void call_begin(enum accelerator source, const struct runtime_call *call, const char *name)
{
	if (!recording(domain_of_accelerator(source)))
		return;
	struct runtime_call_record head = { .call = *call };
	head.path = call_path_identify(source, MAX_SENT_STACK);
	record_with_text(RECORD_RUNTIME_CALL, source, &head, sizeof(head), name);
}

static void call_end(enum accelerator source)
{
	if (recording(domain_of_accelerator(source)))
		record_bare(RECORD_RUNTIME_RETURN, source);
}

static void tell(enum accelerator source, enum accelerator_message kind, uint64_t number,
		 const char *text)
{
	struct message_record head = { .number = number, .kind = kind };
	record_with_text(RECORD_ACCELERATOR_MESSAGE, source, &head, sizeof(head), text);
}

const struct accelerator_port accelerator_port = { now,	       flush_interval, activity,
						   call_begin, call_end,       tell };

EXPORT port_function lo2s_accelerator_port;
const struct accelerator_port *lo2s_accelerator_port(uint32_t version, enum accelerator source)
{
	bool serves = version == PORT_VERSION && source < ACCELERATOR_COUNT &&
		      recording(domain_of_accelerator(source));
	return serves ? &accelerator_port : NULL;
}
