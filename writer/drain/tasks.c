#include "writer/drain/tasks.h"

#include "writer/drain/accelerators/accelerators.h"
#include "writer/drain/io/io.h"
#include "writer/drain/jit.h"
#include "writer/drain/openmp/openmp.h"
#include "writer/drain/timeline.h"

#define REREAD_MAPPINGS_NS (100 * NS_PER_MS)
/** Any process can be named in a ring. Its /proc is read only once the writer has seen it too. */
#define NEVER_READ_MAPPINGS (UINT64_MAX - REREAD_MAPPINGS_NS)

static struct process *process_find(const struct model *model, int pid)
{
	return hash_map_get_pointer(&model->processes, (uint64_t)pid, 0);
}

static void process_define(struct model *model, struct process *process)
{
	if (!process->id)
		process->id = ++model->process_count;
	spool_define(model->catalog.spool, SPOOL_PROCESS,
		     FIELDS(process->id, (uint64_t)process->pid, process->parent_id), process->name,
		     strlen(process->name));
	if (process->rank)
		spool_define(model->catalog.spool, SPOOL_RANK,
			     FIELDS(process->id, process->rank - 1), NULL, 0);
}

/** After --delay, processes come to light in any order, and parents must come first. */
static void process_define_with_ancestors(struct model *model, struct process *process)
{
	ARRAY(struct process *) line = { 0 };
	for (; process && !process->id && line.count < model->processes.count;
	     process = process_find(model, process->parent_pid))
		array_append(&line, process);
	while (line.count) {
		struct process *child = line.items[--line.count];
		if (process && !child->parent_id)
			child->parent_id = process->id;
		process_define(model, child);
		process = child;
	}
	array_free(&line);
}

void thread_define(struct thread *thread)
{
	struct model *model = thread->model;
	process_define_with_ancestors(model, thread->process);
	if (!thread->id)
		thread->id = ++model->thread_count;
	spool_define(model->catalog.spool, SPOOL_THREAD,
		     FIELDS(thread->id, (uint64_t)thread->tid, thread->process->id), thread->name,
		     strlen(thread->name));
}

static void set_name(char name[static TASK_NAME_SIZE], const char *text)
{
	snprintf(name, TASK_NAME_SIZE, "%s", text);
}

static void thread_rename(struct thread *thread, const char *name)
{
	struct process *process = thread->process;
	if (strcmp(thread->name, name) == 0)
		return;
	set_name(thread->name, name);
	if (thread->id)
		thread_define(thread);
	if (thread->tid != process->pid)
		return;
	set_name(process->name, name);
	if (process->id)
		process_define(thread->model, process);
}

static struct process *process_create(struct model *model, int pid, struct process *parent)
{
	struct process *process = xcalloc(1, sizeof(*process));
	process->pid = pid;
	process->space =
		parent ? address_space_clone(parent->space) : address_space_create(model->unwinder);
	process->parent_id = parent ? parent->id : 0;
	process->parent_pid = parent ? parent->pid : 0;
	process->rank = parent ? parent->rank : 0;
	process->image.has_io_source = parent && parent->image.has_io_source;
	process->pause = parent ? parent->pause : model->api.first_pause;
	io_inherit(process, parent);
	accelerators_inherit(process, parent);
	set_name(process->name, parent ? parent->name : "unknown");
	hash_map_put(&model->processes, (uint64_t)pid, 0, (uintptr_t)process);
	return process;
}

static void process_destroy(struct model *model, struct process *process)
{
	hash_map_remove(&model->processes, (uint64_t)process->pid, 0);
	unrecorded_end_image(&model->unrecorded, &process->image, process->name);
	io_forget_process(model, process);
	jit_forget_process(model, process);
	openmp_forget_process(model, process);
	accelerators_forget_process(model, process);
	address_space_destroy(process->space);
	array_free(&process->pause_changes);
	array_free(&process->threads);
	free(process);
}

static void thread_destroy(struct thread *thread, uint64_t time)
{
	timeline_end(thread, time);
	array_free(&thread->sent_stack.bytes);
	array_free(&thread->counters.members);
	io_forget_thread(thread);
	openmp_forget_thread(thread);
	hash_map_remove(&thread->model->threads, (uint64_t)thread->tid, 0);
	free(thread);
}

static void thread_end(struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	struct thread *moved = process->threads.items[--process->threads.count];
	process->threads.items[thread->index] = moved;
	moved->index = thread->index;
	thread_destroy(thread, time);
}

