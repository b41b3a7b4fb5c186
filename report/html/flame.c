/* The call tree below one root, without its narrowest frames if it has too many. */
#include "report/analysis/results.h"
#include "report/html/parts.h"

#define MOST_FRAMES 50000

/** Frame 0 is the root, and frame N + 1 the analysis's path N. */
struct frame {
	struct weight total;
	uint32_t number; /**< Its place in the output. */
};

static uint32_t parent_frame(const struct path *path)
{
	return path->parent == NONE ? 0 : path->parent + 1;
}

static struct frame *sum_frames(const struct analysis *analysis)
{
	struct frame *frames = xcalloc(analysis->paths.count + 1, sizeof(*frames));
	for (size_t i = analysis->paths.count; i > 0; i--) {
		const struct path *path = &analysis->paths.items[i - 1];
		struct weight *total = &frames[i].total;
		total->amount += path->self.amount;
		total->samples += path->self.samples;
		frames[parent_frame(path)].total.amount += total->amount;
		frames[parent_frame(path)].total.samples += total->samples;
	}
	return frames;
}

/** A total time that at most MOST_FRAMES reach. */
static uint64_t least_time(const struct frame *frames, size_t frame_count)
{
	for (uint64_t least = 1;; least *= 2) {
		size_t count = 0;
		for (size_t i = 0; i < frame_count; i++)
			count += frames[i].total.amount >= least;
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

void json_flame(struct json_writer *json, const struct analysis *analysis)
{
	static const struct path root = { .name = "all", .parent = NONE };
	AUTO_FREE struct frame *frames = sum_frames(analysis);
	uint64_t least = least_time(frames, analysis->paths.count + 1);
	struct string_set names = { 0 };
	uint32_t count = 0;
	json_begin_object(json, "flame");
	json_unsigned(json, "whole", analysis->whole.amount);
	json_unsigned(json, "least_time", least);
	json_begin_array(json, "nodes");
	for (size_t i = 0; i <= analysis->paths.count; i++) {
		if (frames[i].total.amount < least)
			continue;
		const struct path *path = i ? &analysis->paths.items[i - 1] : &root;
		frames[i].number = count++;
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, frames[parent_frame(path)].number);
		json_unsigned(json, NULL, string_set_add(&names, path->name, strlen(path->name)));
		json_unsigned(json, NULL, path->self.amount);
		json_unsigned(json, NULL, frames[i].total.amount);
		json_unsigned(json, NULL, frames[i].total.samples);
		json_end_array(json);
	}
	json_end_array(json);
	json_names(json, analysis->trace, &names);
	json_end_object(json);
	string_set_free(&names);
}
