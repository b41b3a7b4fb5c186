#include "otf2/stream.h"

#include <sys/resource.h>

#include "base/heap.h"
#include "otf2/location_reader.h"

#define BATCH_RECORDS 256
/** Each holds a descriptor and a chunk of its file. */
#define MAX_OPEN_FILES 512
#define OTHER_DESCRIPTORS 16

struct stream {
	struct selection selection;
	ARRAY(struct location_reader) readers;
	ARRAY(void *) heap; /**< Those with an event, the earliest first. */
	size_t open_files, max_files;
	uint64_t limit; /**< Up to this time, the first of the heap stays the first. */
	bool failed;
};

static uint64_t next_time(const void *item)
{
	const struct location_reader *reader = item;
	return reader->batch.events.items[reader->taken].time;
}

/** Past the limit of open files, a file stays open for one batch, which is then a large one. */
static bool refill(struct stream *stream, struct location_reader *reader)
{
	if (reader->file)
		stream->open_files--;
	bool stays_open = stream->open_files < stream->max_files;
	bool reopens = !reader->file && reader->position > BATCH_RECORDS;
	uint64_t records = reopens && !stays_open ? 16 * BATCH_RECORDS : BATCH_RECORDS;
	if (!location_reader_refill(reader, records))
		stream->failed = true;
	if (!stays_open)
		location_reader_close_file(reader);
	if (reader->file)
		stream->open_files++;
	if (reader->batch.events.count && !stream->failed)
		return true;
	location_reader_deinit(reader);
	return false;
}

static size_t open_file_limit(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return min_u64(MAX_OPEN_FILES, files.rlim_cur - min_u64(files.rlim_cur, OTHER_DESCRIPTORS));
}

struct stream *stream_open(struct trace *trace, const struct selection *selection)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	stream->selection = *selection;
	stream->max_files = open_file_limit();
	bool single = selection->location != NONE;
	size_t end = single ? selection->location + 1 : trace->locations.count;
	for (uint32_t i = single ? selection->location : 0; i < end; i++) {
		if (selection_has(selection, trace, i) ||
		    (!single && cpu_of_location(&trace->locations.items[i]) >= 0))
			array_append(&stream->readers,
				     (struct location_reader){
					     .batch = { .trace = trace,
							.selection = &stream->selection,
							.location = i } });
	}
	array_for_each (reader, &stream->readers) {
		if (!stream->failed && refill(stream, reader))
			array_append(&stream->heap, reader);
	}
	for (size_t i = stream->heap.count / 2; i-- > 0;)
		heap_sift_down(stream->heap.items, stream->heap.count, i, next_time);
	return stream;
}

static struct location_reader *choose_reader(struct stream *stream)
{
	void **heap = stream->heap.items;
	struct location_reader *first = heap[0];
	if (first->taken == first->batch.events.count && !refill(stream, first))
		heap[0] = heap[--stream->heap.count];
	if (!stream->heap.count || stream->failed) {
		stream->heap.count = 0;
		return NULL;
	}
	heap_sift_down(heap, stream->heap.count, 0, next_time);
	stream->limit = heap_lead(heap, stream->heap.count, next_time);
	return heap[0];
}

const struct event *stream_next(struct stream *stream)
{
	if (unlikely(!stream->heap.count))
		return NULL;
	struct location_reader *reader = stream->heap.items[0];
	if (reader->taken == reader->batch.events.count || next_time(reader) > stream->limit)
		reader = choose_reader(stream);
	return reader ? &reader->batch.events.items[reader->taken++] : NULL;
}

bool stream_close(struct stream *stream)
{
	bool whole = !stream->failed;
	array_for_each (reader, &stream->readers)
		location_reader_deinit(reader);
	array_free(&stream->readers);
	array_free(&stream->heap);
	free(stream);
	return whole;
}
