/* A thread interleaves the events ahead of the caller, and hands them over in blocks. */
#include "otf2/stream.h"

#include <semaphore.h>

#include "base/log.h"
#include "base/thread.h"
#include "otf2/batch.h"
#include "otf2/interleaver.h"
#include "otf2/references.h"

#define BLOCK_EVENTS 4096
#define BLOCKS_AHEAD 8
/** Without that thread, a block stays in the cache until it is taken. */
#define SERIAL_BLOCK_EVENTS 256

struct block {
	struct event *events;
	size_t count; /**< The last block is the one that is not full. */
};

typedef ARRAY(uint32_t) context_stack;

struct stream {
	struct trace *trace;
	struct interleaver *interleaver;
	struct block blocks[BLOCKS_AHEAD];
	size_t room; /**< Of each block. */

	bool has_thread;
	pthread_t thread;
	sem_t empty, filled;
	_Atomic bool is_closing;

	/* These are the caller's. */
	struct block *block; /**< NULL before the first. */
	size_t taken, block_number;
	context_stack *entered; /**< The open plain regions, by location less the first one. */
	size_t first_location, location_count;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

/** @return Whether more may follow. */
static bool fill(struct stream *stream, struct block *block)
{
	if (!block->events)
		block->events = xreallocarray(NULL, stream->room, sizeof(*block->events));
	block->count = interleaver_fill(stream->interleaver, block->events, stream->room);
	return block->count == stream->room;
}

static void *fill_ahead(void *argument)
{
	struct stream *stream = argument;
	bool has_more = true;
	for (size_t number = 0; has_more; number++) {
		wait_for(&stream->empty);
		has_more =
			!stream->is_closing && fill(stream, &stream->blocks[number % BLOCKS_AHEAD]);
		sem_post(&stream->filled);
	}
	return NULL;
}

struct stream *stream_open(struct trace *trace, const struct selection *selection)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	bool single = selection->location != NONE;
	stream->trace = trace;
	stream->first_location = single ? selection->location : 0;
	stream->location_count = single ? 1 : trace->locations.count;
	stream->entered = xcalloc(stream->location_count, sizeof(*stream->entered));
	stream->interleaver = interleaver_open(trace, selection);
	stream->room = BLOCK_EVENTS;
	sem_init(&stream->empty, 0, BLOCKS_AHEAD);
	sem_init(&stream->filled, 0, 0);
	stream->has_thread = interleaver_is_parallel(stream->interleaver) &&
			     !thread_start(&stream->thread, fill_ahead, stream);
	if (!stream->has_thread)
		stream->room = SERIAL_BLOCK_EVENTS;
	return stream;
}

static void resolve_plain_region(struct stream *stream, struct event *event)
{
	context_stack *entered = &stream->entered[event->location - stream->first_location];
	if (event->kind == EVENT_LEAVE) {
		event->id = entered->items[--entered->count];
		return;
	}
	uint32_t parent = event->tag - 1;
	if (parent == NONE && entered->count)
		parent = entered->items[entered->count - 1];
	event->id = implied_context(stream->trace, parent, event->id);
	array_append(entered, event->id);
}

/** Only the caller's thread adds to the trace, and so it needs no lock to read that. */
static void resolve(struct stream *stream, struct event *event)
{
	struct trace *trace = stream->trace;
	bool is_region = event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE;
	if (is_region && event->mode == PLAIN_ENTER)
		resolve_plain_region(stream, event);
	if ((is_region || event->kind == EVENT_TOTALS || event->kind == EVENT_PAGE_FAULT) &&
	    event->file != NONE)
		event->file = implied_file(trace, event->file);
	else if (event->kind == EVENT_METRIC)
		event->id = implied_first_series(trace, event->location, event->id) + event->mode;
}

static void empty_block(const struct stream *stream, struct block *block)
{
	for (size_t i = 0; stream->trace->has_totals && i < block->count; i++)
		event_deinit(&block->events[i]);
	block->count = 0;
}

/** @return false at the end. */
static bool next_block(struct stream *stream)
{
	if (stream->block && stream->block->count < stream->room)
		return false;
	if (stream->block) {
		empty_block(stream, stream->block);
		if (stream->has_thread)
			sem_post(&stream->empty);
	}
	if (stream->has_thread) {
		wait_for(&stream->filled);
		stream->block = &stream->blocks[stream->block_number++ % BLOCKS_AHEAD];
	} else {
		stream->block = stream->blocks;
		fill(stream, stream->block);
	}
	stream->taken = 0;
	return stream->block->count;
}

const struct event *stream_next(struct stream *stream)
{
	if (unlikely(!stream->block || stream->taken == stream->block->count) &&
	    !next_block(stream))
		return NULL;
	struct event *event = &stream->block->events[stream->taken++];
	resolve(stream, event);
	return event;
}

uint32_t stream_later_location(const struct stream *stream, size_t distance)
{
	size_t index = stream->taken + distance;
	return index < stream->block->count ? stream->block->events[index].location : NONE;
}

bool stream_close(struct stream *stream)
{
	if (stream->has_thread) {
		stream->is_closing = true;
		sem_post(&stream->empty);
		pthread_join(stream->thread, NULL);
	}
	AUTO_FREE char *error = interleaver_close(stream->interleaver);
	for (size_t i = 0; i < BLOCKS_AHEAD; i++) {
		empty_block(stream, &stream->blocks[i]);
		free(stream->blocks[i].events);
	}
	for (size_t i = 0; i < stream->location_count; i++)
		array_free(&stream->entered[i]);
	free(stream->entered);
	free(stream);
	if (error)
		log_error("%s", error);
	return !error;
}
