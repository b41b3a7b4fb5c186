/* The call tree, with the contexts that differ only in their lines made one. */
#include "common/string_set.h"
#include "report/html/parts.h"

#define MOST_FRAMES 50000

struct frame {
	uint32_t parent, number; /**< The number is its place in the output. */
	const char *name, *kind;
	uint64_t self, total, samples;
};

struct tree {
	ARRAY(struct frame) frames; /**< The root first, and parents before their children. */
};

static void build_tree(struct tree *tree, const struct trace *trace,
		       const struct analysis *analysis)
{
	AUTO_FREE uint32_t *frame_of = xcalloc(trace->contexts.count + 1, sizeof(*frame_of));
	struct table children = { 0 };
	array_append(&tree->frames, (struct frame){ .name = "all", .kind = "function" });
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		uint32_t frame = context->parent == NONE ? 0 : frame_of[context->parent];
		if (!analysis_is_thread_root(analysis, i)) {
			uint32_t parent = frame;
			frame = (uint32_t)table_get(&children, parent, context->region);
			if (!frame) {
				frame = (uint32_t)tree->frames.count;
				const struct region *region =
					&trace->regions.items[context->region];
				array_append(
					&tree->frames,
					(struct frame){ parent, .name = region->name,
							.kind = track_of(region) == TRACK_REGIONS
									? kind_of(region)
									: "function" });
				table_put(&children, parent, context->region, frame);
			}
		}
		frame_of[i] = frame;
		struct weight weight = analysis_self(analysis, i);
		tree->frames.items[frame].self += weight.time;
		tree->frames.items[frame].total += weight.time;
		tree->frames.items[frame].samples += weight.samples;
	}
	table_free(&children);
	for (struct frame *frames = tree->frames.items, *frame = frames + tree->frames.count - 1;
	     frame > frames; frame--) {
		frames[frame->parent].total += frame->total;
		frames[frame->parent].samples += frame->samples;
	}
}

/** The least total time that a frame needs to be among the MOST_FRAMES. */
static uint64_t least_time(const struct tree *tree)
{
	for (uint64_t least = 1;; least *= 2) {
		size_t count = 0;
		array_for_each (frame, &tree->frames)
			count += frame->total >= least;
		if (count <= MOST_FRAMES)
			return least;
	}
}

void json_flame(struct json_writer *json, const struct trace *trace,
		const struct analysis *analysis)
{
	struct tree tree = { 0 };
	struct string_set names = { 0 };
	build_tree(&tree, trace, analysis);
	uint64_t least = least_time(&tree);
	uint32_t count = 0;
	json_begin_object(json, "flame");
	json_unsigned(json, "least_time", least);
	json_begin_array(json, "nodes");
	array_for_each (frame, &tree.frames) {
		if (frame->total < least)
			continue;
		frame->number = count++;
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, tree.frames.items[frame->parent].number);
		json_unsigned(json, NULL, string_set_add(&names, frame->name, strlen(frame->name)));
		json_string(json, NULL, frame->kind);
		json_unsigned(json, NULL, frame->self);
		json_unsigned(json, NULL, frame->total);
		json_unsigned(json, NULL, frame->samples);
		json_end_array(json);
	}
	json_end_array(json);
	json_begin_array(json, "names");
	array_for_each (name, &names.strings)
		json_string(json, NULL, name->text);
	json_end_array(json);
	json_end_object(json);
	string_set_free(&names);
	array_free(&tree.frames);
}
