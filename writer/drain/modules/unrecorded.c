/* Finds the processes whose I/O and OpenMP were not recorded, and says so in the summary. */
#include <inttypes.h>

#include "base/strings.h"
#include "protocol/launch.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/tasks.h"

#define MAX_NAMES 8

/** What a process is running, from one exec to the next. */
struct image {
	bool is_recorded;     /**< By the library or by BPF. */
	bool began_with_exec; /**< Otherwise it may be a child on its way to one. */
	bool is_from_proc;    /**< No record of the kernel's has told of that exec. */
	bool has_code, has_loader, has_libc, has_library;
	bool may_be_starting; /**< The trace ends so soon that it may not have registered yet. */
	uint64_t exec_time;
};

struct unrecorded_process {
	struct image image;
	char name[TASK_NAME_SIZE]; /**< From before the observation at hand, which may rename it. */
};

struct unrecorded_run {
	uint64_t unregistered; /**< Those that have loaded the library, and never registered. */
	uint64_t reported;     /**< How many of those have been stated as lost. */
	uint64_t without_library;
	size_t name_count;
	bool has_more_names;
	char names[MAX_NAMES][TASK_NAME_SIZE];
};

static void add_name(struct unrecorded_run *run, const char *name)
{
	for (size_t i = 0; i < run->name_count; i++) {
		if (!strcmp(run->names[i], name))
			return;
	}
	if (run->name_count < MAX_NAMES)
		set_task_name(run->names[run->name_count++], name);
	else
		run->has_more_names = true;
}

static void end_image(struct process *process)
{
	struct unrecorded_run *run = process->state->unrecorded;
	const struct image *image = &process->unrecorded->image;
	const char *name = process->unrecorded->name;
	bool ended_in_loader = image->has_loader && !image->has_libc;
	/* A task with two sets of perf events reports its exec twice, with nothing in between. */
	bool never_ran = image->began_with_exec && !image->has_code;
	if (image->is_recorded || ended_in_loader || never_ran)
		return;
	if (!image->has_library || !image->began_with_exec) {
		run->without_library++;
		add_name(run, name);
		return;
	}
	/* ldd runs the loader as a program, which maps the libraries and starts none. */
	if (!image->may_be_starting && !starts_with(name, "ld-linux"))
		run->unregistered++;
}

static void inherit(struct process *process, const struct process *parent)
{
	process->unrecorded->image.is_recorded =
		parent ? parent->unrecorded->image.is_recorded : process->is_unconfirmed;
	set_task_name(process->unrecorded->name, process->name);
}

/** A reading of /proc and the kernel's own record may both tell of one exec, in either order. */
static void follow_exec(struct process *process, const struct observation *seen)
{
	struct image *image = &process->unrecorded->image;
	bool is_from_proc = !seen->event_set;
	if (is_from_proc && image->began_with_exec && image->has_library)
		return;
	bool may_be_the_same = image->is_from_proc && image->has_library;
	if (image->began_with_exec && !may_be_the_same)
		end_image(process);
	*image = (struct image){ .began_with_exec = true,
				 .is_from_proc = is_from_proc,
				 .exec_time = seen->time };
}

static void follow_mapping(struct image *image, const char *name)
{
	image->has_code = true;
	image->has_library |= !strcmp(name, basename(PRELOAD_PATH));
	image->has_loader |= starts_with(name, "ld-linux");
	image->has_libc |= starts_with(name, "libc.so") || starts_with(name, "libc-");
}

static void observe(struct drain_state *state, const struct observation *seen)
{
	struct process *process = process_find(state, seen->pid);
	if (!process)
		return;
	struct unrecorded_process *own = process->unrecorded;
	if (seen->kind == OBSERVED_EXEC)
		follow_exec(process, seen);
	else if (seen->kind == OBSERVED_MAPPING)
		follow_mapping(&own->image, basename((const char *)seen->data));
	else if (seen->kind == OBSERVED_IO_RECORDED)
		own->image.is_recorded = true;
	/* Only the new name tells of an exec that came before the task had events. */
	if (seen->kind == OBSERVED_FOUND && strcmp(own->name, process->name) != 0)
		own->image = (struct image){ 0 };
	memcpy(own->name, process->name, sizeof(own->name));
}

static void note_late_start(struct thread *thread)
{
	struct image *image = &thread->process->unrecorded->image;
	if (thread->state->is_finishing)
		image->may_be_starting = thread->last_time < image->exec_time + NS_PER_S;
}

static void report_unanswered(struct drain_state *state)
{
	defs_loss_so_far(
		&state->defs, &state->unrecorded->reported, state->setup.shm->unanswered_processes,
		"processes started while the writer did not answer, so their OpenMP and I/O "
		"are missing; keep the writer running");
}

static void note_without_library(struct drain_state *state)
{
	const struct unrecorded_run *run = state->unrecorded;
	char names[MAX_NAMES * (TASK_NAME_SIZE + 2)] = "", *end = names;
	for (size_t i = 0; i < run->name_count; i++)
		end += sprintf(end, "%s%s", i ? ", " : "", run->names[i]);
	defs_note(&state->defs,
		  "%" PRIu64 " %s no I/O record (%s%s): the library is not in static "
		  "programs, after a cleared environment, or with -p; %s",
		  run->without_library,
		  run->without_library == 1 ? "process has" : "processes have", names,
		  run->has_more_names ? " and others" : "", state->io_remedy);
}

static void finish(struct drain_state *state)
{
	struct unrecorded_run *run = state->unrecorded;
	report_unanswered(state);
	if (!state->io_remedy)
		return;
	if (run->without_library)
		note_without_library(state);
	/* Those that got no answer are among these, and have been counted. */
	defs_loss_so_far(&state->defs, &run->reported, run->unregistered,
			 "processes loaded the library but did not reach the writer, so their "
			 "OpenMP and I/O are missing; let them share its network namespace or "
			 "its /dev/shm, and set no strict seccomp filter");
}

const struct drain_module unrecorded_drain_module = {
	.run_size = sizeof(struct unrecorded_run),
	.process_size = sizeof(struct unrecorded_process),
	.observations[OBSERVED_FORK] = observe,
	.observations[OBSERVED_FOUND] = observe,
	.observations[OBSERVED_NAME] = observe,
	.observations[OBSERVED_EXEC] = observe,
	.observations[OBSERVED_MAPPING] = observe,
	.observations[OBSERVED_IO_RECORDED] = observe,
	.fork = inherit,
	.thread_exit = note_late_start,
	.process_exit = end_image,
	.checkpoint = report_unanswered,
	.finish = finish,
};
