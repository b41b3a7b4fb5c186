#include "writer/drain/io.h"

#include "writer/drain/descriptors.h"
#include "writer/drain/tasks.h"
#include "writer/drain/timeline.h"

#define IO_CALL_ROW(name, effect) { #name, EFFECT_##effect },
static const struct {
	const char *name;
	enum io_effect effect;
} calls[] = { IO_CALLS(IO_CALL_ROW) };

/**
 * Closes the calls that a longjmp or a cancellation has left. One that is still running, under a
 * signal handler, has its frame higher on the stack.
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

/** The absolute path that a call names. The caller frees it. */
static char *named_path(const struct thread *thread, const struct io_record *record)
{
	const struct descriptor *folder = descriptor_find(thread->process, record->fd);
	if (record->path[0] == '/' || !folder)
		return xstrdup(record->path);
	return xasprintf("%s/%s", folder->path, record->path);
}

static struct scope *enter_call(struct thread *thread, const struct io_record *record,
				const char *path)
{
	struct model *model = thread->model;
	uint32_t *region = &model->io_regions[record->header.detail];
	if (unlikely(!*region))
		*region = catalog_region(&model->catalog, ROLE_FILE_IO, NAMING_PLAIN,
					 calls[record->header.detail].name);
	uint64_t time = record->header.time;
	close_abandoned_calls(thread, record);
	uint32_t node = catalog_node(&model->catalog, timeline_node(thread), *region,
				     process_call_site(thread->process, record->caller, time));
	uint32_t file = path ? catalog_file(&model->catalog, path) : 0;
	return timeline_open(thread, time,
			     &(struct scope){ SCOPE_IO_CALL,
					      file ? SPOOL_ENTER_FILE : SPOOL_ENTER,
					      { node, file },
					      record->frame,
					      .node = node });
}

static void begin_operation(struct thread *thread, struct scope *scope,
			    const struct io_record *record, enum io_effect effect)
{
	struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	if (!descriptor || !descriptor_handle(thread, descriptor))
		return;
	scope->operation_handle = descriptor->handle;
	/* Threads share handles, so their ids for operations must differ. */
	scope->operation_id = (uint64_t)thread->id << 16 | (thread->scopes.count & 0xffff);
	int64_t offset = record->offset == NO_OFFSET ? descriptor->offset : record->offset;
	timeline_event(thread, SPOOL_IO_BEGIN, record->header.time,
		       FIELDS(descriptor->handle,
			      effect == EFFECT_READ ? IO_MODE_READ : IO_MODE_WRITE,
			      record->value > 0 ? (uint64_t)record->value : 0, (uint64_t)offset + 1,
			      scope->operation_id));
}

static void complete_operation(struct thread *thread, struct scope *scope,
			       const struct io_record *record, enum io_effect effect, int error)
{
	if (!scope->operation_handle)
		begin_operation(thread, scope, record, effect);
	uint64_t bytes = error ? 0 : (uint64_t)record->value;
	if (scope->operation_handle)
		timeline_event(thread, SPOOL_IO_COMPLETE, record->header.time,
			       FIELDS(scope->operation_handle, bytes, (uint64_t)error,
				      scope->operation_id));
	scope->operation_handle = 0;
	struct descriptor *descriptor = descriptor_find(thread->process, record->fd);
	if (descriptor && descriptor->offset != NO_OFFSET && record->offset == NO_OFFSET)
		descriptor->offset = (int64_t)((uint64_t)descriptor->offset + bytes);
}

static void begin_call(struct thread *thread, const struct io_record *record, enum io_effect effect)
{
	AUTO_FREE char *path = effect == EFFECT_OPEN ? named_path(thread, record) : NULL;
	struct scope *scope = enter_call(thread, record, path);
	if (effect == EFFECT_READ || effect == EFFECT_WRITE)
		begin_operation(thread, scope, record, effect);
	/* Now, as another thread may get the number before this call returns. */
	if (effect == EFFECT_CLOSE)
		descriptor_close(thread, record->header.time, record->fd);
}

static void end_call(struct thread *thread, const struct io_record *record, enum io_effect effect)
{
	uint64_t time = record->header.time;
	struct scope *scope = timeline_find(thread, SCOPE_IO_CALL, record->frame);
	if (unlikely(!scope))
		scope = enter_call(thread, record, NULL);
	timeline_close_from(thread, (size_t)(scope - thread->scopes.items) + 1, time);
	int error = record->value < 0 ? (int)(-(uint64_t)record->value & 0xfff) : 0;
	if (effect == EFFECT_READ || effect == EFFECT_WRITE)
		complete_operation(thread, scope, record, effect, error);
	if (effect == EFFECT_OPEN && !error)
		descriptor_open(thread, time, (int)record->value, record->path, record->flags);
	timeline_leave(thread, time, error);
}

void io_take_record(struct thread *thread, const struct io_record *record)
{
	enum io_effect effect = calls[record->header.detail].effect;
	if (record->header.kind == RECORD_IO_BEGIN)
		begin_call(thread, record, effect);
	else if (record->header.kind == RECORD_IO_END)
		end_call(thread, record, effect);
	else
		descriptor_learn(thread, record->header.time, record->fd, record->path,
				 record->flags, record->offset);
}
