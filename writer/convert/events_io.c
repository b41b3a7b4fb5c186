/* Handles, and the operations on them. */
#include "writer/convert/location.h"

struct flag_pair {
	uint32_t spool, otf2;
};

static const struct flag_pair creation_flags[] = {
	{ OPEN_CREATE, OTF2_IO_CREATION_FLAG_CREATE },
	{ OPEN_TRUNCATE, OTF2_IO_CREATION_FLAG_TRUNCATE },
	{ OPEN_EXCLUSIVE, OTF2_IO_CREATION_FLAG_EXCLUSIVE },
	{ OPEN_DIRECTORY, OTF2_IO_CREATION_FLAG_DIRECTORY },
	{ OPEN_TEMPORARY, OTF2_IO_CREATION_FLAG_TEMPORARY_FILE },
	{ OPEN_PATH_ONLY, OTF2_IO_CREATION_FLAG_PATH },
	{ OPEN_NO_FOLLOW, OTF2_IO_CREATION_FLAG_NO_FOLLOW },
	{ 0 },
};

static const struct flag_pair status_flags[] = {
	{ OPEN_APPEND, OTF2_IO_STATUS_FLAG_APPEND },
	{ OPEN_CLOSE_ON_EXEC, OTF2_IO_STATUS_FLAG_CLOSE_ON_EXEC },
	{ OPEN_NON_BLOCKING, OTF2_IO_STATUS_FLAG_NON_BLOCKING },
	{ OPEN_SYNC, OTF2_IO_STATUS_FLAG_SYNC },
	{ OPEN_DATA_SYNC, OTF2_IO_STATUS_FLAG_DATA_SYNC },
	{ OPEN_DIRECT, OTF2_IO_STATUS_FLAG_AVOID_CACHING },
	{ 0 },
};

static uint32_t translate_flags(const struct flag_pair *pair, uint32_t flags)
{
	uint32_t result = 0;
	for (; pair->spool; pair++)
		result |= flags & pair->spool ? pair->otf2 : 0;
	return result;
}

OTF2_IoAccessMode io_access_mode(uint32_t open_flags)
{
	if (open_flags & OPEN_WRITE)
		return open_flags & OPEN_READ ? OTF2_IO_ACCESS_MODE_READ_WRITE
					      : OTF2_IO_ACCESS_MODE_WRITE_ONLY;
	return open_flags & OPEN_READ ? OTF2_IO_ACCESS_MODE_READ_ONLY
				      : OTF2_IO_ACCESS_MODE_SEARCH_ONLY;
}

OTF2_IoStatusFlag io_status_flags(uint32_t open_flags)
{
	return translate_flags(status_flags, open_flags);
}

static uint32_t handle_of(const struct location *location, uint64_t id)
{
	return id_map_get(&location->trace->handle_ids, id);
}

static bool on_create(struct location *location, const uint64_t *fields)
{
	uint32_t handle = handle_of(location, fields[0]);
	if (handle == NONE)
		return false;
	uint32_t flags = location->trace->handles.items[handle].flags;
	OTF2_EvtWriter_IoCreateHandle(AT(location), handle, io_access_mode(flags),
				      translate_flags(creation_flags, flags),
				      io_status_flags(flags));
	return true;
}

static bool on_duplicate(struct location *location, const uint64_t *fields)
{
	uint32_t old = handle_of(location, fields[0]), new = handle_of(location, fields[1]);
	if (new == NONE)
		return false;
	if (old == NONE)
		return on_create(location, fields + 1);
	OTF2_EvtWriter_IoDuplicateHandle(
		AT(location), old, new, io_status_flags(location->trace->handles.items[new].flags));
	return true;
}

static bool on_destroy(struct location *location, const uint64_t *fields)
{
	uint32_t handle = handle_of(location, fields[0]);
	if (handle == NONE)
		return false;
	OTF2_EvtWriter_IoDestroyHandle(AT(location), handle);
	return true;
}

static bool on_seek(struct location *location, const uint64_t *fields)
{
	static const OTF2_IoSeekOption options[] = {
		[SEEK_SET] = OTF2_IO_SEEK_FROM_START, [SEEK_CUR] = OTF2_IO_SEEK_FROM_CURRENT,
		[SEEK_END] = OTF2_IO_SEEK_FROM_END,   [SEEK_DATA] = OTF2_IO_SEEK_DATA,
		[SEEK_HOLE] = OTF2_IO_SEEK_HOLE,
	};
	uint32_t handle = handle_of(location, fields[0]);
	if (handle == NONE || fields[2] >= COUNT_OF(options))
		return false;
	OTF2_EvtWriter_IoSeek(AT(location), handle, (int64_t)fields[1], options[fields[2]],
			      fields[3]);
	return true;
}

static void supply_cancel(struct location *location, uint32_t handle, uint64_t id)
{
	OTF2_EvtWriter_IoOperationCancelled(AT(location), handle, id);
	location->totals.supplied++;
}

