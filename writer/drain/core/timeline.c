#include "writer/drain/core/timeline.h"

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/locations.h"
#include "writer/drain/core/pause.h"

/** Deeper scopes replace the innermost: such nesting means that ends were lost. */
#define MAX_SCOPES 65536
#define NOT_SHOWN (-2)

void timeline_init(struct drain_state *state)
{
	state->blocked_region = defs_artificial_region(&state->defs, BLOCKED_NAME);
	state->preempted_region = defs_artificial_region(&state->defs, PREEMPTED_NAME);
}

static void write_event(struct thread *thread, enum spool_kind kind, uint64_t time,
			const uint64_t *fields)
{
	if (thread->stream)
		spool_event(thread->stream, kind, time, fields);
}

static void show_cpu(struct thread *thread, uint64_t time, int cpu)
{
	if (thread->shown_cpu != cpu)
		write_event(thread, SPOOL_ON_CPU, time, FIELDS((uint64_t)cpu + 1));
	thread->shown_cpu = cpu;
}

void timeline_catch_up(struct thread *thread, size_t depth, uint64_t time)
{
	for (size_t i = depth; i < thread->scopes.count; i++)
		write_event(thread, thread->scopes.items[i].opening, time,
			    thread->scopes.items[i].fields);
	CALL_HOOKS(thread->state, thread_shown, thread, time);
	thread->last_time = thread->off_since = time;
	thread->off_node = 0;
	thread->shown_cpu = NOT_SHOWN;
	if (thread->cpu_state == CPU_RUNNING)
		show_cpu(thread, time, thread->cpu);
}

void timeline_start_stream(struct thread *thread, uint64_t time)
{
	thread_define(thread);
	thread->stream = spool_stream_open(thread->state->defs.spool, thread->id);
	write_event(thread, SPOOL_THREAD_BEGIN, time, NULL);
	if (thread->process->pause)
		pause_hide(thread, time, 0);
	timeline_catch_up(thread, 0, time);
}

/*
 * Time off the CPU is written only once something follows it. A thread may take an event's time,
 * lose the CPU, and commit the event afterwards; this way that event still comes first.
 */
void timeline_show_off_cpu(struct thread *thread, uint64_t time)
{
	if (!thread_is_off_cpu(thread) || thread->off_node || thread->off_since >= time)
		return;
	struct drain_state *state = thread->state;
	uint32_t region =
		thread->cpu_state == CPU_BLOCKED ? state->blocked_region : state->preempted_region;
	thread->off_node = defs_node(&state->defs, timeline_node(thread), region, NO_ADDRESS);
	show_cpu(thread, thread->off_since, NO_CPU);
	write_event(thread, SPOOL_ENTER, thread->off_since, FIELDS(thread->off_node));
}

void timeline_interrupt_off_cpu(struct thread *thread, uint64_t time)
{
	timeline_show_off_cpu(thread, time);
	if (thread->off_node)
		write_event(thread, SPOOL_LEAVE, time, FIELDS(thread->off_node));
	thread->off_node = 0;
	thread->off_since = max_u64(thread->off_since, time);
}

void timeline_on_cpu(struct thread *thread, uint64_t time, int cpu)
{
	if (!thread->state->setup.scheduling)
		return;

	timeline_interrupt_off_cpu(thread, time);
	thread->cpu_state = CPU_RUNNING;
	thread->cpu = cpu;
	thread->last_time = max_u64(thread->last_time, time);
	show_cpu(thread, time, cpu);
}

void timeline_off_cpu(struct thread *thread, uint64_t time, enum cpu_state state)
{
	if (!thread->state->setup.scheduling || thread->cpu_state == state)
		return;
	timeline_interrupt_off_cpu(thread, time);
	thread->cpu_state = state;
	thread->last_time = thread->off_since = max_u64(thread->last_time, time);
}

static inline void note_boundary(struct thread *thread, const struct scope *scope, uint64_t time)
{
	if (unlikely(thread->state->at_region_boundary) &&
	    (scope->type == SCOPE_CONSTRUCT || scope->type == SCOPE_USER))
		thread->state->at_region_boundary(thread, time);
}

