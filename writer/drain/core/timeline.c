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
	thread->kept_events++;
	if (thread->stream)
		spool_event(thread->stream, kind, time, fields);
}

static void show_cpu(struct thread *thread, uint64_t time, int cpu)
{
	if (thread->shown_cpu != cpu)
		write_event(thread, SPOOL_ON_CPU, time, FIELDS((uint64_t)cpu + 1));
	thread->shown_cpu = cpu;
	if (cpu == NO_CPU)
		return;
	if (cpu != thread->last_shown_cpu && thread->unseen_migrations > 0)
		thread->unseen_migrations--;
	thread->last_shown_cpu = cpu;
}

void timeline_catch_up(struct thread *thread, size_t depth, uint64_t time)
{
	for (size_t i = depth; i < thread->scopes.count; i++)
		write_event(thread, thread->scopes.items[i].opening, time,
			    thread->scopes.items[i].fields);
	CALL_HOOKS(thread->state, thread_shown, thread, time);
	thread->last_time = thread->off_since = time;
	thread->off_node = thread->off_parent = 0;
	thread->wait = (struct known_wait){ 0 };
	thread->shown_cpu = NOT_SHOWN;
	thread->unseen_migrations = 0;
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

uint32_t timeline_observed_node(const struct thread *thread)
{
	const scope_list *own = &thread->scopes, *folded = scopes_of(thread);
	size_t shared = 0;
	while (shared < min_u64(own->count, folded->count) &&
	       own->items[shared].node == folded->items[shared].node)
		shared++;
	if (shared == own->count)
		return folded->count ? folded->items[folded->count - 1].node : ROOT_NODE;
	/* A folded task is not below the task that it interrupts, but that one stays open here. */
	uint32_t node = timeline_node(thread);
	size_t task = folded->count;
	while (task > 0 && !folded->items[task - 1].task)
		task--;
	enum scope_type innermost = own->items[own->count - 1].type;
	if (!task || (innermost != SCOPE_CONSTRUCT && innermost != SCOPE_USER))
		return node;
	for (const struct scope *scope = &folded->items[task - 1];
	     scope < folded->items + folded->count; scope++) {
		if (scope->region)
			node = defs_node(&thread->state->defs, node, scope->region,
					 scope->directive.address);
	}
	return node;
}

uint32_t timeline_off_cpu_node(const struct thread *thread)
{
	struct drain_state *state = thread->state;
	uint32_t region =
		thread->cpu_state == CPU_BLOCKED ? state->blocked_region : state->preempted_region;
	uint32_t parent = thread->off_parent ? thread->off_parent : timeline_node(thread);
	return defs_node(&state->defs, thread->wait.node ? thread->wait.node : parent, region,
			 NO_ADDRESS);
}

/*
 * Time off the CPU is written only once something follows it. A thread may take an event's time,
 * lose the CPU, and commit the event afterwards; this way that event still comes first.
 */
void timeline_show_off_cpu(struct thread *thread, uint64_t time)
{
	if (!thread_is_off_cpu(thread) || thread->off_node || thread->off_since >= time)
		return;
	thread->off_node = timeline_off_cpu_node(thread);
	show_cpu(thread, thread->off_since, NO_CPU);
	write_event(thread, thread->wait.node ? SPOOL_ENTER_WAIT : SPOOL_ENTER, thread->off_since,
		    FIELDS(thread->off_node, thread->wait.period, thread->wait.holder));
}

void timeline_interrupt_off_cpu(struct thread *thread, uint64_t time)
{
	timeline_show_off_cpu(thread, time);
	if (thread->off_node)
		write_event(thread, SPOOL_LEAVE, time, FIELDS(thread->off_node));
	thread->off_node = thread->off_parent = 0;
	thread->wait = (struct known_wait){ 0 };
	thread->off_since = max_u64(thread->off_since, time);
}

static bool fold_off_cpu(struct thread *thread, uint64_t time, int cpu)
{
	if (!thread_is_off_cpu(thread) || !process_is_folded(thread->process))
		return false;
	if (thread->off_node || thread->wait.node || thread->off_since >= time || !thread->stream ||
	    thread->shown_cpu < 0)
		return false;
	struct totals_key key = { .node = timeline_off_cpu_node(thread) };
	struct fold_totals *totals =
		totals_fold(&thread->totals, &thread->state->budget, key, thread->off_since, time);
	if (!totals)
		return false;
	/* The next event that names the CPU will show one of the changes. */
	int64_t unseen = thread->unseen_migrations - (cpu != thread->last_shown_cpu);
	if (unseen > 0) {
		totals->values[TOTAL_MIGRATIONS] += (uint64_t)unseen;
		thread->unseen_migrations -= unseen;
	}
	thread->off_parent = 0;
	return true;
}

void timeline_on_cpu(struct thread *thread, uint64_t time, int cpu)
{
	if (!thread->state->setup.scheduling)
		return;
	if (thread->cpu_state != CPU_UNKNOWN && cpu != thread->cpu &&
	    thread->shown_cpu != NOT_SHOWN)
		thread->unseen_migrations++;
	bool is_folded = fold_off_cpu(thread, time, cpu);
	if (!is_folded)
		timeline_interrupt_off_cpu(thread, time);
	thread->cpu_state = CPU_RUNNING;
	thread->cpu = cpu;
	thread->last_time = max_u64(thread->last_time, time);
	if (!is_folded)
		show_cpu(thread, time, cpu);
}

void timeline_off_cpu(struct thread *thread, uint64_t time, enum cpu_state state)
{
	if (!thread->state->setup.scheduling || thread->cpu_state == state)
		return;
	timeline_interrupt_off_cpu(thread, time);
	thread->cpu_state = state;
	thread->last_time = thread->off_since = max_u64(thread->last_time, time);
	thread->process->events += 2;
	if (thread->state->folded_scopes)
		thread->off_parent = timeline_observed_node(thread);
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
	bool is_call = scope->type == SCOPE_IO_CALL || scope->type == SCOPE_SYSCALL ||
		       scope->type == SCOPE_RUNTIME_CALL;
	bool has_mark = is_call && process_is_folded(thread->process) && thread->stream &&
			!thread_is_off_cpu(thread);
	struct spool_mark mark = has_mark ? spool_mark(thread->stream) : (struct spool_mark){ 0 };
	timeline_event(thread, scope->opening, time, scope->fields);
	array_append(&thread->scopes, *scope);
	struct scope *opened = &thread->scopes.items[thread->scopes.count - 1];
	if (has_mark) {
		opened->has_mark = true;
		opened->mark = mark;
		opened->start = time;
		opened->kept_events = thread->kept_events;
	}
	return opened;
}

bool timeline_fold(struct thread *thread, uint64_t time, int error)
{
	const struct scope *scope = &thread->scopes.items[thread->scopes.count - 1];
	bool has_only_own_events = scope->has_mark && scope->kept_events == thread->kept_events;
	if (!has_only_own_events || !thread->stream || thread_is_off_cpu(thread) ||
	    !spool_can_rewind(thread->stream, &scope->mark))
		return false;
	struct totals_key key = scope->totals;
	key.node = scope->node;
	struct fold_totals *totals =
		totals_fold(&thread->totals, &thread->state->budget, key, scope->start, time);
	if (!totals)
		return false;
	totals->values[TOTAL_BYTES] += scope->bytes;
	totals->values[TOTAL_REQUESTED] += scope->requested;
	totals->values[TOTAL_FAILURES] += error != 0;
	spool_rewind(thread->stream, &scope->mark);
	thread->kept_events--;
	thread->last_time = max_u64(thread->last_time, time);
	thread->scopes.count--;
	return true;
}

struct scope *timeline_enter(struct thread *thread, uint64_t time, enum scope_type type,
			     uint64_t key, uint32_t region)
{
	uint32_t node = defs_node(&thread->state->defs, timeline_node(thread), region, NO_ADDRESS);
	struct scope scope = { .type = type,
			       .opening = SPOOL_ENTER,
			       .fields = { node },
			       .key = key,
			       .node = node,
			       .region = region,
			       .is_foldable = type == SCOPE_SYSCALL };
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
	if (unlikely(scope->is_foldable) && timeline_fold(thread, time, error))
		return;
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

void timeline_write_totals(struct thread *thread, uint64_t time, bool is_final)
{
	struct spool_stream *stream = thread->stream ? thread->stream : thread->paused.stream;
	if (!stream || !thread->totals.entries.count)
		return;
	if (!is_final) {
		totals_write_provisionally(&thread->totals, stream, time);
		return;
	}
	/* What has begun before must be written before. Totals do not end it. */
	if (thread->totals.has_news) {
		timeline_show_off_cpu(thread, time);
		pause_show(thread, time);
		thread->kept_events++;
	}
	totals_write(&thread->totals, stream, time);
}

void timeline_end(struct thread *thread, uint64_t time)
{
	timeline_write_totals(thread, time, true);
	totals_free(&thread->totals);
	if (thread->paused.stream) {
		pause_interrupt(thread, time);
		thread->stream = thread->paused.stream;
		thread->cpu_state = CPU_UNKNOWN;
	}
	timeline_event(thread, SPOOL_THREAD_END, time, NULL);
	if (thread->stream)
		spool_stream_close(thread->stream);

	array_free(&thread->scopes);
}
