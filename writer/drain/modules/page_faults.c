/* Sampled page faults, with their call paths and the file that a page belongs to. */
#include "base/mapping.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/samples.h"

/** How long the list of a process's mappings is trusted. */
#define MAPPINGS_LIFETIME (250 * NS_PER_MS)

struct mapped_file {
	uint64_t start, size;
	char *path;
};

struct page_faults_process {
	ARRAY(struct mapped_file) files;
	uint64_t listed_at;
};

struct page_faults_thread {
	uint64_t number; /**< Of its last sample. */
};

struct page_faults_run {
	uint32_t region; /**< 0 until it is needed. */
};

static void forget_files(struct process *process)
{
	array_for_each (file, &process->page_faults->files)
		free(file->path);
	array_free(&process->page_faults->files);
	process->page_faults->listed_at = 0;
}

/** A process that has ended shows no mappings, and keeps its last list. */
static void list_files(struct process *process)
{
	AUTO_FREE char *maps =
		process->is_unconfirmed ? NULL : read_text("/proc/%d/maps", process->pid);
	if (maps && *maps)
		forget_files(process);
	process->page_faults->listed_at = trace_time(process->state->setup.clock);
	struct mapping mapping;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		/* Shared anonymous memory has a name too, of a file that is "(deleted)". */
		if (parse_mapping(line, &mapping) && *mapping.path == '/' &&
		    !strstr(mapping.path, " (deleted)"))
			array_append(&process->page_faults->files,
				     (struct mapped_file){ mapping.start, mapping.size,
							   xstrdup(mapping.path) });
	}
}

/** @return 0 for memory without a file. */
static uint32_t file_at(struct process *process, const struct observation *fault)
{
	if (!process->page_faults->listed_at ||
	    fault->time > process->page_faults->listed_at + MAPPINGS_LIFETIME)
		list_files(process);
	array_for_each (file, &process->page_faults->files)
		if (fault->sample.data_address - file->start < file->size)
			return defs_file(&process->state->defs, file->path);
	return 0;
}

static void observe_fault(struct drain_state *state, const struct observation *fault)
{
	struct thread *thread = thread_find(state, fault->tid);
	if (!thread || !thread->stream)
		return;
	unsigned weight_bits = process_weight_bits(thread->process);
	if (!sample_is_kept(++thread->page_faults->number, weight_bits))
		return;
	if (!state->page_faults->region)
		state->page_faults->region =
			defs_artificial_region(&state->defs, SAMPLED_FAULT_NAME);
	timeline_on_cpu(thread, fault->time, fault->cpu);
	uint32_t node = defs_node(&state->defs, samples_node_on_thread(thread, fault),
				  state->page_faults->region, NO_ADDRESS);
	timeline_event(thread, SPOOL_PAGE_FAULT, fault->time,
		       FIELDS(node, (uint64_t)PAGE_FAULT_PERIOD << weight_bits,
			      fault->sample.data_address / (uint64_t)getpagesize(),
			      file_at(thread->process, fault)));
}

const struct drain_module page_faults_drain_module = {
	.run_size = sizeof(struct page_faults_run),
	.process_size = sizeof(struct page_faults_process),
	.thread_size = sizeof(struct page_faults_thread),
	.observations[OBSERVED_PAGE_FAULT] = observe_fault,
	.exec = forget_files,
	.process_exit = forget_files,
};
