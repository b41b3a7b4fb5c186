#include "otf2/interleaver.h"

#include <sched.h>
#include <sys/resource.h>

#include "otf2/decoders.h"
#include "otf2/references.h"

/* A location's batches grow, so that one that has not begun yet holds little memory. */
#define FIRST_BATCH_RECORDS 256
#define BATCH_GROWTH 4
#define BATCH_RECORDS 4096
/** OTF2 resumes a file by decoding its chunk from the start. This is about half a chunk. */
#define REOPENED_BATCH_RECORDS 12288

/** Each holds a descriptor and a chunk of its file. */
#define MAX_OPEN_FILES 512
#define OTHER_DESCRIPTORS 16
#define DECODER_DESCRIPTORS 2
/** More would only wait for the one thread that takes the events. */
#define MAX_DECODERS 8
#define LEAST_PARALLEL_EVENTS 50000

/** The batch of a location whose events are being taken. */
struct lane {
	uint64_t time;		 /**< Of the next event. */
	const uint8_t *at, *end; /**< The first is past that event's delay, or NULL at the end. */
	uint32_t location;
	bool has_asked; /**< For the following batch. */
	packed_events events;
	struct decoding *decoding;
};

/** It repeats the lane's time, as thousands of lanes do not fit into the cache. */
struct turn {
	uint64_t time;
	struct lane *lane;
};

struct interleaver {
	struct selection selection;
	ARRAY(struct lane) lanes;
	ARRAY(struct turn) heap; /**< Of the lanes with an event, the earliest first. */
	struct decoders *decoders;
	size_t open_files, max_files;
	bool is_parallel;
	char *error;
};

/** Puts a turn at @p index or below. */
static inline void sift_down(struct turn *heap, size_t count, size_t index, struct turn turn)
{
	for (size_t child; (child = 2 * index + 1) < count; index = child) {
		if (likely(child + 1 < count))
			child += heap[child + 1].time < heap[child].time;
		if (turn.time <= heap[child].time)
			break;
		heap[index] = heap[child];
	}
	heap[index] = turn;
}

/** Past the limit of open files, a file stays open for one batch, which is then a large one. */
static void ask(struct interleaver *interleaver, struct lane *lane)
{
	struct decoding *decoding = lane->decoding;
	lane->has_asked = true;
	if (decoding->reader.batch.state == BATCH_ENDED)
		return;
	if (!decoding->keeps_file_open && interleaver->open_files < interleaver->max_files) {
		decoding->keeps_file_open = true;
		interleaver->open_files++;
	}
	decoding->records =
		min_u64(max_u64(BATCH_GROWTH * decoding->reader.position, FIRST_BATCH_RECORDS),
			decoding->keeps_file_open ? BATCH_RECORDS : REOPENED_BATCH_RECORDS);
	decoders_ask(interleaver->decoders, decoding);
}

/** @return false at the location's end, or after an error. */
static bool take_batch(struct interleaver *interleaver, struct lane *lane)
{
	struct decoding *decoding = lane->decoding;
	struct location_reader *reader = &decoding->reader;
	decoders_await(interleaver->decoders, decoding);
	if (decoding->keeps_file_open && !reader->file) {
		decoding->keeps_file_open = false;
		interleaver->open_files--;
	}
	lane->has_asked = false;
	lane->at = NULL;
	if (reader->error)
		interleaver->error = xstrdup(reader->error);
	if (reader->error || !reader->batch.events.count) {
		array_free(&lane->events);
		location_reader_deinit(reader);
		return false;
	}
	packed_events used = lane->events;
	lane->events = reader->batch.events;
	used.count = 0;
	reader->batch.events = used;
	lane->at = lane->events.items;
	lane->end = lane->at + lane->events.count;
	lane->time += unpack_number(&lane->at);
	return true;
}

/** This lists the series by location, and not by which of them happened to be read first. */
static void make_first_series(struct trace *trace, const struct lane *lane)
{
	for (const uint8_t *at = lane->events.items; at != lane->end;) {
		struct event event;
		unpack_number(&at);
		at = unpack_event(at, &event);
		if (event.kind == EVENT_METRIC)
			implied_first_series(trace, lane->location, event.id);
	}
}

/** @return The number of their events. */
static uint64_t add_lanes(struct interleaver *interleaver, struct trace *trace)
{
	const struct selection *selection = &interleaver->selection;
	bool single = selection->location != NONE;
	size_t end = single ? selection->location + 1 : trace->locations.count;
	uint64_t events = 0;
	for (uint32_t i = single ? selection->location : 0; i < end; i++) {
		if (!selection_has(selection, trace, i) &&
		    (single || cpu_of_location(&trace->locations.items[i]) < 0))
			continue;
		struct decoding *decoding = xcalloc(1, sizeof(*decoding));
		decoding->reader.batch =
			(struct batch){ .trace = trace, .selection = selection, .location = i };
		array_append(&interleaver->lanes,
			     (struct lane){ .location = i, .decoding = decoding });
		events += trace->locations.items[i].event_count;
	}
	return events;
}

