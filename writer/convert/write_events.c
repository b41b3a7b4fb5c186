#include "writer/convert/write_events.h"

#include <pthread.h>

#include "writer/convert/core/hooks.h"
#include "writer/convert/modules/device_streams.h"

/** OTF2 buffers 4 MiB for each open file, which makes this the bound on memory too. */
#define MAX_THREADS 16
/* What makes a thread worth starting, and what a location's two files cost, in events. */
#define EVENTS_PER_THREAD 20000
#define EVENTS_PER_LOCATION 1000

struct writing {
	struct trace *trace;
	struct archive *archive;
	event_handler *handlers[SPOOL_EVENT_KINDS_END];
	uint32_t *order;

	pthread_mutex_t totals_lock;
};

static uint64_t spooled_events(const struct writer *location)
{
	return location->stream ? location->stream->event_count : 0;
}

static void set_time(struct event_writer *writer, uint64_t time)
{
	writer->time = max_u64(writer->time, min_u64(time, MAX_TIME));
}

static void begin_location(struct event_writer *writer, uint32_t index, uint64_t time)
{
	set_time(writer, time);
	writer->totals.first_time = writer->time;
	if (writer->trace->locations.items[index].kind == IS_METRICS)
		return;
	OTF2_EvtWriter_ThreadBegin(AT(writer), writer->trace->locations.items[index].group, index);
	regions_begin(writer);
}

/** Where the reading of a location's stream stands. */
struct stream_position {
	uint64_t count;
	bool has_begun, has_ended;
	uint64_t gap_end; /**< 0 unless the last record was a gap. */
};

static void take_event(const struct writing *writing, struct event_writer *writer, uint32_t index,
		       struct stream_position *position, const struct spool_record *event)
{
	bool has_regions = writing->trace->locations.items[index].kind != IS_METRICS;
	if (unlikely(event->kind == SPOOL_GAP)) {
		/* Nothing is known of the location from its last event until its next. */
		CALL_HOOKS_IN_REVERSE(writing->trace, gap, writer);
		if (position->has_begun && !position->gap_end && has_regions)
			regions_enter_gap(writer);
		position->gap_end = max_u64(event->fields[0], 1);
		return;
	}
	if (unlikely(!position->has_begun))
		begin_location(writer, index, event->time);
	position->has_begun = true;
	set_time(writer, event->time);
	if (unlikely(position->gap_end) && has_regions)
		regions_leave_until(writer, 1);
	position->gap_end = 0;

	event_handler *handler = writing->handlers[event->kind];
	bool fits_location = has_regions || event->kind == SPOOL_VALUE ||
			     event->kind == SPOOL_READING || event->kind == SPOOL_TOTAL ||
			     event->kind == SPOOL_TOTALS;
	if (event->kind == SPOOL_THREAD_BEGIN || event->kind == SPOOL_THREAD_END)
		position->has_ended = event->kind == SPOOL_THREAD_END;
	else if (!handler || !fits_location || !handler(writer, event->fields))
		writer->totals.undefined++;
}

static struct stream_position take_events(const struct writing *writing,
					  struct event_writer *writer, uint32_t index)
{
	struct trace *trace = writing->trace;
	const struct spool_stream_index *stream = trace->locations.items[index].stream;
	struct stream_position position = { 0 };
	if (!stream)
		return position;
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, &trace->spool, stream);
	struct spool_record event;
	while (!archive_failed(writing->archive) && spool_cursor_next(&cursor, &event)) {
		take_event(writing, writer, index, &position, &event);
		progress_step(&trace->progress, position.count++);
	}
	/* The spool is kept for another try, rather than losing what could not be read. */
	if (cursor.error)
		archive_fail(writing->archive, OTF2_ERROR_EIO);
	spool_cursor_deinit(&cursor);
	writer->totals.unreadable = excess(stream->event_count, position.count);
	return position;
}

