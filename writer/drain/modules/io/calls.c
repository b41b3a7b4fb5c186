/* I/O calls as regions, and what each does to its process's descriptors. */
#include <fcntl.h>

#include "writer/drain/core/caller.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/io/operations.h"

/** A path grows with each relative chdir, so it needs a limit of its own. */
#define MAX_PATH_SIZE MIB

#define IO_CALL_NAME(name, effect) #name,
static const char *const call_names[] = { IO_CALLS(IO_CALL_NAME) };

/**
 * Closes the calls that a longjmp or a cancellation has left. One that is still running, under a
 * signal handler or a callback, has its frame higher on the stack.
 */
static void close_abandoned_calls(struct thread *thread, const struct io_record *record)
{
	const struct scope *scope = timeline_innermost(thread);
	while (scope && scope->type == SCOPE_IO_CALL && scope->key <= record->frame) {
		timeline_leave(thread, record->header.time, 0);
		scope = timeline_innermost(thread);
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
	const char *folder = descriptor ? descriptor->open->path : process->io->working_folder;
	bool joins = record->path[0] != '/' && folder && (descriptor || record->fd == AT_FDCWD) &&
		     strlen(folder) < MAX_PATH_SIZE;
	char *path = joins ? xasprintf("%s/%s", folder, record->path) : xstrdup(record->path);
	if (*path == '/')
		normalise(path);
	return path;
}

static bool has_event_on_handle(enum io_effect effect)
{
	return effect_is_operation(effect) || effect == EFFECT_SEEK || effect == EFFECT_DUPLICATE ||
	       effect == EFFECT_CLOSE || effect == EFFECT_CLOSE_RANGE;
}

/** The file that a call's region names, or 0 where an event's handle says it already. */
static uint32_t file_of_call(struct thread *thread, const struct io_record *record,
			     enum io_effect effect)
{
	const struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	if (effect == EFFECT_CLOSE && descriptor && descriptor->is_folded && !descriptor->handle)
		return descriptor->open->file;
	if (has_event_on_handle(effect))
		return 0;
	free(thread->io->named_path);
	thread->io->named_path = record->path[0] ? named_path(thread->process, record) : NULL;
	if (thread->io->named_path)
		return defs_file(&thread->state->defs, thread->io->named_path);
	return descriptor ? descriptor->open->file : 0;
}

static struct scope *enter_call(struct thread *thread, const struct io_record *record,
				uint32_t file)
{
	struct drain_state *state = thread->state;
	uint32_t *region = &state->io->regions[record->header.detail];
	if (unlikely(!*region))
		*region = defs_region(&state->defs, ROLE_FILE_IO, NAMING_PLAIN,
				      call_names[record->header.detail]);
	close_abandoned_calls(thread, record);
	struct caller caller;
	static const struct call_path_rules rules = { NULL, MAX_FRAMES_OF_FREQUENT_CALL };
	struct code_address address = find_caller(thread, record->caller, record->call_path, &rules,
						  record->header.time, &caller);
	uint32_t node = defs_node(&state->defs, caller.node, *region, address);
	struct scope scope = { .type = SCOPE_IO_CALL,
			       .opening = file ? SPOOL_ENTER_FILE : SPOOL_ENTER,
			       .fields = { node, file },
			       .key = record->frame,
			       .node = node,
			       .region = *region,
			       .directive.address = address,
			       .entry_frame = caller.entry_frame };
	return timeline_open(thread, record->header.time, &scope);
}

/** Says what a call counts as if it is folded: by its thread, or else by the drain. */
static void describe_totals(struct thread *thread, struct scope *call,
			    const struct io_record *record, enum io_effect effect)
{
	static const uint8_t operations[EFFECT_CHANGE_FOLDER + 1] = { [EFFECT_READ] = FOLDED_READ,
								      [EFFECT_WRITE] = FOLDED_WRITE,
								      [EFFECT_FLUSH] =
									      FOLDED_FLUSH };
	const struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	thread->io->last_fd = record->fd;
	call->totals.file = (uint32_t)call->fields[1];
	if (operations[effect] && descriptor) {
		call->requested = record->value > 0 ? (uint64_t)record->value : 0;
		call->totals =
			(struct totals_key){ .file = descriptor->open->file,
					     .operation = operations[effect],
					     .class = (uint8_t)size_class_of(call->requested) };
	}
	bool is_from_bpf = record->call_path == NO_CALL_PATH;
	call->is_foldable = (is_from_bpf && effect_can_be_folded(effect)) || effect == EFFECT_CLOSE;
}

static void note_folded_file(struct thread *thread, const struct scope *scope)
{
	/* A seek has no file in its totals. */
	bool may_move_offset = !scope->totals.file || scope->totals.operation != FOLDED_REGION;
	if (scope->type == SCOPE_IO_CALL && may_move_offset)
		operations_are_folded(thread, thread->io->last_fd);
}

static void begin_call(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	enum io_effect effect = io_effect_of(record->header.detail);
	struct scope *call = enter_call(thread, record, file_of_call(thread, record, effect));
	thread->io->has_folded_call = false;
	if (process_is_folded(thread->process))
		describe_totals(thread, call, record, effect);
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
	const char *path = descriptor ? descriptor->open->path : thread->io->named_path;
	free(thread->process->io->working_folder);
	thread->process->io->working_folder = path ? xstrdup(path) : NULL;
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

static void end_call(struct thread *thread, const void *data)
{
	const struct io_record *record = data;
	enum io_effect effect = io_effect_of(record->header.detail);
	uint64_t time = record->header.time;
	int error = io_error(record);
	timeline_leave_syscall(thread, time, error);
	struct scope *call = timeline_find(thread, SCOPE_IO_CALL, record->frame);
	if (!call && thread->io->has_folded_call)
		return;
	if (unlikely(!call))
		call = enter_call(thread, record, 0);
	timeline_close_from(thread, (size_t)(call - thread->scopes.items) + 1, time);
	operations_complete(thread, call, record, effect);
	if (!effect_is_operation(effect) && !error)
		apply_success(thread, call, record, effect);
	if (effect == EFFECT_RENAME && !error) {
		AUTO_FREE char *path = named_path(thread->process, record);
		timeline_leave_with_file(thread, time, defs_file(&thread->state->defs, path));
	} else {
		timeline_leave(thread, time, error);
	}
	/* BPF may hear of a call after perf does, and then the system call lies outside. */
	timeline_leave_syscall(thread, time, error);
}

/** Without --posix-io, the wrappers may still run, to count the bytes of sockets. */
static bool is_hidden(struct thread *thread, const struct record *record)
{
	(void)record;
	return thread->state->setup.settings->hides_io;
}

extern const struct drain_module io_drain_module;

/** BPF sends the same records as the library. */
static void observe_record(struct drain_state *state, const struct observation *seen)
{
	const struct record *record = (const void *)seen->data;
	struct thread *thread = thread_get(state, seen->pid, seen->tid, seen->time);
	if (record_fits(&io_drain_module.records[record->kind], record))
		io_drain_module.records[record->kind].take(thread, record);
}

static void forget_thread(struct thread *thread)
{
	free(thread->io->named_path);
}

static void finish(struct drain_state *state)
{
	if (state->setup.shm->processes_without_stdio)
		defs_note(&state->defs,
			  "bytes moved by stdio are missing: this C library's streams work in an "
			  "unknown way, or another tool has hooked them");
	hash_map_free(&state->io->open_files);
	string_set_free(&state->io->folded_files);
}

#define TAKE_IO(function) TAKE_WITH_DETAIL(function, struct io_record, IO_CALL_COUNT)

const struct drain_module io_drain_module = {
	.run_size = sizeof(struct io_run),
	.process_size = sizeof(struct io_process),
	.thread_size = sizeof(struct io_thread),
	.records[RECORD_IO_BEGIN] = TAKE_IO(begin_call),
	.records[RECORD_IO_END] = { .take = end_call,
				    .min_size = sizeof(struct io_record),
				    .detail_limit = IO_CALL_COUNT,
				    .ends_syscall_itself = true },
	.records[RECORD_IO_DESCRIPTOR] = TAKE_IO(descriptor_learn),
	.records[RECORD_IO_CREATED] = TAKE_IO(descriptor_create),
	.records[RECORD_IO_SUBMITTED] = TAKE_IO(operation_submit),
	.records[RECORD_IO_FINISHED] = TAKE_IO(operation_finish),
	.ignores = is_hidden,
	.observations[OBSERVED_IO] = observe_record,
	.site_bound = note_folded_file,
	.fork = io_inherit,
	.exec = io_exec,
	.thread_exit = forget_thread,
	.process_exit = io_forget_process,
	.finish = finish,
};
