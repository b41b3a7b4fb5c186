/* I/O: calls that name a file, handles, and the operations on them. */
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"
#include "writer/convert/modules/io_definitions.h"
#include "writer/convert/modules/io_matching.h"

struct io_location {
	struct pending_io pending;
	uint64_t bytes_read, bytes_written;
};

static uint32_t handle_of(const struct event_writer *writer, uint64_t id)
{
	return id_map_get(&writer->trace->io->handle_ids, id);
}

static struct attribute path_attribute(const struct event_writer *writer,
				       OTF2_AttributeRef reference, uint64_t file_id)
{
	uint32_t file = id_map_get(&writer->trace->io->file_ids, file_id);
	if (file == NONE)
		return NO_ATTRIBUTE;
	return (struct attribute){ reference,
				   OTF2_TYPE_STRING,
				   { .stringRef = writer->trace->io->file_names.items[file] } };
}

static bool on_enter_file(struct event_writer *writer, const uint64_t *fields)
{
	return region_enter(writer, fields[0], path_attribute(writer, ATTRIBUTE_PATH, fields[1]));
}

static bool on_leave_file(struct event_writer *writer, const uint64_t *fields)
{
	return region_leave(writer, fields[0],
			    path_attribute(writer, ATTRIBUTE_NEW_PATH, fields[1]));
}

static bool on_create(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle == NONE)
		return false;
	uint32_t flags = writer->trace->io->handles.items[handle].flags;
	OTF2_EvtWriter_IoCreateHandle(AT(writer), handle, io_access_mode(flags),
				      io_creation_flags(flags), io_status_flags(flags));
	return true;
}

static bool on_duplicate(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t old = handle_of(writer, fields[0]), new = handle_of(writer, fields[1]);
	if (new == NONE)
		return false;
	if (old == NONE)
		return on_create(writer, fields + 1);
	OTF2_EvtWriter_IoDuplicateHandle(
		AT(writer), old, new, io_status_flags(writer->trace->io->handles.items[new].flags));
	return true;
}

static bool on_destroy(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle == NONE)
		return false;
	OTF2_EvtWriter_IoDestroyHandle(AT(writer), handle);
	return true;
}

static bool on_seek(struct event_writer *writer, const uint64_t *fields)
{
	static const OTF2_IoSeekOption options[] = {
		[SEEK_SET] = OTF2_IO_SEEK_FROM_START, [SEEK_CUR] = OTF2_IO_SEEK_FROM_CURRENT,
		[SEEK_END] = OTF2_IO_SEEK_FROM_END,   [SEEK_DATA] = OTF2_IO_SEEK_DATA,
		[SEEK_HOLE] = OTF2_IO_SEEK_HOLE,
	};
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle == NONE || fields[2] >= COUNT_OF(options))
		return false;
	OTF2_EvtWriter_IoSeek(AT(writer), handle, (int64_t)fields[1], options[fields[2]],
			      fields[3]);
	return true;
}

static void supply_cancel(struct event_writer *writer, uint32_t handle, uint64_t id)
{
	OTF2_EvtWriter_IoOperationCancelled(AT(writer), handle, id);
	writer->totals.supplied++;
}

static bool on_begin(struct event_writer *writer, const uint64_t *fields)
{
	static const OTF2_IoOperationMode modes[] = {
		[IO_MODE_READ] = OTF2_IO_OPERATION_MODE_READ,
		[IO_MODE_WRITE] = OTF2_IO_OPERATION_MODE_WRITE,
		[IO_MODE_FLUSH] = OTF2_IO_OPERATION_MODE_FLUSH,
	};
	uint32_t handle = handle_of(writer, fields[0]);
	uint64_t mode = fields[1], id = fields[4];
	if (handle == NONE || !is_io_mode(mode))
		return false;
	if (!pending_io_begin(&writer->io->pending, handle, id, mode))
		supply_cancel(writer, handle, id);
	if (fields[3])
		OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_OFFSET, fields[3] - 1);
	bool asynchronous = mode & IO_MODE_ASYNCHRONOUS;
	OTF2_EvtWriter_IoOperationBegin(AT(writer), handle, modes[mode % IO_MODE_ASYNCHRONOUS],
					asynchronous ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING
						     : OTF2_IO_OPERATION_FLAG_NONE,
					fields[2], id);
	if (asynchronous && !writer->trace->io->handles.items[handle].is_device)
		OTF2_EvtWriter_IoOperationIssued(AT(writer), handle, id);
	return true;
}

static bool on_issue(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle != NONE && hash_map_get(&writer->io->pending.asynchronous, handle, fields[1]))
		OTF2_EvtWriter_IoOperationIssued(AT(writer), handle, fields[1]);
	return handle != NONE;
}

