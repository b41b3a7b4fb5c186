/* Time by context, and from that by call path, function and line. */
#include "report/analysis/topic.h"

struct context_weight {
	struct weight self, total;
	uint64_t wait_time;
	uint64_t entered_time; /**< As the innermost open region; stands in for samples. */
};

struct open_regions {
	ARRAY(uint32_t) contexts;
	uint64_t since;
};

struct profile {
	ARRAY(struct context_weight) weights; /**< By context. */
	struct open_regions *open;	      /**< By location. */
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
	analysis->profile->open =
		xcalloc(analysis->trace->locations.count + 1, sizeof(struct open_regions));
	return true;
}

static void destroy(struct analysis *analysis)
{
	struct profile *profile = analysis->profile;
	for (size_t i = 0; i < analysis->trace->locations.count; i++)
		array_free(&profile->open[i].contexts);
	free(profile->open);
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
	sum->time += part.time;
}

static void on_sample(struct analysis *analysis, const struct event *event)
{
	array_cover(&analysis->profile->weights, event->id);
	struct context_weight *weight = &analysis->profile->weights.items[event->id];
	add_weight(&weight->self, (struct weight){ 1, analysis->sample_time });
	if (analysis->threads[event->location].waits_in_openmp || is_in_mpi(analysis, event->id))
		weight->wait_time += analysis->sample_time;
	analysis->whole.samples++;
}

static void on_enter_or_leave(struct analysis *analysis, const struct event *event)
{
	if (analysis->whole.samples || is_cpu_location(analysis, event->location))
		return;
	struct profile *profile = analysis->profile;
	struct open_regions *open = &profile->open[event->location];
	if (open->contexts.count)
		profile->weights.items[open->contexts.items[open->contexts.count - 1]]
			.entered_time += event->time - open->since;
	open->since = event->time;
	if (event->kind == EVENT_ENTER) {
		array_cover(&profile->weights, event->id);
		array_append(&open->contexts, event->id);
	} else if (open->contexts.count) {
		open->contexts.count--;
	}
}

static bool is_empty(struct weight weight)
{
	return !weight.samples && !weight.time;
}

static void sum_contexts(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	array_cover(&analysis->profile->weights, trace->contexts.count);
	struct context_weight *weights = analysis->profile->weights.items;
	for (uint32_t i = (uint32_t)trace->contexts.count; i--;) {
		if (!analysis->whole.samples && !analysis_is_thread_root(analysis, i))
			weights[i].self.time = weights[i].entered_time;
		analysis->whole.time += weights[i].self.time;
		analysis->wait_time += weights[i].wait_time;
		add_weight(&weights[i].total, weights[i].self);
		if (trace->contexts.items[i].parent != NONE)
			add_weight(&weights[trace->contexts.items[i].parent].total,
				   weights[i].total);
	}
}

/** Regions of the same name and origin are one function. */
static uint32_t function_of(struct analysis *analysis, struct table *numbers, uint32_t context)
{
	static const struct region unknown = { .name = "<unknown>", .description = "", .file = "" };
	const struct region *region =
		analysis_is_thread_root(analysis, context)
			? &unknown
			: &analysis->trace->regions.items[region_of(analysis, context)];
	const char *name = intern(analysis, region->name);
	const char *binary = *region->file ? "" : region->description;
	uintptr_t origin = (uintptr_t)intern(analysis, *binary ? binary : region->file);
	uint64_t number = table_get(numbers, (uintptr_t)name, origin);
	if (!number) {
		array_append(&analysis->functions, (struct function){ .name = name,
								      .file = region->file,
								      .binary = binary,
								      .line = region->line });
		number = analysis->functions.count;
		table_put(numbers, (uintptr_t)name, origin, number);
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

static void merge_paths(struct analysis *analysis, branches *tree)
{
	const struct trace *trace = analysis->trace;
	AUTO_FREE uint32_t *path_of = xcalloc(trace->contexts.count + 1, sizeof(*path_of));
	struct table functions = { 0 }, children = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context_weight *weight = &analysis->profile->weights.items[i];
		bool is_root = analysis_is_thread_root(analysis, i);
		struct weight total = is_root ? weight->self : weight->total;
		path_of[i] = NONE;
		if (is_empty(total))
			continue;
		uint32_t above = trace->contexts.items[i].parent;
		uint32_t parent = above == NONE ? NONE : path_of[above];
		uint32_t function = function_of(analysis, &functions, i);
		uint32_t path = (uint32_t)(table_get(&children, parent, function) - 1);
		if (path == NONE) {
			path = add_path(analysis, tree, parent, function);
			table_put(&children, parent, function, path + UINT64_C(1));
		}
		path_of[i] = is_root ? NONE : path;
		array_cover(tree, path);
		add_weight(&tree->items[path].total, total);
		add_weight(&analysis->paths.items[path].self, weight->self);
		analysis->paths.items[path].wait_time += weight->wait_time;
		analysis->paths.items[path].is_users |= is_users_code(analysis, i);
	}
	table_free(&functions);
	table_free(&children);
}

/** Walks one tree. Only a function's outermost frame adds to its total. */
static void sum_functions(struct analysis *analysis, const branches *tree, uint32_t root,
			  uint32_t *open_frames)
{
	for (uint32_t at = root;;) {
		const struct branch *branch = &tree->items[at];
		struct function *function = &analysis->functions.items[branch->function];
		add_weight(&function->self, analysis->paths.items[at].self);
		function->wait_time += analysis->paths.items[at].wait_time;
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

static void sum_lines(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct table numbers = { 0 }, files = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct context_weight *weight = &analysis->profile->weights.items[i];
		if (!context->line || is_empty(weight->self))
			continue;
		struct place place = { intern(analysis, context->file),
				       intern(analysis, trace->regions.items[context->region].name),
				       context->line };
		uint64_t pair = table_get(&files, (uintptr_t)place.file, (uintptr_t)place.function);
		if (!pair) {
			pair = files.count + 1;
			table_put(&files, (uintptr_t)place.file, (uintptr_t)place.function, pair);
		}
		uint64_t number = table_get(&numbers, pair, place.line);
		if (!number) {
			array_append(&analysis->lines, (struct line){ .place = place });
			number = analysis->lines.count;
			table_put(&numbers, pair, place.line, number);
		}
		add_weight(&analysis->lines.items[number - 1].weight, weight->self);
		analysis->lines.items[number - 1].wait_time += weight->wait_time;
	}
	table_free(&numbers);
	table_free(&files);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = descending(a->self.time - a->wait_time, b->self.time - b->wait_time);
	return order ? order : descending(a->total.time, b->total.time);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return descending(a->weight.time - a->wait_time, b->weight.time - b->wait_time);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = *(const struct path *const *)left;
	const struct path *b = *(const struct path *const *)right;
	return descending(a->self.time - a->wait_time, b->self.time - b->wait_time);
}

static void finish(struct analysis *analysis)
{
	sum_contexts(analysis);
	branches tree = { 0 };
	array_reserve(&tree, 1);
	merge_paths(analysis, &tree);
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

struct weight analysis_total(const struct analysis *analysis, uint32_t context)
{
	return analysis->profile->weights.items[context].total;
}

uint64_t profile_wait_time(const struct analysis *analysis, uint32_t context)
{
	return analysis->profile->weights.items[context].wait_time;
}

const struct topic profile_topic = {
	.create = create,
	.on = { [EVENT_ENTER] = on_enter_or_leave,
		[EVENT_LEAVE] = on_enter_or_leave,
		[EVENT_SAMPLE] = on_sample },
	.finish = finish,
	.destroy = destroy,
};