/* The first and the last event bound a thread, so a stream need not say that it begins or ends. */
static void write_events(const struct writing *writing, struct event_writer *writer, uint32_t index)
{
	struct trace *trace = writing->trace;
	const struct writer *location = &trace->locations.items[index];
	struct stream_position position = take_events(writing, writer, index);
	progress_advance(&trace->progress, position.count % PROGRESS_STEP + EVENTS_PER_LOCATION);

	/* One that has no events after a gap has ended in it. */
	uint64_t end_time =
		position.gap_end ? min_u64(position.gap_end, trace->end_time) : trace->end_time;
	if (!position.has_begun)
		begin_location(writer, index, max_u64(end_time, trace_start_time(trace)));
	if (location->kind != IS_METRICS) {
		if (!position.has_ended)
			set_time(writer, end_time);
		CALL_HOOKS_IN_REVERSE(trace, location_end, writer);
		regions_end(writer);
		OTF2_EvtWriter_ThreadEnd(AT(writer), location->group, OTF2_UNDEFINED_UINT64);
	}
	writer->totals.last_time = writer->time;
}

static void add_totals(struct totals *sum, const struct totals *more)
{
	sum->first_time = min_u64(sum->first_time, more->first_time);
	sum->last_time = max_u64(sum->last_time, more->last_time);
	sum->samples += more->samples;
	sum->io_calls += more->io_calls;
	sum->mpi_calls += more->mpi_calls;
	sum->undefined += more->undefined;
	sum->unreadable += more->unreadable;
	sum->skipped += more->skipped;
	sum->supplied += more->supplied;
}

static void write_location(void *context, size_t position)
{
	struct writing *writing = context;
	struct archive *archive = writing->archive;
	if (archive_failed(archive))
		return;
	uint32_t index = writing->order[position];
	struct event_writer writer = { .trace = writing->trace,
				       .otf2 = OTF2_Archive_GetEvtWriter(archive->otf2, index),
				       .attributes = OTF2_AttributeList_New(),
				       .time = 1 };
	for (size_t i = 0; i < CONVERT_MODULE_COUNT; i++)
		writer.parts[i] = xcalloc(1, writing->trace->module_table[i]->location_size);
	if (!writer.otf2 || !writer.attributes)
		archive_fail(archive, OTF2_ERROR_MEM_ALLOC_FAILED);
	else if (writing->trace->locations.items[index].kind == IS_STREAM)
		write_substream(&writer, &writing->trace->locations.items[index], archive);
	else
		write_events(writing, &writer, index);
	for (size_t i = 0; i < CONVERT_MODULE_COUNT; i++)
		free(writer.parts[i]);
	OTF2_AttributeList_Delete(writer.attributes);
	if (archive_failed(archive))
		return;
	OTF2_EvtWriter_GetNumberOfEvents(writer.otf2,
					 &writing->trace->locations.items[index].written_events);
	OTF2_Archive_CloseEvtWriter(archive->otf2, writer.otf2);
	archive_write_local_definitions(archive, index);

	pthread_mutex_lock(&writing->totals_lock);
	add_totals(&writing->trace->totals, &writer.totals);
	pthread_mutex_unlock(&writing->totals_lock);
}

static int compare_longest_first(const void *left, const void *right, void *context)
{
	const struct writer *locations = context;
	uint64_t a = spooled_events(&locations[*(const uint32_t *)left]);
	uint64_t b = spooled_events(&locations[*(const uint32_t *)right]);
	return a > b ? -1 : a < b;
}

void write_locations(struct trace *trace, struct archive *archive)
{
	size_t count = trace->locations.count;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));
	uint64_t effort = 0;
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		effort += spooled_events(&trace->locations.items[i]) + EVENTS_PER_LOCATION;
	}
	qsort_r(order, count, sizeof(*order), compare_longest_first, trace->locations.items);

	struct writing writing = { .trace = trace,
				   .archive = archive,
				   .order = order,

				   .totals_lock = PTHREAD_MUTEX_INITIALIZER };
	for (size_t i = 0; i < CONVERT_MODULE_COUNT; i++) {
		for (size_t kind = 0; kind < COUNT_OF(writing.handlers); kind++) {
			if (trace->module_table[i]->events[kind])
				writing.handlers[kind] = trace->module_table[i]->events[kind];
		}
	}
	progress_phase(&trace->progress, "writing events", effort);
	work_in_parallel(&trace->progress, min_u64(effort / EVENTS_PER_THREAD, MAX_THREADS), count,
			 write_location, &writing);
}
