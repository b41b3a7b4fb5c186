#include "writer/drain/modules/io/descriptors.h"

#include <fcntl.h>

#include "writer/drain/core/timeline.h"

#define DELETED_MARK " (deleted)"
#define RANGE_SETS_CLOSE_ON_EXEC 4

static uint64_t portable_flags(int flags)
{
	static const struct {
		int native;
		enum spool_open_flags portable;
	} meanings[] = {
		{ O_CREAT, OPEN_CREATE },
		{ O_TRUNC, OPEN_TRUNCATE },
		{ O_EXCL, OPEN_EXCLUSIVE },
		{ O_DIRECTORY, OPEN_DIRECTORY },
		{ O_TMPFILE, OPEN_TEMPORARY },
		{ O_PATH, OPEN_PATH_ONLY },
		{ O_NOFOLLOW, OPEN_NO_FOLLOW },
		{ O_APPEND, OPEN_APPEND },
		{ O_CLOEXEC, OPEN_CLOSE_ON_EXEC },
		{ O_NONBLOCK, OPEN_NON_BLOCKING },
		{ O_SYNC, OPEN_SYNC },
		{ O_DSYNC, OPEN_DATA_SYNC },
		{ O_DIRECT, OPEN_DIRECT },
	};
	int access = flags & O_ACCMODE;
	uint64_t result =
		(access != O_WRONLY ? OPEN_READ : 0) | (access != O_RDONLY ? OPEN_WRITE : 0);
	for (size_t i = 0; i < COUNT_OF(meanings); i++) {
		if ((flags & meanings[i].native) == meanings[i].native)
			result |= meanings[i].portable;
	}
	return result;
}

static void define_handle(struct thread *thread, struct descriptor *descriptor, bool inherited)
{
	struct drain_state *state = thread->state;
	const struct open_file *open = descriptor->open;
	descriptor->handle = ++state->defs.handle_count;
	uint64_t flags = portable_flags(open->flags | (descriptor->close_on_exec ? O_CLOEXEC : 0));
	spool_define(state->defs.spool, SPOOL_HANDLE,
		     FIELDS(descriptor->handle, open->file, thread->process->id,
			    (uint64_t)descriptor->fd, flags, inherited),
		     NULL, 0);
}

uint32_t descriptor_handle(struct thread *thread, struct descriptor *descriptor)
{
	if (unlikely(!descriptor->handle) && thread->stream)
		define_handle(thread, descriptor, true);
	return descriptor->handle;
}

static void open_file_release(struct drain_state *state, struct open_file *open)
{
	if (--open->references)
		return;
	if (hash_map_get_pointer(&state->io->open_files, open->file, 0) == open)
		hash_map_remove(&state->io->open_files, open->file, 0);
	free(open->path);
	free(open);
}

static void descriptor_destroy(struct drain_state *state, struct descriptor *descriptor)
{
	open_file_release(state, descriptor->open);
	free(descriptor);
}

void descriptor_close(struct thread *thread, uint64_t time, int fd)
{
	struct descriptor *descriptor = descriptor_find(thread->process, fd);
	if (!descriptor)
		return;
	if (descriptor->is_folded ? descriptor->handle : descriptor_handle(thread, descriptor))
		timeline_event(thread, SPOOL_IO_DESTROY, time, FIELDS(descriptor->handle));
	hash_map_remove(&thread->process->io->descriptors, (uint64_t)fd, 0);
	descriptor_destroy(thread->state, descriptor);
}

static struct descriptor *install(struct thread *thread, uint64_t time, int fd,
				  struct open_file *open, bool close_on_exec)
{
	open->references++;
	descriptor_close(thread, time, fd);
	struct descriptor *descriptor = xcalloc(1, sizeof(*descriptor));
	*descriptor = (struct descriptor){ .open = open, .fd = fd, .close_on_exec = close_on_exec };
	hash_map_put(&thread->process->io->descriptors, (uint64_t)fd, 0, (uintptr_t)descriptor);
	return descriptor;
}

/** Takes over the path. */
static struct open_file *open_file_create(struct drain_state *state, char *path, int flags,
					  int64_t offset)
{
	struct open_file *open = xcalloc(1, sizeof(*open));
	*open = (struct open_file){ .path = path,
				    .file = defs_file(&state->defs, path),
				    .flags = flags & ~O_CLOEXEC,
				    .offset = *path == '/' ? offset : NO_OFFSET };
	hash_map_put(&state->io->open_files, open->file, 0, (uintptr_t)open);
	return open;
}

/** The caller frees it. */
static char *name_in_record(const struct io_record *record, bool may_be_deleted)
{
	size_t length = strlen(record->path), mark = strlen(DELETED_MARK);
	if (may_be_deleted && length > mark && !strcmp(record->path + length - mark, DELETED_MARK))
		length -= mark;
	return length ? xmemdup(record->path, length) : xasprintf("fd:[%d]", record->fd);
}

/** The same file at the same offset is taken to be what an ancestor has opened. */
static struct open_file *shared_open_file(const struct thread *thread, uint32_t file,
					  const struct io_record *record)
{
	struct open_file *candidates[] = {
		hash_map_get_pointer(&thread->process->io->inherited, (uint64_t)record->fd, 0),
		hash_map_get_pointer(&thread->state->io->open_files, file, 0),
	};
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		struct open_file *open = candidates[i];
		if (open && open->file == file && open->offset == record->offset &&
		    !((open->flags ^ record->flags) & (O_ACCMODE | O_APPEND)))
			return open;
	}
	return NULL;
}