static void end_threads_but(struct process *process, struct thread *survivor, uint64_t time)
{
	array_for_each (thread, &process->threads) {
		if (*thread != survivor)
			thread_destroy(*thread, time);
	}
	process->threads.count = 0;
	if (survivor) {
		survivor->index = 0;
		array_append(&process->threads, survivor);
	}
}

/** @param time 0 where nobody saw it: each thread then ends with its last event. */
static void process_end(struct model *model, struct process *process, uint64_t time)
{
	end_threads_but(process, NULL, time);
	process_destroy(model, process);
}

/** The process stays until it is known to be gone: a thread in exec may come back as its first. */
static struct thread *thread_begin(struct model *model, struct process *process, int tid,
				   const char *name, uint64_t time)
{
	struct thread *thread = thread_find(model, tid);
	if (thread)
		thread_end(thread, 0);
	thread = xcalloc(1, sizeof(*thread));
	*thread = (struct thread){ model, process, process->threads.count, .tid = tid };
	set_name(thread->name, name);
	array_append(&process->threads, thread);
	hash_map_put(&model->threads, (uint64_t)tid, 0, (uintptr_t)thread);
	timeline_begin(thread, time);
	return thread;
}

static struct thread *find_or_begin(struct model *model, const struct observation *seen,
				    const char *name)
{
	struct thread *thread = thread_find(model, seen->tid);
	if (thread && thread->process->pid == seen->pid)
		return thread;
	struct process *process = process_find(model, seen->pid);
	if (!process) {
		int parent_pid = seen->kind == OBSERVED_FOUND ? seen->parent.pid : 0;
		process = process_create(model, seen->pid, process_find(model, parent_pid));
		if (name && strcmp(process->name, name) != 0) {
			set_name(process->name, name);
			process->image.has_io_source = false;
		}
	}
	return thread_begin(model, process, seen->tid, name ? name : process->name, seen->time);
}

struct thread *thread_get(struct model *model, int pid, int tid, uint64_t time)
{
	if (unlikely(!process_find(model, pid))) {
		struct process *process = process_create(model, pid, NULL);
		process->mappings_read_at = NEVER_READ_MAPPINGS;
		process->image.has_io_source = true;
	}
	return find_or_begin(model, &(struct observation){ time, .pid = pid, .tid = tid }, NULL);
}

/** Without perf, the calls that the child of a vfork makes before its exec come first. */
static void observe_found(struct model *model, struct process *process,
			  const struct observation *seen)
{
	const struct process *parent = process_find(model, seen->parent.pid);
	if (process->parent_pid || !parent)
		return;
	process->parent_pid = parent->pid;
	process->parent_id = parent->id;
	if (process->id)
		process_define(model, process);
}

static void observe_fork(struct model *model, const struct observation *seen)
{
	/* Two sets of events may both report a fork, and /proc shows a task before either does. */
	const struct thread *known = thread_find(model, seen->tid);
	if (known && known->process->pid == seen->pid &&
	    seen->time < known->last_time + SAME_FORK_NS)
		return;
	struct process *process = process_find(model, seen->pid);
	if (seen->pid != seen->parent.pid) {
		if (process)
			process_end(model, process, 0);
		process = process_create(model, seen->pid, process_find(model, seen->parent.pid));
	} else if (!process) {
		process = process_create(model, seen->pid, NULL);
	}
	const struct thread *creator = thread_find(model, seen->parent.tid);
	char name[TASK_NAME_SIZE];
	set_name(name, creator ? creator->name : process->name);
	if (seen->tid == seen->pid)
		set_name(process->name, name);
	thread_begin(model, process, seen->tid, name, seen->time);
}

static void observe_exec(struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	end_threads_but(process, thread, time);
	timeline_close_from(thread, 0, time);
	io_exec(thread, time);
	jit_forget_process(thread->model, process);
	openmp_forget_process(thread->model, process);
	accelerators_forget_process(thread->model, process);
	address_space_destroy(process->space);
	process->space = address_space_create(thread->model->unwinder);
}

static void observe_mapping(struct process *process, const struct observation *seen)
{
	struct mapping mapping = mapping_of(seen);
	address_space_map(process->space, process->pid, &mapping);
	image_observe_mapping(&process->image, mapping.path);
	if (process->mappings_read_at == NEVER_READ_MAPPINGS)
		process->mappings_read_at = 0;
}

static void observe_gone(struct model *model, const struct observation *seen)
{
	struct process *process = process_find(model, seen->pid);
	struct thread *thread = thread_find(model, seen->tid);
	if (!process)
		return;
	if (seen->tid == seen->pid)
		process_end(model, process, 0);
	else if (thread && thread->process == process)
		thread_end(thread, 0);
}