struct scope *timeline_open(struct thread *thread, uint64_t time, const struct scope *scope)
{
	if (unlikely(thread->scopes.count == MAX_SCOPES))
		timeline_leave(thread, time, 0);
	note_boundary(thread, scope, time);
	timeline_event(thread, scope->opening, time, scope->fields);
	array_append(&thread->scopes, *scope);
	return &thread->scopes.items[thread->scopes.count - 1];
}

struct scope *timeline_enter(struct thread *thread, uint64_t time, enum scope_type type,
			     uint64_t key, uint32_t region)
{
	uint32_t node = defs_node(&thread->state->defs, timeline_node(thread), region, NO_ADDRESS);
	struct scope scope = {
		.type = type, .opening = SPOOL_ENTER, .fields = { node }, .key = key, .node = node
	};
	return timeline_open(thread, time, &scope);
}

struct scope *timeline_find(struct thread *thread, enum scope_type type, uint64_t key)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		struct scope *scope = &thread->scopes.items[i];
		if (scope->type == type && scope->key == key)
			return scope;
	}
	return NULL;
}

void timeline_cancel_operations(struct thread *thread, struct scope *scope, uint64_t time)
{
	for (size_t i = 0; i < COUNT_OF(scope->operation_handles); i++) {
		if (scope->operation_handles[i])
			timeline_event(thread, SPOOL_IO_CANCEL, time,
				       FIELDS(scope->operation_handles[i],
					      timeline_operation_id(thread, scope, i)));
		scope->operation_handles[i] = 0;
	}
}

static inline void close_innermost(struct thread *thread, enum spool_kind closing, uint64_t time,
				   uint64_t detail)
{
	const uint64_t *fields = FIELDS(timeline_node(thread), detail);
	struct paused_thread *paused = &thread->paused;
	timeline_event(thread, closing, time, fields);
	if (unlikely(paused->stream) && paused->shown_scopes == thread->scopes.count) {
		pause_interrupt(thread, time);
		spool_event(paused->stream, closing, time, fields);
		paused->shown_scopes--;
	}
	thread->scopes.count--;
}

void timeline_leave(struct thread *thread, uint64_t time, int error)
{
	struct scope *scope = timeline_innermost(thread);
	if (unlikely(scope->operation_handles[0] | scope->operation_handles[1]))
		timeline_cancel_operations(thread, scope, time);
	note_boundary(thread, scope, time);
	enum spool_kind closing = error ? SPOOL_LEAVE_FAILED : SPOOL_LEAVE;
	if (scope->opening == SPOOL_FORK)
		closing = SPOOL_JOIN;
	else if (scope->opening == SPOOL_TEAM_BEGIN)
		closing = SPOOL_TEAM_END;
	close_innermost(thread, closing, time, (uint64_t)error);
}

void timeline_leave_with_file(struct thread *thread, uint64_t time, uint32_t file)
{
	close_innermost(thread, SPOOL_LEAVE_FILE, time, file);
}

void timeline_close_from(struct thread *thread, size_t depth, uint64_t time)
{
	while (thread->scopes.count > depth)
		timeline_leave(thread, time, 0);
}

void timeline_close(struct thread *thread, const struct scope *scope, uint64_t time)
{
	if (scope)
		timeline_close_from(thread, (size_t)(scope - thread->scopes.items), time);
}

void timeline_end(struct thread *thread, uint64_t time)
{
	if (thread->paused.stream) {
		pause_interrupt(thread, time);
		thread->stream = thread->paused.stream;
		thread->cpu_state = CPU_UNKNOWN;
	}
	timeline_event(thread, SPOOL_THREAD_END, time, NULL);
	if (thread->stream)
		spool_stream_close(thread->stream);
	if (thread->metric_stream)
		spool_stream_close(thread->metric_stream);
	array_free(&thread->scopes);
}
