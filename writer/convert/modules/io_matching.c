#include "writer/convert/modules/io_matching.h"
#include "base/lock.h"

/* A pending entry's value is a count above a mode. */
#define MODE_BITS 2
#define MODE_MASK ((1U << MODE_BITS) - 1)
#define ONE_OPERATION (1U << MODE_BITS)

struct cross_thread_io {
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

static struct cross_thread_io *operation_named(struct cross_thread_index *cross_thread,
					       uint64_t handle, uint64_t id)
{
	uint64_t number = hash_map_get(&cross_thread->by_name, handle, id);
	if (!number) {
		array_append(&cross_thread->list, (struct cross_thread_io){ 0 });
		number = cross_thread->list.count;
		hash_map_put(&cross_thread->by_name, handle, id, number);
	}
	return &cross_thread->list.items[number - 1];
}

static void search_stream(struct cross_thread_index *cross_thread, struct trace *trace,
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
		uint32_t handle = id_map_get(&trace->io->handle_ids, event.fields[0]);
		uint64_t id = event.fields[record_shapes[event.kind].field_count - 1];
		enum spool_io_mode mode;
		if (event.kind != SPOOL_IO_BEGIN) {
			if (!pending_io_end(&pending, handle, id, &mode))
				operation_named(cross_thread, handle, id)->ends++;
		} else if (is_io_mode(event.fields[1])) {
			pending_io_begin(&pending, handle, id, event.fields[1]);
		}
	}
	hash_map_for_each (entry, &pending.asynchronous) {
		struct cross_thread_io *operation =
			operation_named(cross_thread, entry->key[0], entry->key[1]);
		operation->begins += pending_io_count(entry);
		operation->mode = entry->value & MODE_MASK;
	}
	spool_cursor_deinit(&cursor);
	pending_io_free(&pending);
}

/** Call it with the lock held. */
static struct cross_thread_io *find(struct cross_thread_index *cross_thread, struct trace *trace,
				    uint32_t handle, uint64_t id)
{
	if (!cross_thread->searched) {
		cross_thread->searched = true;
		array_for_each (location, &trace->locations) {
			if (location->stream && location->kind != IS_STREAM)
				search_stream(cross_thread, trace, location->stream);
		}
	}
	return operation_named(cross_thread, handle, id);
}

bool cross_thread_claim_end(struct trace *trace, uint32_t handle, uint64_t id,
			    enum spool_io_mode *ret)
{
	struct cross_thread_index *cross_thread = &trace->io->cross_thread;
	LOCK_FOR_SCOPE(cross_thread);
	struct cross_thread_io *operation = find(cross_thread, trace, handle, id);
	*ret = operation->mode;
	return operation->claimed_ends++ < operation->begins;
}

bool cross_thread_claim_begin(struct trace *trace, uint32_t handle, uint64_t id)
{
	struct cross_thread_index *cross_thread = &trace->io->cross_thread;
	LOCK_FOR_SCOPE(cross_thread);
	struct cross_thread_io *operation = find(cross_thread, trace, handle, id);
	return operation->claimed_begins++ < operation->ends;
}

void cross_thread_index_free(struct cross_thread_index *cross_thread)
{
	hash_map_free(&cross_thread->by_name);
	array_free(&cross_thread->list);
}
