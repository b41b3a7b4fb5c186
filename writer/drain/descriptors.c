#include "writer/drain/descriptors.h"

#include <fcntl.h>

#include "writer/drain/timeline.h"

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
	struct model *model = thread->model;
	descriptor->handle = ++model->handle_count;
	uint32_t file = catalog_file(&model->catalog, descriptor->path);
	spool_define(model->catalog.spool, SPOOL_HANDLE,
		     FIELDS(descriptor->handle, file, thread->process->id, (uint64_t)descriptor->fd,
			    portable_flags(descriptor->flags), inherited),
		     NULL, 0);
}

uint32_t descriptor_handle(struct thread *thread, struct descriptor *descriptor)
{
	if (unlikely(!descriptor->handle) && thread->stream)
		define_handle(thread, descriptor, true);
	return descriptor->handle;
}

static void descriptor_free(struct descriptor *descriptor)
{
	free(descriptor->path);
	free(descriptor);
}

void descriptor_close(struct thread *thread, uint64_t time, int fd)
{
	struct descriptor *descriptor = descriptor_find(thread->process, fd);
	if (!descriptor)
		return;
	if (descriptor_handle(thread, descriptor))
		timeline_event(thread, SPOOL_IO_DESTROY, time, FIELDS(descriptor->handle));
	table_remove(&thread->process->descriptors, (uint64_t)fd, 0);
	descriptor_free(descriptor);
}

static struct descriptor *replace(struct thread *thread, uint64_t time, int fd, const char *path,
				  int flags, int64_t offset)
{
	descriptor_close(thread, time, fd);
	struct descriptor *descriptor = xcalloc(1, sizeof(*descriptor));
	*descriptor = (struct descriptor){ *path ? xstrdup(path) : xasprintf("fd:[%d]", fd), fd,
					   flags, .offset = offset };
	table_put(&thread->process->descriptors, (uint64_t)fd, 0, (uintptr_t)descriptor);
	return descriptor;
}

void descriptor_learn(struct thread *thread, uint64_t time, int fd, const char *path, int flags,
		      int64_t offset)
{
	struct descriptor *known = descriptor_find(thread->process, fd);
	if (known && strcmp(known->path, path) == 0)
		known->offset = offset;
	else
		replace(thread, time, fd, path, flags, offset);
}

void descriptor_open(struct thread *thread, uint64_t time, int fd, const char *path, int flags)
{
	struct descriptor *descriptor = replace(thread, time, fd, path, flags, 0);
	if (!thread->stream)
		return;
	define_handle(thread, descriptor, false);
	timeline_event(thread, SPOOL_IO_CREATE, time, FIELDS(descriptor->handle));
}

void descriptors_forget_all(struct process *process)
{
	table_for_each (entry, &process->descriptors)
		descriptor_free((void *)(uintptr_t)entry->value);
	table_free(&process->descriptors);
}