void descriptor_learn(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	struct drain_state *state = thread->state;
	char *path = name_in_record(record, true);
	bool close_on_exec = record->flags & O_CLOEXEC;
	struct descriptor *known = descriptor_find(thread->process, record->fd);
	if (known && (!*record->path || strcmp(known->open->path, path) == 0)) {
		known->open->offset = record->offset;
		known->open->flags = (known->open->flags & ~O_APPEND) | (record->flags & O_APPEND);
		known->close_on_exec = close_on_exec;
		free(path);
		return;
	}
	struct open_file *open = shared_open_file(thread, defs_file(&state->defs, path), record);
	if (open)
		free(path);
	else
		open = open_file_create(state, path, record->flags, record->offset);
	install(thread, record->header.time, record->fd, open, close_on_exec);
}

/** It needs no handle then. A call that creates two descriptors stays an event. */
static bool fold_creation(struct thread *thread, const struct io_record *record, uint32_t file)
{
	struct scope *call = timeline_innermost(thread);
	if (!call || call->type != SCOPE_IO_CALL || record->header.detail == CALL_pipe ||
	    record->header.detail == CALL_socketpair)
		return false;
	call->totals = (struct totals_key){ .file = file, .operation = FOLDED_OPEN };
	thread->io->has_folded_call = timeline_fold(thread, record->header.time, 0);
	return thread->io->has_folded_call;
}

void descriptor_create(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	char *path;
	if (!*record->path && thread->io->named_path)
		path = xstrdup(thread->io->named_path);
	else
		path = name_in_record(record, (record->flags & O_TMPFILE) == O_TMPFILE);
	struct open_file *open =
		open_file_create(thread->state, path, record->flags, record->offset);
	struct descriptor *descriptor =
		install(thread, record->header.time, record->fd, open, record->flags & O_CLOEXEC);
	descriptor->is_folded = fold_creation(thread, record, open->file);
	if (!thread->stream || descriptor->is_folded)
		return;
	define_handle(thread, descriptor, false);
	timeline_event(thread, SPOOL_IO_CREATE, record->header.time, FIELDS(descriptor->handle));
}

void descriptor_duplicate(struct thread *thread, uint64_t time, int old_fd, int new_fd,
			  bool close_on_exec)
{
	struct descriptor *old = descriptor_find(thread->process, old_fd);
	if (old_fd == new_fd)
		return;
	if (!old) {
		descriptor_close(thread, time, new_fd);
		return;
	}
	struct descriptor *copy = install(thread, time, new_fd, old->open, close_on_exec);
	if (!thread->stream || !descriptor_handle(thread, old))
		return;
	define_handle(thread, copy, false);
	timeline_event(thread, SPOOL_IO_DUPLICATE, time, FIELDS(old->handle, copy->handle));
}

/** Closes those from @p first to @p last, and with @p at_exec only the ones so marked. */
static void close_many(struct thread *thread, uint64_t time, int64_t first, int64_t last,
		       bool at_exec)
{
	id_list fds = { 0 };
	hash_map_for_each_pointer (struct descriptor, descriptor,
				   &thread->process->io->descriptors) {
		if (descriptor->fd >= first && descriptor->fd <= last &&
		    (!at_exec || descriptor->close_on_exec))
			array_append(&fds, descriptor->fd);
	}
	array_for_each (fd, &fds)
		descriptor_close(thread, time, *fd);
	array_free(&fds);
}

void descriptors_close_range(struct thread *thread, const struct io_record *record)
{
	if (!(record->flags & RANGE_SETS_CLOSE_ON_EXEC)) {
		close_many(thread, record->header.time, (uint32_t)record->fd, record->offset,
			   false);
		return;
	}
	hash_map_for_each_pointer (struct descriptor, descriptor,
				   &thread->process->io->descriptors) {
		if (descriptor->fd >= record->fd && descriptor->fd <= record->offset)
			descriptor->close_on_exec = true;
	}
}

static void inherit(struct process *child, uint64_t fd, struct open_file *open)
{
	if (hash_map_get(&child->io->inherited, fd, 0))
		return;
	open->references++;
	hash_map_put(&child->io->inherited, fd, 0, (uintptr_t)open);
}

void io_inherit(struct process *child, const struct process *parent)
{
	if (!parent)
		return;
	if (parent->io->working_folder && !child->io->working_folder)
		child->io->working_folder = xstrdup(parent->io->working_folder);
	hash_map_for_each_pointer (struct descriptor, descriptor, &parent->io->descriptors)
		inherit(child, (uint64_t)descriptor->fd, descriptor->open);
	hash_map_for_each (entry, &parent->io->inherited)
		inherit(child, entry->key[0], hash_map_entry_pointer(entry));
}

void io_exec(struct process *process)
{
	struct thread *thread = process->threads.items[0];
	close_many(thread, thread->last_time, 0, INT_MAX, true);
	hash_map_free(&process->io->submitted);
}

void io_forget_process(struct process *process)
{
	hash_map_for_each_pointer (struct descriptor, descriptor, &process->io->descriptors)
		descriptor_destroy(process->state, descriptor);
	hash_map_free(&process->io->descriptors);
	hash_map_for_each_pointer (struct open_file, open, &process->io->inherited)
		open_file_release(process->state, open);
	hash_map_free(&process->io->inherited);
	hash_map_free(&process->io->submitted);
	free(process->io->working_folder);
}
