/* Weight by context, and from that by call path, function and line. */
#include "report/analysis/topic.h"

struct context_weight {
	struct weight self, total;
	uint64_t waiting;
};

struct profile {
	ARRAY(struct context_weight) weights; /**< By context. */
};

/** What making the totals needs to know of a path. */
struct branch {
	uint32_t function, first_child, next_sibling;
	struct weight total;
};

typedef ARRAY(struct branch) branches;

static bool create(struct analysis *analysis)
{
	analysis->profile = xcalloc(1, sizeof(*analysis->profile));
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct profile *profile = analysis->profile;
	array_free(&profile->weights);
	free(profile);
	array_free(&analysis->functions);
	array_free(&analysis->lines);
	array_free(&analysis->paths);
	array_free(&analysis->hot_paths);
}

static void add_weight(struct weight *sum, struct weight part)
{
	sum->samples += part.samples;
	sum->amount += part.amount;
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	array_cover(&analysis->profile->weights, event->id);
	struct context_weight *weight = &analysis->profile->weights.items[event->id];
	const struct current_sample *sample = &analysis->sample;
	add_weight(&weight->self, (struct weight){ 1, sample->amount });
	if (sample->waits || (!sample->is_tracers && is_in_mpi(analysis, event->id)))
		weight->waiting += sample->amount;
	analysis->whole.samples++;
}

static bool is_empty(struct weight weight)
{
	return !weight.samples && !weight.amount;
}

/** What lo2s does is no part of the function that it interrupts. */
static uint32_t parent_of(const struct analysis *analysis, uint32_t context)
{
	return kind_of(analysis, context) == REGION_TRACER
		       ? NONE
		       : analysis->trace->contexts.items[context].parent;
}

static void sum_contexts(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	array_cover(&analysis->profile->weights, trace->contexts.count);
	struct context_weight *weights = analysis->profile->weights.items;
	array_for_each (part, &analysis->unsampled) {
		if (!part->name) {
			weights[part->context].self.amount += part->time;
			continue;
		}
		analysis->whole.amount += part->time;
		analysis->waiting += part->waits ? part->time : 0;
		if (part->context != NONE)
			weights[part->context].total.amount += part->time;
	}
	for (uint32_t i = (uint32_t)trace->contexts.count; i--;) {
		analysis->whole.amount += weights[i].self.amount;
		analysis->waiting += weights[i].waiting;
		add_weight(&weights[i].total, weights[i].self);
		if (parent_of(analysis, i) != NONE)
			add_weight(&weights[parent_of(analysis, i)].total, weights[i].total);
		if (kind_of(analysis, i) == REGION_TRACER && analysis->measure == MEASURE_CPU_TIME)
			analysis->tracer.cpu_time += weights[i].total.amount;
	}
	if (analysis->measure == MEASURE_CPU_TIME)
		analysis->cpu_time = analysis->whole.amount;
}

/** A number for a name in a file, or in a binary. */
static uint64_t number_in_file(struct hash_map *numbers, const char *name, const char *file)
{
	uint64_t number = hash_map_get(numbers, (uintptr_t)name, (uintptr_t)file);
	if (!number) {
		number = numbers->count + 1;
		hash_map_put(numbers, (uintptr_t)name, (uintptr_t)file, number);
	}
	return number;
}

struct tree_builder {
	branches tree;
	struct hash_map names, functions, children;
};

/** Regions of one name and one definition are one function, whichever binaries hold it. */
static uint32_t function_of(struct analysis *analysis, struct tree_builder *builder,
			    const struct region *region)
{
	const char *name = intern(analysis, region->name);
	const char *binary = *region->file ? "" : region->description;
	const char *origin = intern(analysis, *binary ? binary : region->file);
	uint64_t named = number_in_file(&builder->names, name, origin);
	uint64_t number = hash_map_get(&builder->functions, named, region->line);
	if (!number) {
		array_append(&analysis->functions, (struct function){ .name = name,
								      .file = region->file,
								      .binary = binary,
								      .line = region->line });
		number = analysis->functions.count;
		hash_map_put(&builder->functions, named, region->line, number);
	}
	return (uint32_t)(number - 1);
}

