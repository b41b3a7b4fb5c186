/* I/O calls as regions, and what each does to its process's descriptors. */
#include <fcntl.h>

#include "writer/drain/io/operations.h"
#include "writer/drain/stacks.h"
#include "writer/drain/syscalls.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

/** A path grows with each relative chdir, so it needs a limit of its own. */
#define MAX_PATH_SIZE MIB

#define IO_CALL_ROW(name, effect) { #name, EFFECT_##effect },
static const struct {
	const char *name;
	enum io_effect effect;
} calls[] = { IO_CALLS(IO_CALL_ROW) };

/**
 * Closes the calls that a longjmp or a cancellation has left. One that is still running, under a
 * signal handler or a callback, has its frame higher on the stack.
 */
static void close_abandoned_calls(struct thread *thread, const struct io_record *record)
{
	while (thread->scopes.count) {
		const struct scope *scope = &thread->scopes.items[thread->scopes.count - 1];
		if (scope->type != SCOPE_IO_CALL || scope->key > record->frame)
			break;
		timeline_leave(thread, record->header.time, 0);
	}
}

/** Removes ".", ".." and empty parts from an absolute path, without a look at the disk. */
static void normalise(char *path)
{
	char *end = path;
	for (const char *part = path; *(part += strspn(part, "/"));) {
		size_t length = strcspn(part, "/");
		if (length == 2 && part[0] == '.' && part[1] == '.') {
			while (end > path && *--end != '/')
				;
		} else if (length != 1 || part[0] != '.') {
			*end++ = '/';
			end = (char *)memmove(end, part, length) + length;
		}
		part += length;
	}
	if (end == path)
		end++;
	*end = '\0';
}

/** The absolute path that a record names, as far as it is known. The caller frees it. */
static char *named_path(const struct process *process, const struct io_record *record)
{
	const struct descriptor *descriptor = descriptor_find(process, record->fd);
	const char *folder = descriptor ? descriptor->open->path : process->io.working_folder;
	bool joins = record->path[0] != '/' && folder && (descriptor || record->fd == AT_FDCWD) &&
		     strlen(folder) < MAX_PATH_SIZE;
	char *path = joins ? xasprintf("%s/%s", folder, record->path) : xstrdup(record->path);
	if (*path == '/')
		normalise(path);
	return path;
}

/** The file that a call's region names, or 0. An operation's handle says it already. */
static uint32_t file_of_call(struct thread *thread, const struct io_record *record,
			     enum io_effect effect)
{
	if (effect >= EFFECT_READ && effect <= EFFECT_CLOSE_RANGE && effect != EFFECT_CONTROL)
		return 0;
	free(thread->io.named_path);
	thread->io.named_path = record->path[0] ? named_path(thread->process, record) : NULL;
	if (thread->io.named_path)
		return catalog_file(&thread->model->catalog, thread->io.named_path);
	const struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	return descriptor ? descriptor->open->file : 0;
}

/** Without a path, only the return address is known. @return The place of the call. */
static struct site find_caller(struct thread *thread, const struct io_record *record,
			       struct caller *ret)
{
	static const struct path_rules rules = { NULL, MAX_FRAMES_OF_FREQUENT_CALL };
	/* First, as it may read the mappings that a new path needs. */
	struct site site = process_call_site(thread->process, record->caller, record->header.time);
	*ret = call_path_resolve(thread, record->call_path, &rules, record->header.time);
	if (likely(ret->path && ret->path->count > 0))
		return ret->path->site;
	if (is_tracer(site.module))
		return (struct site){ 0 };
	/* BPF's records never have a path. */
	if (record->call_path == NO_CALL_PATH || !site.module)
		return site;
	uint32_t gap = stack_truncated(thread->model, timeline_node(thread));
	ret->node = catalog_node(&thread->model->catalog, gap, 0, site);
	ret->anchor = (struct anchor){ .call = { site.module, site.offset, 0 } };
	return site;
}

static struct scope *enter_call(struct thread *thread, const struct io_record *record,
				uint32_t file)
{
	struct model *model = thread->model;
	uint32_t *region = &model->io.regions[record->header.detail];
	if (unlikely(!*region))
		*region = catalog_region(&model->catalog, ROLE_FILE_IO, NAMING_PLAIN,
					 calls[record->header.detail].name);
	close_abandoned_calls(thread, record);
	struct caller caller;
	struct site site = find_caller(thread, record, &caller);
	uint32_t node = catalog_node(&model->catalog, caller.node, *region, site);
	return timeline_open(thread, record->header.time,
			     &(struct scope){ SCOPE_IO_CALL,
					      file ? SPOOL_ENTER_FILE : SPOOL_ENTER,
					      { node, file },
					      record->frame,
					      .node = node,
					      .anchor = caller.anchor });
}

