#include "report/analysis/core/run.h"

#include "protocol/waits.h"
#include "report/analysis/core/short_names.h"

void run_init(struct run *run, const struct trace *trace, const struct selection *selection)
{
	*run = (struct run){ .trace = trace, .selection = *selection, .folded_scope = NONE };
	run->duration = excess(min_u64(selection->to, trace->duration), selection->from);
	run->region_kinds = RUN_ARRAY(run, regions, uint8_t);
	for (size_t i = 0; i < trace->regions.count; i++)
		run->region_kinds[i] = (uint8_t)classify_region(&trace->regions.items[i]);
	run->has_mpi =
		has_region_kind(run, REGION_MPI_CALL) || has_region_kind(run, REGION_MPI_CODE);
	run->threads = THREAD_ARRAY(run, struct thread);
	for (size_t i = 0; i < trace->locations.count; i++) {
		run->threads[i] = (struct thread){ .location = (uint32_t)i,
						   .last_sample = NONE,
						   .last_file = NONE };
		run->has_mpi |= process_of(trace, i)->rank != NO_RANK;
	}
}

void *run_add_thread_array(struct run *run, size_t item_size)
{
	char *items = xcalloc(run->trace->locations.count + 1, item_size);
	array_append(&run->thread_arrays, (struct thread_array){ items, item_size });
	return items;
}

struct state *run_state(const struct run *run, const struct analysis *analysis)
{
	const struct analysis_instance *instance = run->analyses.items;
	while (instance->analysis != analysis)
		instance++;
	return instance->state;
}

struct table *run_add_table(struct run *run, const char *name, const char *title,
			    struct table table)
{
	const char *dot = name ? strchr(name, '.') : NULL;
	table.key = dot ? dot + 1 : name;
	table.page_id = name;
	table.title = title;
	if (dot)
		table.group = xmemdup(name, (size_t)(dot - name));
	struct table *added = xcalloc(1, sizeof(*added));
	*added = table;
	array_append(&run->tables, added);
	return added;
}

void add_record(struct run *run, const char *group, const void *item, row_describer *describe)
{
	run_add_table(run, NULL, NULL,
		      (struct table){ .group = group, TABLE_RECORD(item), .describe = describe });
}

bool has_region_kind(const struct run *run, enum region_kind kind)
{
	return memchr(run->region_kinds, (int)kind, run->trace->regions.count);
}

uint32_t mpi_call_of(struct run *run, uint32_t context)
{
	const struct trace *trace = run->trace;
	while (run->mpi_calls.count <= context) {
		uint32_t next = (uint32_t)run->mpi_calls.count;
		uint32_t parent = trace->contexts.items[next].parent;
		uint32_t call = parent == NONE ? NONE : run->mpi_calls.items[parent];
		enum region_kind kind = kind_of(run, next);
		if (call == NONE && (kind == REGION_MPI_CALL || kind == REGION_MPI_CODE))
			call = next;
		array_append(&run->mpi_calls, call);
	}
	return run->mpi_calls.items[context];
}

void add_to_context(context_amounts *amounts, uint32_t context, uint64_t amount)
{
	array_cover(amounts, context);
	amounts->items[context] += amount;
}

const char *binary_at(const struct run *run, uint32_t context)
{
	const struct region *region = &run->trace->regions.items[region_of(run, context)];
	return region->paradigm == OTF2_PARADIGM_SAMPLING ? base_name(region->description) : "";
}

bool is_openmp_runtime(const struct run *run, uint32_t context)
{
	const char *binary = binary_at(run, context);
	return starts_with(binary, "libgomp") || starts_with(binary, "libomp") ||
	       starts_with(binary, "libiomp");
}

bool is_storage(const char *path)
{
	return wait_kind_of_file(path) == WAIT_FILE;
}
