/* The runtime's calls on host threads, and which of them an activity comes from. */
#include "writer/drain/accelerators/parts.h"
#include "writer/drain/timeline.h"

/** At least so many are remembered, far more than a runtime queues between two flushes. */
#define LAUNCHES_PER_TABLE (3 << 15)

/* A launch in its table: these bits, and the call's node above them. */
#define LAUNCH_EXISTS 1
#define LAUNCH_IS_AWAITED 2
#define LAUNCH_NODE_SHIFT 2

static bool belongs_to_runtime(struct module *module)
{
	static const char *const runtimes[] = {
		"libcupti",	    "libcuda",	    "libcudart",      "libamdhip64",
		"libhsa-runtime64", "libomptarget", "librocprofiler", "libomp",
	};
	return module_is_one_of(module, runtimes, COUNT_OF(runtimes));
}

static void remember_launch(struct accelerator_user *user, uint64_t correlation, uint32_t node)
{
	if (user->launches.count >= LAUNCHES_PER_TABLE) {
		hash_map_free(&user->older_launches);
		user->older_launches = user->launches;
		user->launches = (struct hash_map){ 0 };
	}
	bool is_awaited = node != ROOT_NODE;
	user->awaited += is_awaited;
	hash_map_put(&user->launches, correlation, 0,
		     (uint64_t)node << LAUNCH_NODE_SHIFT | (is_awaited ? LAUNCH_IS_AWAITED : 0) |
			     LAUNCH_EXISTS);
}

struct launch launch_take(struct accelerator_user *user, uint64_t correlation)
{
	struct hash_map *map = &user->launches;
	uint64_t entry = hash_map_get(map, correlation, 0);
	if (!entry) {
		map = &user->older_launches;
		entry = hash_map_get(map, correlation, 0);
	}
	/* It stays in the table, as the launch of a graph has many activities. */
	if (entry & LAUNCH_IS_AWAITED) {
		hash_map_put(map, correlation, 0, entry & ~(uint64_t)LAUNCH_IS_AWAITED);
		user->awaited -= user->awaited > 0;
	}
	return (struct launch){ entry & LAUNCH_EXISTS, (uint32_t)(entry >> LAUNCH_NODE_SHIFT) };
}

void call_begin(struct thread *thread, const struct runtime_call_record *record)
{
	struct model *model = thread->model;
	enum accelerator source = record->header.detail;
	uint64_t time = record->header.time;
	const struct runtime_call *call = &record->call;
	static const struct path_rules rules = { belongs_to_runtime, MAX_FRAMES };
	struct caller caller = call_path_resolve(thread, record->path, &rules, time);
	const struct accelerator_words *words = &accelerator_words[source];
	enum spool_naming naming = call->names_place ? NAMING_WITH_PLACE : NAMING_PLAIN;
	/* The caller's file has the folder that such a name lacks. */
	struct site site =
		call->names_place && caller.path ? caller.path->site : (struct site){ 0 };
	uint32_t node = catalog_node(
		&model->catalog, caller.node,
		accelerator_region(model, words->call_role, naming, record->name), site);
	uint32_t kernel = words->kernels_lack_names ? accelerator_region(model, words->kernel_role,
									 naming, record->name)
						    : 0;
	timeline_open(thread, time,
		      &(struct scope){ SCOPE_RUNTIME_CALL,
				       SPOOL_ENTER_CALL,
				       { node, call->correlation },
				       source,
				       .node = node,
				       .place.site = site,
				       .kernel_region = kernel,
				       .anchor = caller.anchor });
	struct accelerator_user *user = user_of(thread->process, source);
	user->reports_calls = true;
	if (call->starts_work && call->correlation)
		remember_launch(user, call->correlation, thread->stream ? node : ROOT_NODE);
}

void call_end(struct thread *thread, const struct record *record)
{
	timeline_close(thread, timeline_find(thread, SCOPE_RUNTIME_CALL, record->detail),
		       record->time);
}