static void begin_call(struct thread *thread, const struct io_record *record, enum io_effect effect)
{
	struct scope *call = enter_call(thread, record, file_of_call(thread, record, effect));
	operations_begin(thread, call, record, effect);
	/* Now, as another thread may get the number before this call returns. */
	if (effect == EFFECT_CLOSE)
		descriptor_close(thread, record->header.time, record->fd);
	else if (effect == EFFECT_CLOSE_RANGE)
		descriptors_close_range(thread, record);
}

static void control(struct thread *thread, struct descriptor *descriptor,
		    const struct io_record *record)
{
	int command = record->flags, argument = (int)record->offset;
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		descriptor_duplicate(thread, record->header.time, record->fd, (int)record->value,
				     command == F_DUPFD_CLOEXEC);
	else if (descriptor && command == F_SETFD)
		descriptor->close_on_exec = argument & FD_CLOEXEC;
	else if (descriptor && command == F_SETFL)
		descriptor->open->flags =
			(descriptor->open->flags & ~O_APPEND) | (argument & O_APPEND);
}

static void seek(struct thread *thread, struct descriptor *descriptor,
		 const struct io_record *record)
{
	descriptor->open->offset = record->value;
	if (descriptor_handle(thread, descriptor) && (unsigned)record->flags <= SEEK_HOLE)
		timeline_event(thread, SPOOL_IO_SEEK, record->header.time,
			       FIELDS(descriptor->handle, (uint64_t)record->offset,
				      (uint64_t)record->flags, (uint64_t)record->value));
}

static void change_folder(struct thread *thread, const struct descriptor *descriptor)
{
	const char *path = descriptor ? descriptor->open->path : thread->io.named_path;
	free(thread->process->io.working_folder);
	thread->process->io.working_folder = path ? xstrdup(path) : NULL;
}

static void apply_success(struct thread *thread, const struct scope *call,
			  const struct io_record *record, enum io_effect effect)
{
	uint64_t time = record->header.time;
	struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	if (effect == EFFECT_SEEK && descriptor)
		seek(thread, descriptor, record);
	else if (effect == EFFECT_DUPLICATE)
		descriptor_duplicate(thread, time, record->fd, (int)record->value,
				     record->flags & O_CLOEXEC);
	else if (effect == EFFECT_CONTROL)
		control(thread, descriptor, record);
	else if (effect == EFFECT_DELETE && call->fields[1])
		timeline_event(thread, SPOOL_IO_DELETE, time, &call->fields[1]);
	else if (effect == EFFECT_CHANGE_FOLDER)
		change_folder(thread, descriptor);
}

static void end_call(struct thread *thread, const struct io_record *record, enum io_effect effect)
{
	uint64_t time = record->header.time;
	int error = io_error(record);
	syscall_leave(thread, time, error);
	struct scope *call = timeline_find(thread, SCOPE_IO_CALL, record->frame);
	if (unlikely(!call))
		call = enter_call(thread, record, 0);
	timeline_close_from(thread, (size_t)(call - thread->scopes.items) + 1, time);
	operations_complete(thread, call, record, effect);
	if (effect > EFFECT_COPY && !error)
		apply_success(thread, call, record, effect);
	if (effect == EFFECT_RENAME && !error) {
		AUTO_FREE char *path = named_path(thread->process, record);
		timeline_leave_with_file(thread, time, catalog_file(&thread->model->catalog, path));
	} else {
		timeline_leave(thread, time, error);
	}
	/* BPF may hear of a call after perf does, and then the system call lies outside. */
	syscall_leave(thread, time, error);
}

bool io_take_record(struct thread *thread, const struct io_record *record)
{
	if (record->header.size < sizeof(*record) || record->header.detail >= IO_CALL_COUNT)
		return false;
	enum io_effect effect = calls[record->header.detail].effect;
	switch (record->header.kind) {
	case RECORD_IO_BEGIN:
		begin_call(thread, record, effect);
		break;
	case RECORD_IO_END:
		end_call(thread, record, effect);
		break;
	case RECORD_IO_DESCRIPTOR:
		descriptor_learn(thread, record);
		break;
	case RECORD_IO_CREATED:
		descriptor_create(thread, record, thread->io.named_path);
		break;
	case RECORD_IO_SUBMITTED:
		operation_submit(thread, record);
		break;
	default:
		operation_finish(thread, record);
		break;
	}
	return true;
}
