/* The call tree below one root, without its narrowest frames if it has too many. */
#include "report/analysis/profile/profile.h"
#include "report/output/html/parts.h"

#define MOST_FRAMES 50000

/** A total time that at most MOST_FRAMES reach. */
static uint64_t least_time(const struct profile *profile)
{
	for (uint64_t least = 1;; least *= 2) {
		size_t count = 1; /* The root. */
		array_for_each (call_path, &profile->call_paths)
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
		json_string(json, "kind", colours[i] ? colours[i] : "function");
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

void json_flame(struct json_writer *json, const struct run *run)
{
	const struct profile *profile = profile_of(run);
	uint64_t least = least_time(profile);
	json_begin_object(json, "flame");
	json_unsigned(json, "whole", profile->whole.amount);
	json_unsigned(json, "least_time", least);
	json_begin_array(json, "nodes");
	struct string_set names = { 0 };
	json_node(json, &names, 0, &(struct call_path){ .name = "all", .total = profile->whole });
	/* Each call path's index among the nodes. */
	AUTO_FREE uint32_t *nodes = xcalloc(profile->call_paths.count, sizeof(*nodes));
	uint32_t count = 1;
	for (size_t i = 0; i < profile->call_paths.count; i++) {
		const struct call_path *call_path = &profile->call_paths.items[i];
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