static uint32_t add_path(struct analysis *analysis, branches *tree, uint32_t parent,
			 uint32_t function)
{
	uint32_t path = (uint32_t)analysis->paths.count;
	array_append(&analysis->paths,
		     (struct path){ .name = analysis->functions.items[function].name,
				    .parent = parent });
	array_cover(tree, path);
	tree->items[path] = (struct branch){ function, NONE, NONE, { 0, 0 } };
	if (parent != NONE) {
		tree->items[path].next_sibling = tree->items[parent].first_child;
		tree->items[parent].first_child = path;
	}
	return path;
}

/** Adds a frame's weight to the path that it extends @p parent to. @return That path. */
static uint32_t add_frame(struct analysis *analysis, struct tree_builder *builder, uint32_t parent,
			  const struct region *region, const struct context_weight *weight)
{
	uint32_t function = function_of(analysis, builder, region);
	uint32_t path = (uint32_t)(hash_map_get(&builder->children, parent, function) - 1);
	if (path == NONE) {
		path = add_path(analysis, &builder->tree, parent, function);
		hash_map_put(&builder->children, parent, function, path + UINT64_C(1));
	}
	array_cover(&builder->tree, path);
	add_weight(&builder->tree.items[path].total, weight->total);
	add_weight(&analysis->paths.items[path].self, weight->self);
	analysis->paths.items[path].waiting += weight->waiting;
	return path;
}

static void add_named_frame(struct analysis *analysis, struct tree_builder *builder,
			    uint32_t parent, const char *name, struct weight self, uint64_t waiting)
{
	struct region region = { .name = name, .description = "", .file = "" };
	if (!is_empty(self))
		add_frame(analysis, builder, parent, &region,
			  &(struct context_weight){ self, self, waiting });
}

/**
 * A call that was recorded without a stack does not know its callers. The samples in it do, so it
 * must not stand above them.
 */
static bool lacks_callers(const struct analysis *analysis, uint32_t context)
{
	enum region_kind kind = kind_of(analysis, context);
	uint32_t parent = analysis->trace->contexts.items[context].parent;
	if (kind != REGION_IO_CALL || parent == NONE)
		return kind == REGION_SYSCALL;
	return analysis_is_thread_root(analysis, parent) ||
	       kind_of(analysis, parent) == REGION_USER ||
	       kind_of(analysis, parent) == REGION_SYSCALL;
}

static void merge_paths(struct analysis *analysis, struct tree_builder *builder)
{
	const struct trace *trace = analysis->trace;
	/* By context: its path, and the one that the frames below it extend. */
	AUTO_FREE struct {
		uint32_t own, above_frames;
	} *paths = xcalloc(trace->contexts.count + 1, sizeof(*paths));
	AUTO_FREE struct weight *moved = xcalloc(trace->contexts.count + 1, sizeof(*moved));
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		uint32_t above = parent_of(analysis, i);
		if (above != NONE && lacks_callers(analysis, above))
			add_weight(&moved[above], analysis->profile->weights.items[i].total);
	}
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		struct context_weight weight = analysis->profile->weights.items[i];
		uint32_t above = parent_of(analysis, i);
		uint32_t parent = above == NONE ? NONE : paths[above].above_frames;
		paths[i].own = paths[i].above_frames = NONE;
		if (analysis_is_thread_root(analysis, i)) {
			add_named_frame(analysis, builder, NONE, UNKNOWN_NAME, weight.self,
					weight.waiting);
			continue;
		}
		weight.total.samples -= moved[i].samples;
		weight.total.amount -= moved[i].amount;
		if (!is_empty(weight.total)) {
			const struct region *region = &trace->regions.items[region_of(analysis, i)];
			paths[i].own = add_frame(analysis, builder, parent, region, &weight);
			analysis->paths.items[paths[i].own].is_users |= is_users_code(analysis, i);
		}
		paths[i].above_frames = lacks_callers(analysis, i) ? parent : paths[i].own;
	}
	array_for_each (part, &analysis->unsampled) {
		if (part->name)
			add_named_frame(analysis, builder,
					part->context == NONE ? NONE : paths[part->context].own,
					part->name, (struct weight){ 0, part->time },
					part->waits ? part->time : 0);
	}
}

