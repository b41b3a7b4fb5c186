/* Sampled page faults, with their call paths and the file that a page belongs to. */
#include "base/mapping.h"
#include "writer/drain/core/hooks.h"
#include "writer/drain/core/timeline.h"
#include "writer/drain/modules/samples.h"

/** How long the list of a process's mappings is trusted for the addresses that it has. */
#define MAPPINGS_LIFETIME (250 * NS_PER_MS)
/** A program that maps a file again and again may be between two times when the list is read. */
#define UNMAPPED_FILE_LIFETIME NS_PER_S

struct listed_mapping {
	uint64_t start, size, listed_at;
	char *path; /**< NULL for memory without a file. */
};

typedef ARRAY(struct listed_mapping) mapping_list;

struct page_faults_process {
	mapping_list mappings; /**< Those of the last reading come first. */
	uint64_t listed_at;
};

struct page_faults_thread {
	uint64_t number; /**< Of its last sample. */
};

struct page_faults_run {
	uint32_t region; /**< 0 until it is needed. */
};

static void forget_mappings(struct process *process)
{
	array_for_each (mapping, &process->page_faults->mappings)
		free(mapping->path);
	array_free(&process->page_faults->mappings);
	process->page_faults->listed_at = 0;
}

/** A process that has ended shows no mappings, and keeps its last list. */
static void list_mappings(struct process *process)
{
	struct page_faults_process *known = process->page_faults;
	AUTO_FREE char *maps =
		process->is_unconfirmed ? NULL : read_text("/proc/%d/maps", process->pid);
	uint64_t now = known->listed_at = trace_time(process->state->setup.clock);
	if (!maps || !*maps)
		return;
	mapping_list list = { 0 };
	struct hash_map starts = { 0 };
	struct mapping mapping;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		if (!parse_mapping(line, &mapping))
			continue;
		/* Shared anonymous memory has a name too, of a file that is "(deleted)". */
		bool is_file = *mapping.path == '/' && !strstr(mapping.path, " (deleted)");
		array_append(&list,
			     (struct listed_mapping){ mapping.start, mapping.size, now,
						      is_file ? xstrdup(mapping.path) : NULL });
		hash_map_put(&starts, mapping.start, 0, 1);
	}
	array_for_each (old, &known->mappings) {
		if (old->path && now < old->listed_at + UNMAPPED_FILE_LIFETIME &&
		    !hash_map_get(&starts, old->start, 0))
			array_append(&list, *old);
		else
			free(old->path);
	}
	hash_map_free(&starts);
	array_free(&known->mappings);
	known->mappings = list;
}

static const struct listed_mapping *mapping_at(const struct process *process, uint64_t address)
{
	array_for_each (mapping, &process->page_faults->mappings)
		if (address - mapping->start < mapping->size)
			return mapping;
	return NULL;
}

/** @return 0 for memory without a file. */
static uint32_t file_at(struct process *process, const struct observation *fault)
{
	const struct listed_mapping *mapping = mapping_at(process, fault->sample.data_address);
	uint64_t listed_at = process->page_faults->listed_at;
	if (!listed_at || fault->time > listed_at + (mapping ? MAPPINGS_LIFETIME : 0)) {
		list_mappings(process);
		mapping = mapping_at(process, fault->sample.data_address);
	}
	return mapping && mapping->path ? defs_file(&process->state->defs, mapping->path) : 0;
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
	.exec = forget_mappings,
	.process_exit = forget_mappings,
};