/** @return false if the operation never began. */
static bool end_operation(struct event_writer *writer, uint32_t handle, uint64_t id,
			  enum spool_io_mode *ret)
{
	if (pending_io_end(&writer->io->pending, handle, id, ret) ||
	    cross_thread_claim_end(writer->trace, handle, id, ret))
		return true;
	writer->totals.skipped++;
	return false;
}

static bool on_complete(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle == NONE)
		return false;
	enum spool_io_mode mode;
	if (!end_operation(writer, handle, fields[3], &mode))
		return true;
	if (fields[2])
		OTF2_AttributeList_AddInt32(writer->attributes, ATTRIBUTE_ERRNO,
					    (int32_t)fields[2]);
	OTF2_EvtWriter_IoOperationComplete(AT(writer), handle, fields[1], fields[3]);
	if (writer->trace->io->handles.items[handle].is_device)
		return true;
	if (mode == IO_MODE_READ)
		writer->io->bytes_read += fields[1];
	else if (mode == IO_MODE_WRITE)
		writer->io->bytes_written += fields[1];
	return true;
}

static bool on_cancel(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t handle = handle_of(writer, fields[0]);
	if (handle == NONE)
		return false;
	enum spool_io_mode mode;
	if (end_operation(writer, handle, fields[1], &mode))
		OTF2_EvtWriter_IoOperationCancelled(AT(writer), handle, fields[1]);
	return true;
}

static bool on_delete(struct event_writer *writer, const uint64_t *fields)
{
	uint32_t file = id_map_get(&writer->trace->io->file_ids, fields[0]);
	if (file == NONE)
		return false;
	OTF2_EvtWriter_IoDeleteFile(AT(writer), POSIX_PARADIGM, file);
	return true;
}

/** Only this thread could complete these. */
static void cancel_blocking(struct event_writer *writer)
{
	hash_map_for_each (entry, &writer->io->pending.blocking)
		supply_cancel(writer, (uint32_t)entry->key[0], entry->key[1]);
	hash_map_free(&writer->io->pending.blocking);
}

static void end_location(struct event_writer *writer)
{
	cancel_blocking(writer);
	hash_map_for_each (entry, &writer->io->pending.asynchronous) {
		uint32_t handle = (uint32_t)entry->key[0];
		for (uint64_t left = pending_io_count(entry); left; left--) {
			if (!cross_thread_claim_begin(writer->trace, handle, entry->key[1]))
				supply_cancel(writer, handle, entry->key[1]);
		}
	}
	pending_io_free(&writer->io->pending);
	writer->trace->io->bytes_read += writer->io->bytes_read;
	writer->trace->io->bytes_written += writer->io->bytes_written;
}

static void prepare(struct trace *trace)
{
	pthread_mutex_init(&trace->io->cross_thread.lock, NULL);
}

static void summarize(const struct trace *trace, FILE *line)
{
	uint64_t calls = trace->totals.io_calls + trace->folded.io_calls;
	if (!calls)
		return;
	AUTO_FREE char *read = text_size(trace->io->bytes_read + trace->folded.bytes_read);
	AUTO_FREE char *written = text_size(trace->io->bytes_written + trace->folded.bytes_written);
	fprintf(line, ", " COUNTED_FORMAT " (%s read, %s written)",
		COUNTED(calls, "I/O call", "I/O calls"), read, written);
}

static void deinit(struct trace *trace)
{
	array_free(&trace->io->file_names);
	array_free(&trace->io->handles);
	id_map_free(&trace->io->file_ids);
	id_map_free(&trace->io->file_by_name);
	id_map_free(&trace->io->handle_ids);
	cross_thread_index_free(&trace->io->cross_thread);
}

const struct convert_module io_convert_module = {
	.trace_size = sizeof(struct io_trace),
	.location_size = sizeof(struct io_location),
	.definitions[SPOOL_FILE] = define_file,
	.definitions[SPOOL_HANDLE] = define_handle,
	.definitions[SPOOL_DEVICE] = define_device,
	.events[SPOOL_ENTER_FILE] = on_enter_file,
	.events[SPOOL_LEAVE_FILE] = on_leave_file,
	.events[SPOOL_IO_CREATE] = on_create,
	.events[SPOOL_IO_DUPLICATE] = on_duplicate,
	.events[SPOOL_IO_DESTROY] = on_destroy,
	.events[SPOOL_IO_SEEK] = on_seek,
	.events[SPOOL_IO_BEGIN] = on_begin,
	.events[SPOOL_IO_ISSUE] = on_issue,
	.events[SPOOL_IO_COMPLETE] = on_complete,
	.events[SPOOL_IO_CANCEL] = on_cancel,
	.events[SPOOL_IO_DELETE] = on_delete,
	.gap = cancel_blocking,
	.location_end = end_location,
	.prepare = prepare,
	.write_definitions = write_files,
	.summarize = summarize,
	.deinit = deinit,
};
