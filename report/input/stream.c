#include "report/input/stream.h"

#include <sys/resource.h>

#include "base/heap.h"
#include "report/input/lane.h"

#define BATCH_RECORDS 256
/** Each holds a descriptor and a chunk of its file. */
#define MAX_READERS 512
#define OTHER_DESCRIPTORS 16

struct stream {
	struct selection selection;
	ARRAY(struct lane) lanes;
	ARRAY(void *) heap; /**< Those with an event, the earliest first. */
	size_t open_readers, max_readers;
	uint64_t limit; /**< Up to this time, the first of the heap stays the first. */
	bool failed;
};

bool selection_has(const struct selection *selection, const struct trace *trace, uint32_t index)
{
	const struct location *location = &trace->locations.items[index];
	return (selection->location == NONE || selection->location == index) &&
	       (!selection->tid || selection->tid == location->tid) &&
	       (selection->rank == NO_RANK || selection->rank == process_of(trace, index)->rank);
}

bool selection_is_whole(const struct selection *selection, const struct trace *trace)
{
	return !selection->from && selection->to >= trace->duration && !selection->tid &&
	       selection->rank == NO_RANK && selection->location == NONE;
}

static uint64_t next_time(const void *source)
{
	const struct lane *lane = source;
	return lane->batch.items[lane->taken].time;
}

/** Past the limit, a reader lives for one batch, which is then a large one. */
static bool refill(struct stream *stream, struct lane *lane)
{
	stream->open_readers -= lane->reader != NULL;
	bool stays = stream->open_readers < stream->max_readers;
	bool reopens = !lane->reader && lane->position > BATCH_RECORDS;
	stream->failed |=
		!lane_refill(lane, reopens && !stays ? 16 * BATCH_RECORDS : BATCH_RECORDS);
	if (!stays)
		lane_put_aside(lane);
	stream->open_readers += lane->reader != NULL;
	if (lane->batch.count && !stream->failed)
		return true;
	lane_deinit(lane);
	return false;
}

static size_t reader_limit(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return min_u64(MAX_READERS, files.rlim_cur - min_u64(files.rlim_cur, OTHER_DESCRIPTORS));
}

struct stream *stream_open(struct trace *trace, const struct selection *selection)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	stream->selection = *selection;
	stream->max_readers = reader_limit();
	bool single = selection->location != NONE;
	size_t end = single ? selection->location + 1 : trace->locations.count;
	for (uint32_t i = single ? selection->location : 0; i < end; i++) {
		if (selection_has(selection, trace, i) ||
		    (!single && cpu_of_location(&trace->locations.items[i]) >= 0))
			array_append(&stream->lanes,
				     (struct lane){ trace, &stream->selection, .location = i });
	}
	array_for_each (lane, &stream->lanes) {
		if (!stream->failed && refill(stream, lane))
			array_append(&stream->heap, lane);
	}
	for (size_t i = stream->heap.count / 2; i-- > 0;)
		heap_sift_down(stream->heap.items, stream->heap.count, i, next_time);
	return stream;
}

static struct lane *choose_lane(struct stream *stream)
{
	void **heap = stream->heap.items;
	struct lane *first = heap[0];
	if (first->taken == first->batch.count && !refill(stream, first))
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
	struct lane *lane = stream->heap.items[0];
	if (lane->taken == lane->batch.count || next_time(lane) > stream->limit)
		lane = choose_lane(stream);
	return lane ? &lane->batch.items[lane->taken++] : NULL;
}

bool stream_close(struct stream *stream)
{
	bool whole = !stream->failed;
	array_for_each (lane, &stream->lanes)
		lane_deinit(lane);
	array_free(&stream->lanes);
	array_free(&stream->heap);
	free(stream);
	return whole;
}