static bool on_begin(struct location *location, const uint64_t *fields)
{
	static const OTF2_IoOperationMode modes[] = {
		[IO_MODE_READ] = OTF2_IO_OPERATION_MODE_READ,
		[IO_MODE_WRITE] = OTF2_IO_OPERATION_MODE_WRITE,
		[IO_MODE_FLUSH] = OTF2_IO_OPERATION_MODE_FLUSH,
	};
	uint32_t handle = handle_of(location, fields[0]);
	uint64_t mode = fields[1], id = fields[4];
	if (handle == NONE || !is_io_mode(mode))
		return false;
	if (!pending_io_begin(&location->pending_io, handle, id, mode))
		supply_cancel(location, handle, id);
	if (fields[3])
		OTF2_AttributeList_AddUint64(location->attributes, ATTRIBUTE_OFFSET, fields[3] - 1);
	bool asynchronous = mode & IO_MODE_ASYNCHRONOUS;
	OTF2_EvtWriter_IoOperationBegin(AT(location), handle, modes[mode % IO_MODE_ASYNCHRONOUS],
					asynchronous ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING
						     : OTF2_IO_OPERATION_FLAG_NONE,
					fields[2], id);
	if (asynchronous && !location->trace->handles.items[handle].is_device)
		OTF2_EvtWriter_IoOperationIssued(AT(location), handle, id);
	return true;
}

static bool on_issue(struct location *location, const uint64_t *fields)
{
	uint32_t handle = handle_of(location, fields[0]);
	if (handle != NONE && hash_map_get(&location->pending_io.asynchronous, handle, fields[1]))
		OTF2_EvtWriter_IoOperationIssued(AT(location), handle, fields[1]);
	return handle != NONE;
}

/** @return false if the operation never began. */
static bool end_operation(struct location *location, uint32_t handle, uint64_t id,
			  enum spool_io_mode *ret)
{
	if (pending_io_end(&location->pending_io, handle, id, ret) ||
	    io_handover_claim_end(location->handovers, location->trace, handle, id, ret))
		return true;
	location->totals.skipped++;
	return false;
}

static bool on_complete(struct location *location, const uint64_t *fields)
{
	uint32_t handle = handle_of(location, fields[0]);
	if (handle == NONE)
		return false;
	enum spool_io_mode mode;
	if (!end_operation(location, handle, fields[3], &mode))
		return true;
	if (fields[2])
		OTF2_AttributeList_AddInt32(location->attributes, ATTRIBUTE_ERRNO,
					    (int32_t)fields[2]);
	OTF2_EvtWriter_IoOperationComplete(AT(location), handle, fields[1], fields[3]);
	if (location->trace->handles.items[handle].is_device)
		return true;
	if (mode == IO_MODE_READ)
		location->totals.bytes_read += fields[1];
	else if (mode == IO_MODE_WRITE)
		location->totals.bytes_written += fields[1];
	return true;
}

static bool on_cancel(struct location *location, const uint64_t *fields)
{
	uint32_t handle = handle_of(location, fields[0]);
	if (handle == NONE)
		return false;
	enum spool_io_mode mode;
	if (end_operation(location, handle, fields[1], &mode))
		OTF2_EvtWriter_IoOperationCancelled(AT(location), handle, fields[1]);
	return true;
}

static bool on_delete(struct location *location, const uint64_t *fields)
{
	uint32_t file = id_map_get(&location->trace->file_ids, fields[0]);
	if (file == NONE)
		return false;
	OTF2_EvtWriter_IoDeleteFile(AT(location), POSIX_PARADIGM, file);
	return true;
}

event_family io_events = {
	[SPOOL_IO_CREATE] = on_create,	 [SPOOL_IO_DUPLICATE] = on_duplicate,
	[SPOOL_IO_DESTROY] = on_destroy, [SPOOL_IO_SEEK] = on_seek,
	[SPOOL_IO_BEGIN] = on_begin,	 [SPOOL_IO_COMPLETE] = on_complete,
	[SPOOL_IO_CANCEL] = on_cancel,	 [SPOOL_IO_DELETE] = on_delete,
	[SPOOL_IO_ISSUE] = on_issue,
};

void io_end_blocking(struct location *location)
{
	hash_map_for_each (entry, &location->pending_io.blocking)
		supply_cancel(location, (uint32_t)entry->key[0], entry->key[1]);
	hash_map_free(&location->pending_io.blocking);
}

void io_end(struct location *location)
{
	io_end_blocking(location);
	hash_map_for_each (entry, &location->pending_io.asynchronous) {
		uint32_t handle = (uint32_t)entry->key[0];
		for (uint64_t left = pending_io_count(entry); left; left--) {
			if (!io_handover_claim_begin(location->handovers, location->trace, handle,
						     entry->key[1]))
				supply_cancel(location, handle, entry->key[1]);
		}
	}
	pending_io_free(&location->pending_io);
}
