#include "writer/convert/location.h"

/** OTF2 buffers 4 MiB for each open file, which makes this the bound on memory too. */
#define MAX_THREADS 16
/* What makes a thread worth starting, and what a location's two files cost, in events. */
#define EVENTS_PER_THREAD 20000
#define EVENTS_PER_LOCATION 1000

static event_family *const families[] = { &region_events, &openmp_events, &io_events,
					  &metric_events };

struct writing {
	struct trace *trace;
	struct archive *archive;
	event_handler *handlers[SPOOL_EVENT_KINDS_END];
	uint32_t *order;
	struct io_handovers handovers;
	pthread_mutex_t totals_lock;
};

static uint64_t spooled_events(const struct thread *thread)
{
	return thread->stream ? thread->stream->event_count : 0;
}

static void set_time(struct location *location, uint64_t time)
{
	location->time = max_u64(location->time, min_u64(time, MAX_TIME));
}

static void begin_thread(struct location *location, uint32_t index, uint64_t time)
{
	set_time(location, time);
	location->totals.first_time = location->time;
	if (location->trace->threads.items[index].kind == IS_METRICS)
		return;
	OTF2_EvtWriter_ThreadBegin(AT(location), location->trace->threads.items[index].process,
				   index);
	regions_begin(location);
}

/** Nothing is known of the thread from its last event until its next. */
static void begin_gap(struct location *location)
{
	io_end_blocking(location);
	openmp_end(location);
	regions_enter_gap(location);
}

/* The first and the last event bound a thread, so a stream need not say that it begins or ends. */
static void write_events(struct writing *writing, struct location *location, uint32_t index)
{
	struct trace *trace = writing->trace;
	const struct thread *thread = &trace->threads.items[index];
	uint64_t count = 0, gap_end = 0;
	bool has_begun = false, ended = false;
	event_handler *const *handlers =
		thread->kind == IS_METRICS ? metric_events : writing->handlers;
	if (thread->stream) {
		struct spool_cursor cursor;
		spool_cursor_init(&cursor, &trace->spool, thread->stream);
		struct spool_record event;
		for (; !archive_failed(writing->archive) && spool_cursor_next(&cursor, &event);
		     count++) {
			if (unlikely(event.kind == SPOOL_GAP)) {
				if (has_begun && !gap_end && thread->kind != IS_METRICS)
					begin_gap(location);
				location->value_count = 0;
				gap_end = max_u64(event.fields[0], 1);
				continue;
			}
			if (unlikely(!has_begun))
				begin_thread(location, index, event.time);
			has_begun = true;
			set_time(location, event.time);
			if (unlikely(gap_end) && thread->kind != IS_METRICS)
				regions_leave_until(location, 1);
			gap_end = 0;
			if (event.kind == SPOOL_THREAD_BEGIN || event.kind == SPOOL_THREAD_END)
				ended = event.kind == SPOOL_THREAD_END;
			else if (!handlers[event.kind] ||
				 !handlers[event.kind](location, event.fields))
				location->totals.undefined++;
			progress_step(&trace->progress, count);
		}
		/* The spool is kept for another try, rather than losing what could not be read. */
		if (cursor.error)
			archive_fail(writing->archive, OTF2_ERROR_EIO);
		spool_cursor_deinit(&cursor);
	}
	location->totals.unreadable =
		spooled_events(thread) - min_u64(count, spooled_events(thread));
	progress_advance(&trace->progress, count % PROGRESS_STEP + EVENTS_PER_LOCATION);

	/* One that has no events after a gap has ended in it. */
	uint64_t end_time = gap_end ? min_u64(gap_end, trace->end_time) : trace->end_time;
	if (!has_begun)
		begin_thread(location, index, max_u64(end_time, trace_start_time(trace)));
	location->totals.last_time = location->time;
	if (thread->kind == IS_METRICS)
		return;
	if (!ended)
		set_time(location, end_time);
	io_end(location);
	openmp_end(location);
	regions_end(location);
	OTF2_EvtWriter_ThreadEnd(AT(location), thread->process, OTF2_UNDEFINED_UINT64);
	location->totals.last_time = location->time;
}

static void add_totals(struct totals *sum, const struct totals *more)
{
	sum->first_time = min_u64(sum->first_time, more->first_time);
	sum->last_time = max_u64(sum->last_time, more->last_time);
	sum->samples += more->samples;
	sum->parallel_regions += more->parallel_regions;
	sum->io_calls += more->io_calls;
	sum->bytes_read += more->bytes_read;
	sum->bytes_written += more->bytes_written;
	sum->kernels += more->kernels;
	sum->transfers += more->transfers;
	sum->device_samples += more->device_samples;
	sum->without_lane += more->without_lane;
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
	struct location location = { .trace = writing->trace,
				     .writer = OTF2_Archive_GetEvtWriter(archive->otf2, index),
				     .attributes = OTF2_AttributeList_New(),
				     .time = 1,
				     .handovers = &writing->handovers };
	if (!location.writer || !location.attributes)
		archive_fail(archive, OTF2_ERROR_MEM_ALLOC_FAILED);
	else if (writing->trace->threads.items[index].kind == IS_STREAM)
		write_lane(&location, &writing->trace->threads.items[index], archive);
	else
		write_events(writing, &location, index);
	OTF2_AttributeList_Delete(location.attributes);
	if (archive_failed(archive))
		return;
	OTF2_EvtWriter_GetNumberOfEvents(location.writer,
					 &writing->trace->threads.items[index].written_events);
	OTF2_Archive_CloseEvtWriter(archive->otf2, location.writer);
	archive_write_local_definitions(archive, index);

	pthread_mutex_lock(&writing->totals_lock);
	add_totals(&writing->trace->totals, &location.totals);
	pthread_mutex_unlock(&writing->totals_lock);
}

static int compare_longest_first(const void *left, const void *right, void *context)
{
	const struct thread *threads = context;
	uint64_t a = spooled_events(&threads[*(const uint32_t *)left]);
	uint64_t b = spooled_events(&threads[*(const uint32_t *)right]);
	return a > b ? -1 : a < b;
}

void write_locations(struct trace *trace, struct archive *archive)
{
	size_t count = trace->threads.count;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));
	uint64_t effort = 0;
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		effort += spooled_events(&trace->threads.items[i]) + EVENTS_PER_LOCATION;
	}
	qsort_r(order, count, sizeof(*order), compare_longest_first, trace->threads.items);

	struct writing writing = { .trace = trace,
				   .archive = archive,
				   .order = order,
				   .handovers.lock = PTHREAD_MUTEX_INITIALIZER,
				   .totals_lock = PTHREAD_MUTEX_INITIALIZER };
	for (size_t family = 0; family < COUNT_OF(families); family++) {
		for (size_t kind = 0; kind < COUNT_OF(writing.handlers); kind++) {
			if ((*families[family])[kind])
				writing.handlers[kind] = (*families[family])[kind];
		}
	}
	progress_phase(&trace->progress, "writing events", effort);
	work_in_parallel(&trace->progress, min_u64(effort / EVENTS_PER_THREAD, MAX_THREADS), count,
			 write_location, &writing);
	io_handovers_free(&writing.handovers);
}
