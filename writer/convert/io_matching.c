#include "writer/convert/io_matching.h"

/* A pending entry's value is a count above a mode. */
#define MODE_BITS 2
#define MODE_MASK ((1U << MODE_BITS) - 1)
#define ONE_OPERATION (1U << MODE_BITS)

struct io_handover {
	uint64_t begins, ends; /**< Those that their own thread does not match. */
	uint64_t claimed_begins, claimed_ends;
	enum spool_io_mode mode;
};

bool pending_io_begin(struct pending_io *pending, uint32_t handle, uint64_t id, uint64_t mode)
{
	uint64_t value = ONE_OPERATION | (mode & MODE_MASK);
	if (mode & IO_MODE_ASYNCHRONOUS) {
		value += hash_map_get(&pending->asynchronous, handle, id) & ~(uint64_t)MODE_MASK;
		hash_map_put(&pending->asynchronous, handle, id, value);
		return true;
	}
	size_t before = pending->blocking.count;
	hash_map_put(&pending->blocking, handle, id, value);
	return pending->blocking.count > before;
}

static bool take(struct hash_map *map, uint32_t handle, uint64_t id, enum spool_io_mode *ret)
{
	uint64_t value = hash_map_get(map, handle, id);
	if (!value)
		return false;
	*ret = value & MODE_MASK;
	if (value >> MODE_BITS == 1)
		hash_map_remove(map, handle, id);
	else
		hash_map_put(map, handle, id, value - ONE_OPERATION);
	return true;
}

bool pending_io_end(struct pending_io *pending, uint32_t handle, uint64_t id,
		    enum spool_io_mode *ret)
{
	return take(&pending->blocking, handle, id, ret) ||
	       take(&pending->asynchronous, handle, id, ret);
}

uint64_t pending_io_count(const struct hash_map_entry *entry)
{
	return entry->value >> MODE_BITS;
}

void pending_io_free(struct pending_io *pending)
{
	hash_map_free(&pending->blocking);
	hash_map_free(&pending->asynchronous);
}

static struct io_handover *handover_named(struct io_handovers *handovers, uint64_t handle,
					  uint64_t id)
{
	uint64_t number = hash_map_get(&handovers->by_name, handle, id);
	if (!number) {
		array_append(&handovers->list, (struct io_handover){ 0 });
		number = handovers->list.count;
		hash_map_put(&handovers->by_name, handle, id, number);
	}
	return &handovers->list.items[number - 1];
}

static void search_stream(struct io_handovers *handovers, struct trace *trace,
			  const struct spool_stream_index *stream)
{
	struct pending_io pending = { 0 };
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, &trace->spool, stream);
	struct spool_record event;
	for (uint64_t i = 0; spool_cursor_next(&cursor, &event); i++) {
		if (i % PROGRESS_STEP == 0)
			progress_advance(&trace->progress, 0);
		if (event.kind == SPOOL_GAP)
			hash_map_free(&pending.blocking);
		if (event.kind != SPOOL_IO_BEGIN && event.kind != SPOOL_IO_COMPLETE &&
		    event.kind != SPOOL_IO_CANCEL)
			continue;
		uint32_t handle = id_map_get(&trace->handle_ids, event.fields[0]);
		uint64_t id = event.fields[record_shapes[event.kind].field_count - 1];
		enum spool_io_mode mode;
		if (event.kind != SPOOL_IO_BEGIN) {
			if (!pending_io_end(&pending, handle, id, &mode))
				handover_named(handovers, handle, id)->ends++;
		} else if (is_io_mode(event.fields[1])) {
			pending_io_begin(&pending, handle, id, event.fields[1]);
		}
	}
	hash_map_for_each (entry, &pending.asynchronous) {
		struct io_handover *handover =
			handover_named(handovers, entry->key[0], entry->key[1]);
		handover->begins += pending_io_count(entry);
		handover->mode = entry->value & MODE_MASK;
	}
	spool_cursor_deinit(&cursor);
	pending_io_free(&pending);
}

/** Call it with the lock held. */
static struct io_handover *find(struct io_handovers *handovers, struct trace *trace,
				uint32_t handle, uint64_t id)
{
	if (!handovers->searched) {
		handovers->searched = true;
		array_for_each (thread, &trace->threads) {
			if (thread->stream && thread->kind != IS_STREAM)
				search_stream(handovers, trace, thread->stream);
		}
	}
	return handover_named(handovers, handle, id);
}

bool io_handover_claim_end(struct io_handovers *handovers, struct trace *trace, uint32_t handle,
			   uint64_t id, enum spool_io_mode *ret)
{
	pthread_mutex_lock(&handovers->lock);
	struct io_handover *handover = find(handovers, trace, handle, id);
	bool claimed = handover->claimed_ends++ < handover->begins;
	*ret = handover->mode;
	pthread_mutex_unlock(&handovers->lock);
	return claimed;
}

bool io_handover_claim_begin(struct io_handovers *handovers, struct trace *trace, uint32_t handle,
			     uint64_t id)
{
	pthread_mutex_lock(&handovers->lock);
	struct io_handover *handover = find(handovers, trace, handle, id);
	bool claimed = handover->claimed_begins++ < handover->ends;
	pthread_mutex_unlock(&handovers->lock);
	return claimed;
}

void io_handovers_free(struct io_handovers *handovers)
{
	hash_map_free(&handovers->by_name);
	array_free(&handovers->list);
}
