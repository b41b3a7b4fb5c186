#include "writer/drain/modules/io/operations.h"

#include <errno.h>
#include <fcntl.h>

#include "writer/drain/core/timeline.h"

/** Past this many, the operations whose end the program never asks for are forgotten. */
#define MAX_SUBMITTED (1 << 18)
#define MAX_FOLDED_FILES (1 << 16)

/** A copy has two: its read, then its write. */
struct operation {
	struct descriptor *descriptor;
	enum spool_io_mode mode;
	int64_t offset; /**< NO_OFFSET for the file's own. */
};

static size_t operations_of(const struct thread *thread, const struct io_record *record,
			    enum io_effect effect, struct operation ret[static 2])
{
	if (!effect_is_operation(effect))
		return 0;
	struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	bool writes = effect == EFFECT_WRITE || (effect == EFFECT_EITHER && descriptor &&
						 (descriptor->open->flags & O_ACCMODE) != O_RDONLY);
	ret[0] = (struct operation){ descriptor, writes ? IO_MODE_WRITE : IO_MODE_READ,
				     record->offset };
	if (effect == EFFECT_FLUSH)
		ret[0].mode = IO_MODE_FLUSH;
	if (effect != EFFECT_COPY)
		return 1;
	ret[1] = (struct operation){ descriptor_find(thread->process, record->flags), IO_MODE_WRITE,
				     thread->io->copy_offset };
	return 2;
}

static bool appends(const struct operation *operation)
{
	return operation->mode == IO_MODE_WRITE && (operation->descriptor->open->flags & O_APPEND ||
						    operation->offset == OFFSET_AT_END);
}

void operations_are_folded(struct thread *thread, int fd)
{
	const struct descriptor *descriptor = descriptor_find(thread->process, fd);
	struct string_set *files = &thread->state->io->folded_files;
	if (descriptor && files->strings.count < MAX_FOLDED_FILES)
		string_set_add(files, descriptor->open->path, strlen(descriptor->open->path));
}

/** By its path, as a site lasts through any number of opens and closes. */
static int64_t known_offset(const struct thread *thread, struct open_file *open)
{
	const struct string_set *files = &thread->state->io->folded_files;
	if (unlikely(open->folded_files_seen != files->strings.count)) {
		open->folded_files_seen = files->strings.count;
		open->has_folded_calls = files->strings.count == MAX_FOLDED_FILES ||
					 string_set_has(files, open->path, strlen(open->path));
	}
	return open->has_folded_calls ? NO_OFFSET : open->offset;
}

/** @return The handle, or 0 if nothing was written. */
static uint32_t write_begin(struct thread *thread, const struct io_record *record,
			    const struct operation *operation, uint64_t extra_mode, uint64_t id)
{
	struct descriptor *descriptor = operation->descriptor;
	if (!descriptor || !thread->stream || !descriptor_handle(thread, descriptor))
		return 0;
	int64_t offset =
		operation->offset < 0 ? known_offset(thread, descriptor->open) : operation->offset;
	if (offset < 0 || operation->mode == IO_MODE_FLUSH || appends(operation))
		offset = NO_OFFSET;
	timeline_event(thread, SPOOL_IO_BEGIN, record->header.time,
		       FIELDS(descriptor->handle, operation->mode | extra_mode,
			      record->value > 0 ? (uint64_t)record->value : 0, (uint64_t)offset + 1,
			      id));
	return descriptor->handle;
}

void operations_begin(struct thread *thread, struct scope *call, const struct io_record *record,
		      enum io_effect effect)
{
	if (unlikely(effect == EFFECT_COPY)) {
		thread->io->copy_offset = NO_OFFSET;
		if (record->header.size >= sizeof(*record) + sizeof(int64_t))
			memcpy(&thread->io->copy_offset, record->path, sizeof(int64_t));
	}
	struct operation operations[2];
	size_t count = operations_of(thread, record, effect, operations);
	for (size_t i = 0; i < count; i++)
		call->operation_handles[i] = write_begin(thread, record, &operations[i], 0,
							 timeline_operation_id(thread, call, i));
}

static void advance(const struct operation *operation, uint64_t bytes)
{
	if (!operation->descriptor ||
	    (operation->offset != NO_OFFSET && operation->offset != OFFSET_AT_END))
		return;
	struct open_file *open = operation->descriptor->open;
	if (appends(operation))
		open->offset = NO_OFFSET;
	else if (open->offset != NO_OFFSET)
		open->offset = (int64_t)(((uint64_t)open->offset + bytes) & INT64_MAX);
}

void operations_complete(struct thread *thread, struct scope *call, const struct io_record *record,
			 enum io_effect effect)
{
	struct operation operations[2];
	size_t count = operations_of(thread, record, effect, operations);
	uint64_t error = (uint64_t)io_error(record), bytes = error ? 0 : (uint64_t)record->value;
	for (size_t i = 0; i < count; i++) {
		uint64_t id = timeline_operation_id(thread, call, i);
		uint32_t handle = call->operation_handles[i];
		/* It began before the window of the recording, or its begin was lost. */
		if (unlikely(!handle))
			handle = write_begin(thread, record, &operations[i], 0, id);
		if (handle)
			timeline_event(thread, SPOOL_IO_COMPLETE, record->header.time,
				       FIELDS(handle, bytes, error, id));
		call->operation_handles[i] = 0;
		call->bytes = effect == EFFECT_FLUSH ? 0 : bytes;
		advance(&operations[i], bytes);
	}
}

/* The value in io_process.submitted is the handle, then a number that the id is made from. */
static uint64_t submission_id(uint64_t entry)
{
	return (uint64_t)(uint32_t)entry << 2 | 2;
}

void operation_submit(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	struct operation operation = { descriptor_find(thread->process, record->fd), IO_MODE_FLUSH,
				       record->offset };
	if (record->header.detail != CALL_aio_fsync)
		operation.mode =
			record->header.detail == CALL_aio_read ? IO_MODE_READ : IO_MODE_WRITE;
	uint32_t number = (uint32_t)++thread->state->io->submissions;
	uint32_t handle = write_begin(thread, record, &operation, IO_MODE_ASYNCHRONOUS,
				      submission_id(number));
	struct hash_map *submitted = &thread->process->io->submitted;
	if (submitted->count >= MAX_SUBMITTED)
		hash_map_free(submitted);
	if (handle)
		hash_map_put(submitted, record->frame, 0, (uint64_t)handle << 32 | number);
}

void operation_finish(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	uint64_t entry = hash_map_get(&thread->process->io->submitted, record->frame, 0);
	if (!entry)
		return;
	hash_map_remove(&thread->process->io->submitted, record->frame, 0);
	uint64_t error = (uint64_t)io_error(record), time = record->header.time;
	if (error == ECANCELED)
		timeline_event(thread, SPOOL_IO_CANCEL, time,
			       FIELDS(entry >> 32, submission_id(entry)));
	else
		timeline_event(thread, SPOOL_IO_COMPLETE, time,
			       FIELDS(entry >> 32, error ? 0 : (uint64_t)record->value, error,
				      submission_id(entry)));
}