static void observe_rank(struct model *model, const struct observation *seen)
{
	struct process *process = process_find(model, seen->pid);
	if (!process)
		return;
	process->rank = seen->rank + 1;
	if (process->id)
		process_define(model, process);
}

/** A reading of /proc and the kernel's own record may both tell of one exec, in either order. */
static void follow_exec(struct model *model, struct process *process,
			const struct observation *seen)
{
	struct image *image = &process->image;
	bool is_from_proc = !seen->event_set;
	if (is_from_proc && image->began_with_exec && image->has_library)
		return;
	bool may_be_the_same = image->is_from_proc && image->has_library;
	if (image->began_with_exec && !may_be_the_same)
		unrecorded_end_image(&model->unrecorded, image, process->name);
	*image = (struct image){ .began_with_exec = true,
				 .is_from_proc = is_from_proc,
				 .exec_time = seen->time };
}

/** Comes before the process takes the observation's name. */
static void follow_image(struct model *model, struct process *process,
			 const struct observation *seen)
{
	struct image *image = &process->image;
	if (seen->kind == OBSERVED_EXEC) {
		follow_exec(model, process, seen);
	} else if (seen->kind == OBSERVED_FOUND && seen->tid == seen->pid &&
		   strcmp(process->name, (const char *)seen->data) != 0) {
		/* Only the new name tells of an exec that came before the task had events. */
		*image = (struct image){ 0 };
	}
}

void tasks_observe(struct model *model, const struct observation *seen)
{
	const char *text = (const char *)seen->data;
	/* An ended thread still switches out, and must not be begun again by that. */
	struct thread *thread = thread_find(model, seen->tid);
	switch (seen->kind) {
	case OBSERVED_FORK:
		observe_fork(model, seen);
		return;
	case OBSERVED_GONE:
		observe_gone(model, seen);
		return;
	case OBSERVED_RANK:
		observe_rank(model, seen);
		return;
	case OBSERVED_IO_SOURCE:
		if (process_find(model, seen->pid))
			process_find(model, seen->pid)->image.has_io_source = true;
		return;
	case OBSERVED_FOUND:
	case OBSERVED_EXEC:
	case OBSERVED_NAME:
		thread = find_or_begin(model, seen, text);
		follow_image(model, thread->process, seen);
		thread_rename(thread, text);
		if (seen->kind == OBSERVED_FOUND)
			observe_found(model, thread->process, seen);
		break;
	case OBSERVED_MAPPING:
		thread = find_or_begin(model, seen, NULL);
		observe_mapping(thread->process, seen);
		break;
	default:
		break;
	}
	if (!thread)
		return;
	if (seen->kind == OBSERVED_BLOCK || seen->kind == OBSERVED_PREEMPTION)
		timeline_off_cpu(thread, seen->time,
				 seen->kind == OBSERVED_BLOCK ? CPU_BLOCKED : CPU_PREEMPTED);
	else if (seen->kind == OBSERVED_FOUND && seen->parent.blocked)
		timeline_off_cpu(thread, seen->time, CPU_BLOCKED);
	else if (seen->cpu != NO_CPU)
		timeline_on_cpu(thread, seen->time, seen->cpu);
	if (seen->kind == OBSERVED_EXEC)
		observe_exec(thread, seen->time);
	else if (seen->kind == OBSERVED_EXIT)
		thread_end(thread, seen->time);
}

void tasks_end_all(struct model *model, uint64_t time)
{
	ARRAY(struct process *) all = { 0 };
	hash_map_for_each (entry, &model->processes)
		array_append(&all, (struct process *)(uintptr_t)entry->value);
	array_for_each (process, &all) {
		struct image *image = &(*process)->image;
		image->may_be_starting =
			(*process)->threads.count && time < image->exec_time + NS_PER_S;
		process_end(model, *process, time);
	}
	array_free(&all);
	hash_map_free(&model->processes);
	hash_map_free(&model->threads);
}

struct site process_call_site(struct process *process, uint64_t address, uint64_t time)
{
	if (!address)
		return (struct site){ 0 };
	struct frame frame = address_space_locate(process->space, address - 1);
	/* Without perf, or after a loss, no record tells of a library that is opened later. */
	if (unlikely(!frame.module) && time > process->mappings_read_at + REREAD_MAPPINGS_NS) {
		process->mappings_read_at = time;
		address_space_load(process->space, process->pid);
		frame = address_space_locate(process->space, address - 1);
	}
	return (struct site){ frame.module, frame.offset };
}
