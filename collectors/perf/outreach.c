#include "collectors/perf/outreach.h"

#include "collectors/perf/describe.h"

#define LOOK_AGAIN_NS (10 * NS_PER_MS)
/** A creator of so many that the library did not see is likely to go on. */
#define MAX_UNAIDED_CHILDREN 4

static int open_inherited(struct outreach *outreach, struct task *task, bool at_exec)
{
	int error = sources_open_inherited(&outreach->sources, task->tid, at_exec);
	if (error)
		return error;
	task->event_mode = EVENT_MODE_INHERITED;
	task->source = outreach->sources.newest;
	/* No fork sleeps interruptibly while it copies a task. */
	struct task_status status;
	task->may_be_in_fork =
		!at_exec && task_status_read(task->pid, task->tid, &status) && status.state != 'S';
	task->inheritable_since = trace_time(outreach->clock);
	if (!at_exec)
		outreach->look_again_at = task->inheritable_since + LOOK_AGAIN_NS;
	return 0;
}

void outreach_open(struct outreach *outreach, struct task *task, bool at_exec)
{
	task->event_mode = EVENT_MODE_NONE;
	if (!outreach->can_open)
		return;
	struct sources *sources = &outreach->sources;
	task->error = sources_open_own(sources, task->tid, at_exec);
	if (task->error == ENOBUFS) {
		task->error = open_inherited(outreach, task, at_exec);
		if (!task->error)
			return;
		bool limited = task->error == ENOBUFS || task->error == EMFILE;
		int last = limited ? sources_open_small(sources, task->tid, at_exec) : task->error;
		task->error = last == ENOBUFS ? task->error : last;
	}
	if (!task->error) {
		task->event_mode = EVENT_MODE_OWN;
		task->source = sources->newest;
	} else if (task->error == EACCES) {
		task->event_mode = EVENT_MODE_DENIED;
	}
}

void outreach_promote(struct outreach *outreach, struct task *task)
{
	if (outreach->can_open && task->event_mode == EVENT_MODE_OWN && !task->ended)
		open_inherited(outreach, task, false);
}

/* A family for each child would cost each a descriptor and a call for every CPU. */
void outreach_consider_creator(struct outreach *outreach, const struct task *child, bool unaided)
{
	struct task *creator = roster_find(&outreach->roster, child->creator);
	if (!creator)
		return;
	creator->unaided_children += unaided;
	if (child->event_mode == EVENT_MODE_INHERITED ||
	    creator->unaided_children >= MAX_UNAIDED_CHILDREN)
		outreach_promote(outreach, creator);
}

/** Perf lets go of a process that gains privileges or runs a binary that it may not read. */
static bool needs_events(struct outreach *outreach, struct task *task)
{
	struct task_status status;
	if (!task->ended)
		return task->event_mode == EVENT_MODE_UNKNOWN;
	if (!task_status_read(task->pid, task->tid, &status) || status.exiting)
		return false;
	sources_read(&outreach->sources);
	if (!task->ended)
		return false;
	roster_add(&outreach->roster, task->pid, task->tid, trace_time(outreach->clock));
	return true;
}

static void expect_if_new(struct outreach *outreach, int pid, int tid)
{
	struct roster *roster = &outreach->roster;
	if (pid != getpid() && !roster_find(roster, tid))
		roster_wait(roster, roster_add(roster, pid, tid, trace_time(outreach->clock)), 0);
}

/** The tasks that a task created before it had events appear in no record. */
static void expect_children(struct outreach *outreach, int pid, int tid)
{
	id_list children = { 0 };
	task_list_children(pid, tid, &children);
	/* After the listing, so that whatever has inherited events is known to have them. */
	sources_read(&outreach->sources);
	array_for_each (child, &children)
		expect_if_new(outreach, *child, *child);
	array_free(&children);
}

static void survey_process(struct outreach *outreach, int pid, uint64_t time)
{
	id_list threads = { 0 };
	process_list_threads(pid, &threads);
	sources_read(&outreach->sources);
	bool described = false;
	array_for_each (thread, &threads) {
		expect_if_new(outreach, pid, *thread);
		/* The first thread may have ended, and then shows no mappings. */
		described = described || describe_mappings(&outreach->queue, time, pid, *thread);
	}
	array_free(&threads);
}

/** For tasks that have been running unobserved, and so may have done anything. */
static void catch_up(struct outreach *outreach, const id_list *tids)
{
	uint64_t start = trace_time(outreach->clock);
	struct hash_map processes = { 0 };
	array_for_each (tid, tids) {
		struct task *task = roster_find(&outreach->roster, *tid);
		if (!task || !needs_events(outreach, task))
			continue;
		outreach_open(outreach, task, false);
		describe_task(&outreach->queue, start, task->pid, task->tid, false);
		hash_map_put(&processes, (uint64_t)task->pid, 0, 1);
		outreach_consider_creator(outreach, task, true);
		expect_children(outreach, task->pid, task->tid);
	}
	hash_map_for_each (process, &processes)
		survey_process(outreach, (int)process->key[0], start);
	hash_map_free(&processes);
}

int outreach_serve(struct outreach *outreach)
{
	id_list *waiting = &outreach->roster.waiting;
	for (;;) {
		uint64_t now = trace_time(outreach->clock);
		uint64_t next =
			outreach->look_again_at > now ? outreach->look_again_at : UINT64_MAX;
		id_list due = { 0 };
		size_t kept = 0;
		array_for_each (tid, waiting) {
			const struct task *task = roster_find(&outreach->roster, *tid);
			if (!task || (task->event_mode != EVENT_MODE_UNKNOWN && !task->ended))
				continue;
			if (task->deadline <= now) {
				array_append(&due, *tid);
			} else {
				waiting->items[kept++] = *tid;
				next = min_u64(next, task->deadline);
			}
		}
		waiting->count = kept;
		if (!due.count)
			return next == UINT64_MAX ? -1 : (int)((next - now) / NS_PER_MS) + 1;
		catch_up(outreach, &due);
		array_free(&due);
	}
}
