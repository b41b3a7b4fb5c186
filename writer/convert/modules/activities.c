#include "writer/convert/modules/activities.h"

#define RUN_LENGTH 1024

static bool parse(const struct spool_record *record, struct device_event *ret)
{
	const uint64_t *fields = record->fields;
	if (record->kind != SPOOL_ACTIVITY && record->kind != SPOOL_SAMPLE)
		return false;
	*ret = (struct device_event){ .node = fields[0],
				      .is_sample = record->kind == SPOOL_SAMPLE };
	ret->start = ret->end = min_u64(ret->is_sample ? record->time : fields[1], MAX_TIME);
	if (!ret->is_sample) {
		ret->end += min_u64(fields[2], MAX_TIME - ret->start);
		ret->bytes = fields[3];
		ret->correlation = fields[4];
	}
	return true;
}

static uint64_t *find_earliest_starts(struct trace *trace, const struct writer *stream)
{
	size_t runs = stream->stream->event_count / RUN_LENGTH + 2;
	uint64_t *earliest = xreallocarray(NULL, runs, sizeof(*earliest));
	memset(earliest, 0xff, runs * sizeof(*earliest));
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, &trace->spool, stream->stream);
	struct spool_record record;
	struct device_event event;
	for (uint64_t i = 0; i < stream->stream->event_count && spool_cursor_next(&cursor, &record);
	     i++) {
		if (parse(&record, &event))
			earliest[i / RUN_LENGTH] = min_u64(earliest[i / RUN_LENGTH], event.start);
		progress_step(&trace->progress, i);
	}
	spool_cursor_deinit(&cursor);
	for (size_t run = runs - 1; run-- > 0;)
		earliest[run] = min_u64(earliest[run], earliest[run + 1]);
	return earliest;
}

static uint32_t count_substreams(struct trace *trace, const struct writer *stream)
{
	struct activity_reader reader;
	activity_reader_init(&reader, trace, stream);
	uint32_t substreams = 1;
	uint64_t step = 0;
	for (const struct device_event *event; (event = activity_next(&reader));) {
		if (event->substream < MAX_SUBSTREAMS && event->substream >= substreams)
			substreams = event->substream + 1;
		progress_step(&trace->progress, step++);
	}
	activity_reader_deinit(&reader);
	return substreams;
}

void trace_plan_substreams(struct trace *trace)
{
	for (size_t i = 0, count = trace->locations.count; i < count; i++) {
		struct writer *stream = &trace->locations.items[i];
		if (stream->kind != IS_STREAM || !stream->stream)
			continue;
		progress_phase(&trace->progress, "ordering device activity",
			       2 * stream->stream->event_count);
		stream->earliest_starts = find_earliest_starts(trace, stream);
		struct writer substream = *stream;
		AUTO_FREE char *name = xstrdup(trace_text(trace, stream->name));
		uint32_t substreams = count_substreams(trace, stream);
		for (substream.substream = 1; substream.substream < substreams;
		     substream.substream++) {
			AUTO_FREE char *numbered = xasprintf("%s" SUB_STREAM_INFIX "%u", name,
							     substream.substream + 1);
			substream.name = trace_string(trace, numbered);
			array_append(&trace->locations, substream);
		}
	}
}

void activity_reader_init(struct activity_reader *reader, const struct trace *trace,
			  const struct writer *stream)
{
	*reader = (struct activity_reader){ .earliest_starts = stream->earliest_starts,
					    .left = stream->stream->event_count };
	spool_cursor_init(&reader->cursor, &trace->spool, stream->stream);
}

void activity_reader_deinit(struct activity_reader *reader)
{
	spool_cursor_deinit(&reader->cursor);
	array_free(&reader->held);
}

static int compare_events(const void *left, const void *right)
{
	const struct device_event *a = left, *b = right;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->end != b->end)
		return a->end < b->end ? -1 : 1;
	return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

static void read_run(struct activity_reader *reader)
{
	struct spool_record record;
	struct device_event event;
	for (int i = 0; i < RUN_LENGTH && reader->left; i++) {
		if (!spool_cursor_next(&reader->cursor, &record)) {
			reader->left = 0;
			return;
		}
		reader->left--;
		reader->read++;
		if (!parse(&record, &event)) {
			if (record.kind != SPOOL_GAP)
				reader->foreign++;
			continue;
		}
		event.arrival = reader->read;
		array_append(&reader->held, event);
	}
}

static void refill(struct activity_reader *reader)
{
	reader->held.count -= reader->taken;
	size_t kept = reader->held.count;
	if (kept)
		memmove(reader->held.items, reader->held.items + reader->taken,
			kept * sizeof(*reader->held.items));
	reader->taken = reader->ready = 0;
	/* Doubling keeps the sorting linear in the length when much has to be held back. */
	while (reader->left && reader->held.count <= 2 * kept)
		read_run(reader);
	if (reader->held.count)
		qsort(reader->held.items, reader->held.count, sizeof(*reader->held.items),
		      compare_events);
	uint64_t limit =
		reader->left ? reader->earliest_starts[reader->read / RUN_LENGTH] : UINT64_MAX;
	while (reader->ready < reader->held.count &&
	       reader->held.items[reader->ready].start < limit)
		reader->ready++;
}

const struct device_event *activity_next(struct activity_reader *reader)
{
	while (reader->taken == reader->ready) {
		if (!reader->left && reader->taken == reader->held.count)
			return NULL;
		refill(reader);
	}
	struct device_event *event = &reader->held.items[reader->taken++];
	while (event->substream < MAX_SUBSTREAMS &&
	       reader->substream_ends[event->substream] > event->start)
		event->substream++;
	if (event->substream < MAX_SUBSTREAMS)
		reader->substream_ends[event->substream] = event->end;
	return event;
}