static size_t allowed_cpus(void)
{
	/* One set is too small for the largest machines. */
	cpu_set_t sets[8];
	return sched_getaffinity(0, sizeof(sets), sets) ? 1
							: (size_t)CPU_COUNT_S(sizeof(sets), sets);
}

static void start_decoders(struct interleaver *interleaver, uint64_t events)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	uint64_t descriptors = excess(files.rlim_cur, OTHER_DESCRIPTORS);
	size_t other_cpus = events < LEAST_PARALLEL_EVENTS ? 0 : allowed_cpus() - 1;
	size_t threads = min_u64(min_u64(other_cpus, interleaver->lanes.count),
				 min_u64(MAX_DECODERS, descriptors / 2 / DECODER_DESCRIPTORS));
	interleaver->max_files =
		min_u64(MAX_OPEN_FILES, descriptors - threads * DECODER_DESCRIPTORS);
	interleaver->is_parallel = other_cpus;
	interleaver->decoders = decoders_start(threads);
}

struct interleaver *interleaver_open(struct trace *trace, const struct selection *selection)
{
	struct interleaver *interleaver = xcalloc(1, sizeof(*interleaver));
	interleaver->selection = *selection;
	start_decoders(interleaver, add_lanes(interleaver, trace));
	array_for_each (lane, &interleaver->lanes)
		ask(interleaver, lane);
	array_for_each (lane, &interleaver->lanes) {
		if (interleaver->error || !take_batch(interleaver, lane))
			continue;
		make_first_series(trace, lane);
		array_append(&interleaver->heap, (struct turn){ lane->time, lane });
	}
	for (size_t i = interleaver->heap.count / 2; i-- > 0;)
		sift_down(interleaver->heap.items, interleaver->heap.count, i,
			  interleaver->heap.items[i]);
	return interleaver;
}

bool interleaver_is_parallel(const struct interleaver *interleaver)
{
	return interleaver->is_parallel;
}

/** @return false if the location has no more. */
static bool take_event(struct interleaver *interleaver, struct lane *lane, struct event *ret)
{
	if (unlikely(!lane->has_asked))
		ask(interleaver, lane);
	const uint8_t *at = unpack_event(lane->at, ret);
	ret->time = lane->time;
	ret->location = lane->location;
	if (unlikely(at == lane->end))
		return take_batch(interleaver, lane);
	lane->time += unpack_number(&at);
	lane->at = at;
	return true;
}

/** The lanes just below the top of the heap come next, and those below them after that. */
static inline __attribute__((always_inline)) void prefetch_lanes(const struct turn *heap,
								 size_t count)
{
	if (count < 7)
		return;
	for (size_t i = 1; i < 3; i++)
		__builtin_prefetch(heap[i].lane->at);
	for (size_t i = 3; i < 7; i++)
		__builtin_prefetch(heap[i].lane);
}

size_t interleaver_fill(struct interleaver *interleaver, struct event *events, size_t room)
{
	struct turn *heap = interleaver->heap.items;
	size_t count = 0;
	while (count < room && interleaver->heap.count && !interleaver->error) {
		struct lane *first = heap[0].lane;
		uint64_t lead = UINT64_MAX;
		for (size_t child = 1; child <= 2 && child < interleaver->heap.count; child++)
			lead = min_u64(lead, heap[child].time);
		prefetch_lanes(heap, interleaver->heap.count);
		bool has_more = true;
		while (has_more && count < room && first->time <= lead)
			has_more = take_event(interleaver, first, &events[count++]);
		struct turn moved = has_more ? (struct turn){ first->time, first }
					     : heap[--interleaver->heap.count];
		sift_down(heap, interleaver->heap.count, 0, moved);
	}
	return count;
}

static void lane_deinit(struct lane *lane)
{
	if (lane->at) {
		struct event next;
		discard_events(unpack_event(lane->at, &next), lane->end);
		event_deinit(&next);
	}
	array_free(&lane->events);
	location_reader_deinit(&lane->decoding->reader);
	free(lane->decoding);
}

char *interleaver_close(struct interleaver *interleaver)
{
	char *error = interleaver->error;
	decoders_stop(interleaver->decoders);
	array_for_each (lane, &interleaver->lanes)
		lane_deinit(lane);
	array_free(&interleaver->lanes);
	array_free(&interleaver->heap);
	free(interleaver);
	return error;
}
