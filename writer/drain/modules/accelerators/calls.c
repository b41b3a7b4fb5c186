#include "writer/drain/modules/accelerators/calls.h"

#include "writer/drain/core/call_paths.h"
#include "writer/drain/core/timeline.h"

/** At least so many are remembered, far more than a runtime queues between two flushes. */
#define LAUNCHES_PER_MAP (3 << 15)

/* A launch in its map: these bits, and the call's node above them. */
#define LAUNCH_EXISTS 1
#define LAUNCH_IS_AWAITED 2
#define LAUNCH_NODE_SHIFT 2

static bool belongs_to_runtime(struct dso *dso)
{
	static const char *const runtimes[] = {
		"libcupti",	    "libcuda",	    "libcudart",      "libamdhip64",
		"libhsa-runtime64", "libomptarget", "librocprofiler", "libomp",
	};
	return dso_is_one_of(dso, runtimes, COUNT_OF(runtimes));
}

static void remember_launch(struct backend_state *backend, uint64_t correlation, uint32_t node)
{
	if (backend->launches.count >= LAUNCHES_PER_MAP) {
		hash_map_free(&backend->older_launches);
		backend->older_launches = backend->launches;
		backend->launches = (struct hash_map){ 0 };
	}
	uint64_t entry = (uint64_t)node << LAUNCH_NODE_SHIFT | LAUNCH_EXISTS;
	if (node != ROOT_NODE) {
		entry |= LAUNCH_IS_AWAITED;
		backend->awaited++;
	}
	hash_map_put(&backend->launches, correlation, 0, entry);
}

struct launch launch_take(struct backend_state *backend, uint64_t correlation)
{
	struct hash_map *map = &backend->launches;
	uint64_t entry = hash_map_get(map, correlation, 0);
	if (!entry) {
		map = &backend->older_launches;
		entry = hash_map_get(map, correlation, 0);
	}
	/* It stays in the map, as the launch of a graph has many activities. */
	if (entry & LAUNCH_IS_AWAITED) {
		hash_map_put(map, correlation, 0, entry & ~(uint64_t)LAUNCH_IS_AWAITED);
		backend->awaited -= min_u64(backend->awaited, 1);
	}
	return (struct launch){ entry & LAUNCH_EXISTS, (uint32_t)(entry >> LAUNCH_NODE_SHIFT) };
}

void call_begin(struct thread *thread, const void *data)
{
	const struct runtime_call_record *record = data;
	struct drain_state *state = thread->state;
	enum accelerator accelerator = record->header.detail;
	uint64_t time = record->header.time;
	const struct runtime_call *call = &record->call;
	static const struct call_path_rules rules = { belongs_to_runtime, MAX_FRAMES };
	struct caller caller = call_path_resolve(thread, record->call_path, &rules, time);
	const struct accelerator_terms *terms = &accelerator_terms[accelerator];
	enum spool_naming naming = call->names_place ? NAMING_WITH_LINE : NAMING_PLAIN;
	/* The caller's file has the folder that such a name lacks. */
	struct code_address address =
		call->names_place && caller.call_path ? caller.call_path->address : NO_ADDRESS;
	uint32_t region = accelerator_region(state, terms->call_role, naming, record->name);
	uint32_t node = defs_node(&state->defs, caller.node, region, address);
	struct scope scope = { .type = SCOPE_RUNTIME_CALL,
			       .opening = SPOOL_ENTER_CALL,
			       .fields = { node, call->correlation },
			       .key = accelerator,
			       .node = node,
			       .is_foldable = true,
			       .directive.address = address,
			       .entry_frame = caller.entry_frame };
	if (terms->kernels_lack_names)
		scope.kernel_region =
			accelerator_region(state, terms->kernel_role, naming, record->name);
	timeline_open(thread, time, &scope);
	struct backend_state *backend = backend_of(thread->process, accelerator);
	backend->reports_calls = true;
	if (call->starts_work && call->correlation)
		remember_launch(backend, call->correlation, thread->stream ? node : ROOT_NODE);
}

void call_end(struct thread *thread, const void *data)
{
	const struct record *record = data;
	timeline_close(thread, timeline_find(thread, SCOPE_RUNTIME_CALL, record->detail),
		       record->time);
}
