/* The call trees of running and of blocked time, without their narrowest frames if they have many.
 */
#include "report/analysis/core/scopes.h"
#include "report/analysis/profile/profile.h"
#include "report/analysis/waits/waits.h"
#include "report/output/html/parts.h"

#define MOST_FRAMES 50000

struct tree {
	const struct call_path *items; /**< A parent comes before its children. */
	size_t count;
	struct weight whole;
};

/** A total time that at most MOST_FRAMES reach. */
static uint64_t least_time(const struct tree *tree)
{
	for (uint64_t least = 1;; least *= 2) {
		size_t count = 1; /* The root. */
		array_for_each (call_path, tree)
			if (call_path->total.amount >= least)
				count++;
		if (count <= MOST_FRAMES || least > UINT64_MAX / 2)
			return least;
	}
}

static void json_names(struct json_writer *json, const struct trace *trace,
		       struct string_set *names)
{
	size_t count = names->strings.count;
	AUTO_FREE const char **colours = xcalloc(count + 1, sizeof(*colours));
	array_for_each (region, &trace->regions) {
		uint32_t number = string_set_add(names, region->name, strlen(region->name));
		if (number < count)
			colours[number] = colour_of(region);
	}
	json_begin_array(json, "names");
	for (size_t i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "name", names->strings.items[i].text);
		bool is_reason = starts_with(names->strings.items[i].text, BLOCKED_NAME);
		json_string(json, "kind",
			    colours[i]	? colours[i]
			    : is_reason ? "blocked"
					: "function");
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_node(struct json_writer *json, struct string_set *names, uint32_t parent,
		      const struct call_path *call_path)
{
	json_begin_array(json, NULL);
	json_unsigned(json, NULL, parent);
	json_unsigned(json, NULL, string_set_add(names, call_path->name, strlen(call_path->name)));
	json_unsigned(json, NULL, call_path->self.amount);
	json_unsigned(json, NULL, call_path->total.amount);
	json_unsigned(json, NULL, call_path->total.samples);
	json_end_array(json);
}

static void json_tree(struct json_writer *json, const char *key, const struct run *run,
		      const struct tree *tree)
{
	uint64_t least = least_time(tree);
	json_begin_object(json, key);
	json_unsigned(json, "whole", tree->whole.amount);
	json_unsigned(json, "least_time", least);
	json_begin_array(json, "nodes");
	struct string_set names = { 0 };
	json_node(json, &names, 0, &(struct call_path){ .name = "all", .total = tree->whole });
	/* Each call path's index among the nodes. */
	AUTO_FREE uint32_t *nodes = xcalloc(tree->count, sizeof(*nodes));
	uint32_t count = 1;
	for (size_t i = 0; i < tree->count; i++) {
		const struct call_path *call_path = &tree->items[i];
		if (call_path->total.amount < least)
			continue;
		nodes[i] = count++;
		json_node(json, &names, call_path->parent == NONE ? 0 : nodes[call_path->parent],
			  call_path);
	}
	json_end_array(json);
	json_names(json, run->trace, &names);
	json_end_object(json);
	string_set_free(&names);
}

struct blocked_tree {
	ARRAY(struct call_path) paths;
	struct string_set names;
	struct hash_map children;
};

static uint32_t add_frame(struct blocked_tree *tree, uint32_t parent, const char *name,
			  uint64_t time)
{
	uint32_t number = string_set_add(&tree->names, name, strlen(name));
	size_t index = index_in_map(&tree->children, parent, number);
	if (index == tree->paths.count)
		array_append(&tree->paths,
			     (struct call_path){ tree->names.strings.items[number].text,
						 .parent = parent });
	tree->paths.items[index].total.amount += time;
	return (uint32_t)index;
}

/** The reason takes the place of <blocked> and of the kernel's kind of wait above it. */
static void add_wait(struct blocked_tree *tree, const struct run *run,
		     const struct thread_wait *wait)
{
	AUTO_ARRAY ARRAY(uint32_t) frames = { 0 };
	for (uint32_t at = wait->context; at != NONE; at = parent_context(run, at))
		if (run->trace->regions.items[region_of(run, at)].role !=
			    OTF2_REGION_ROLE_ARTIFICIAL ||
		    !strcmp(name_of(run, at), TRUNCATED_NAME))
			array_append(&frames, at);
	uint32_t path = NONE;
	for (size_t i = frames.count; i-- > 0;)
		path = add_frame(tree, path, name_of(run, frames.items[i]), wait->time);
	AUTO_FREE char *reason = xasprintf(BLOCKED_NAME " %s", wait_reason_name(wait->reason));
	path = add_frame(tree, path, reason, wait->time);
	tree->paths.items[path].self.amount += wait->time;
}

void json_flame(struct json_writer *json, const struct run *run)
{
	const struct profile *profile = profile_of(run);
	json_tree(json, "flame", run,
		  &(struct tree){ profile->call_paths.items, profile->call_paths.count,
				  profile->whole });
	struct blocked_tree blocked = { 0 };
	struct weight whole = { 0 };
	array_for_each (wait, waits_of(run)) {
		add_wait(&blocked, run, wait);
		whole.amount += wait->time;
	}
	json_tree(json, "blocked_flame", run,
		  &(struct tree){ blocked.paths.items, blocked.paths.count, whole });
	array_free(&blocked.paths);
	string_set_free(&blocked.names);
	hash_map_free(&blocked.children);
}