/** Walks one tree. Only a function's outermost frame adds to its total. */
static void sum_functions(struct analysis *analysis, const branches *tree, uint32_t root,
			  uint32_t *open_frames)
{
	for (uint32_t at = root;;) {
		const struct branch *branch = &tree->items[at];
		struct function *function = &analysis->functions.items[branch->function];
		add_weight(&function->self, analysis->paths.items[at].self);
		function->waiting += analysis->paths.items[at].waiting;
		if (!open_frames[branch->function]++)
			add_weight(&function->total, branch->total);
		if (branch->first_child != NONE) {
			at = branch->first_child;
			continue;
		}
		for (;; at = analysis->paths.items[at].parent) {
			open_frames[tree->items[at].function]--;
			if (at == root)
				return;
			if (tree->items[at].next_sibling != NONE)
				break;
		}
		at = tree->items[at].next_sibling;
	}
}

struct line_builder {
	struct hash_map names, lines;
};

static void add_to_line(struct analysis *analysis, struct line_builder *builder, struct place place,
			struct weight weight, uint64_t waiting)
{
	if (!place.line || is_empty(weight))
		return;
	place.file = intern(analysis, place.file);
	place.function = intern(analysis, place.function);
	uint64_t named = number_in_file(&builder->names, place.function, place.file);
	uint64_t number = hash_map_get(&builder->lines, named, place.line);
	if (!number) {
		array_append(&analysis->lines, (struct line){ .place = place });
		number = analysis->lines.count;
		hash_map_put(&builder->lines, named, place.line, number);
	}
	add_weight(&analysis->lines.items[number - 1].weight, weight);
	analysis->lines.items[number - 1].waiting += waiting;
}

static void sum_lines(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct line_builder builder = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct context_weight *weight = &analysis->profile->weights.items[i];
		add_to_line(analysis, &builder,
			    (struct place){ context->file, name_of(analysis, i), context->line },
			    weight->self, weight->waiting);
	}
	array_for_each (part, &analysis->unsampled) {
		if (!part->name || part->context == NONE ||
		    kind_of(analysis, part->context) != REGION_IO_CALL)
			continue;
		struct place place = users_place(analysis, part->context);
		place.function = part->name;
		add_to_line(analysis, &builder, place, (struct weight){ 0, part->time },
			    part->waits ? part->time : 0);
	}
	hash_map_free(&builder.names);
	hash_map_free(&builder.lines);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = descending(a->self.amount - a->waiting, b->self.amount - b->waiting);
	return order ? order : descending(a->total.amount, b->total.amount);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return descending(a->weight.amount - a->waiting, b->weight.amount - b->waiting);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = *(const struct path *const *)left;
	const struct path *b = *(const struct path *const *)right;
	return descending(a->self.amount - a->waiting, b->self.amount - b->waiting);
}

static void finish(struct analysis *analysis)
{
	sum_contexts(analysis);
	struct tree_builder builder = { 0 };
	array_reserve(&builder.tree, 1);
	merge_paths(analysis, &builder);
	hash_map_free(&builder.names);
	hash_map_free(&builder.functions);
	hash_map_free(&builder.children);
	branches tree = builder.tree;
	AUTO_FREE uint32_t *open_frames = xcalloc(analysis->functions.count + 1, sizeof(uint32_t));
	for (uint32_t i = 0; i < tree.count; i++) {
		const struct path *path = &analysis->paths.items[i];
		if (path->parent == NONE)
			sum_functions(analysis, &tree, i, open_frames);
		if (!is_empty(path->self))
			array_append(&analysis->hot_paths, path);
	}
	array_free(&tree);
	sum_lines(analysis);
	array_sort(&analysis->functions, compare_functions);
	array_sort(&analysis->lines, compare_lines);
	array_sort(&analysis->hot_paths, compare_paths);
}

bool analysis_has_samples(const struct analysis *analysis)
{
	return analysis->whole.samples;
}

struct weight analysis_self(const struct analysis *analysis, uint32_t context)
{
	return analysis->profile->weights.items[context].self;
}

uint64_t profile_waiting(const struct analysis *analysis, uint32_t context)
{
	return analysis->profile->weights.items[context].waiting;
}

const struct topic profile_topic = {
	.create = create,
	.on = { [EVENT_SAMPLE] = on_sample },
	.finish = finish,
	.destroy = destroy,
};
