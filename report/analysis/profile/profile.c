/* Weight by context, and from that by call path, function and line. */
#include "report/analysis/profile/profile.h"

#include "report/analysis/core/user_code.h"
#include "report/analysis/cpu_time.h"

/** What making the totals needs to know of a call path. */
struct branch {
	uint32_t function, first_child, next_sibling;
};

typedef ARRAY(struct branch) branches;

struct state {
	struct profile profile;
};

static bool init(struct state *state, struct run *run)
{
	state->profile.run = run;
	return true;
}

static void on_sample(struct state *state, const struct event *event)
{
	struct profile *profile = &state->profile;
	array_cover(&profile->weights, event->id);
	struct context_weight *weight = &profile->weights.items[event->id];
	const struct current_sample *sample = &profile->run->sample;
	add_weight(&weight->self,
		   (struct weight){ .samples = event->weight, .amount = sample->amount });
	bool is_mpis = !sample->is_tracers && is_in_mpi(profile->run, event->id);
	if (sample->waits || is_mpis)
		weight->waiting += sample->amount;
	if (is_mpis)
		profile->in_mpi += sample->amount;
	profile->whole.samples += event->weight;
}

/** What lo2s does is no part of the function that it interrupts. */
static uint32_t parent_of(const struct run *run, uint32_t context)
{
	return kind_of(run, context) == REGION_TRACER ? NONE
						      : run->trace->contexts.items[context].parent;
}

static void sum_contexts(struct profile *profile)
{
	struct run *run = profile->run;
	const struct trace *trace = run->trace;
	array_cover(&profile->weights, trace->contexts.count);
	struct context_weight *weights = profile->weights.items;
	array_for_each (part, unsampled_times_of(run)) {
		if (part->is_mpis)
			profile->in_mpi += part->time;
		if (!part->name) {
			weights[part->context].self.amount += part->time;
			weights[part->context].waiting += part->is_mpis ? part->time : 0;
			continue;
		}
		profile->whole.amount += part->time;
		if (part->waits)
			profile->waiting += part->time;
		if (part->context != NONE)
			weights[part->context].total.amount += part->time;
	}
	for (uint32_t i = (uint32_t)trace->contexts.count; i--;) {
		profile->whole.amount += weights[i].self.amount;
		profile->waiting += weights[i].waiting;
		add_weight(&weights[i].total, weights[i].self);
		if (parent_of(run, i) != NONE)
			add_weight(&weights[parent_of(run, i)].total, weights[i].total);
		if (kind_of(run, i) == REGION_TRACER && run->measure == MEASURE_CPU_TIME)
			run->tracer.cpu_time += weights[i].total.amount;
	}
	if (run->measure == MEASURE_CPU_TIME)
		run->cpu_time = profile->whole.amount;
}

struct tree_builder {
	branches tree;
	struct hash_map names, functions, children;
};

/** Regions of one name and one definition are one function, whichever binaries hold it. */
static uint32_t function_of(struct profile *profile, struct tree_builder *builder,
			    const struct region *region)
{
	const char *name = intern(profile->run, region->name);
	const char *binary = *region->file ? "" : region->description;
	const char *origin = intern(profile->run, *binary ? binary : region->file);
	size_t named = index_in_map(&builder->names, (uintptr_t)name, (uintptr_t)origin);
	size_t index = index_in_map(&builder->functions, named, region->line);
	if (index == profile->functions.count) {
		struct function function = {
			.name = name, .file = region->file, .binary = binary, .line = region->line
		};
		array_append(&profile->functions, function);
	}
	return (uint32_t)index;
}

static void add_call_path(struct profile *profile, branches *tree, uint32_t parent,
			  uint32_t function)
{
	uint32_t call_path = (uint32_t)profile->call_paths.count;
	array_append(&profile->call_paths,
		     (struct call_path){ .name = profile->functions.items[function].name,
					 .parent = parent });
	array_cover(tree, call_path);
	tree->items[call_path] =
		(struct branch){ .function = function, .first_child = NONE, .next_sibling = NONE };
	if (parent != NONE) {
		tree->items[call_path].next_sibling = tree->items[parent].first_child;
		tree->items[parent].first_child = call_path;
	}
}

/** Adds a frame's weight to the call path that it extends @p parent to. @return That one. */
static uint32_t add_frame(struct profile *profile, struct tree_builder *builder, uint32_t parent,
			  const struct region *region, const struct context_weight *weight)
{
	uint32_t function = function_of(profile, builder, region);
	uint32_t call_path = (uint32_t)index_in_map(&builder->children, parent, function);
	if (call_path == profile->call_paths.count)
		add_call_path(profile, &builder->tree, parent, function);
	add_weight(&profile->call_paths.items[call_path].total, weight->total);
	add_weight(&profile->call_paths.items[call_path].self, weight->self);
	profile->call_paths.items[call_path].waiting += weight->waiting;
	return call_path;
}

static void add_named_frame(struct profile *profile, struct tree_builder *builder, uint32_t parent,
			    const char *name, struct weight self, uint64_t waiting)
{
	struct region region = { .name = name, .description = "", .file = "" };
	if (!is_empty(self))
		add_frame(profile, builder, parent, &region,
			  &(struct context_weight){
				  .self = self, .total = self, .waiting = waiting });
}

/**
 * A call that was recorded without a stack does not know its callers. The samples in it do, so it
 * must not stand above them.
 */
static bool lacks_callers(const struct run *run, uint32_t context)
{
	enum region_kind kind = kind_of(run, context);
	uint32_t parent = run->trace->contexts.items[context].parent;
	if (kind != REGION_IO_CALL || parent == NONE)
		return kind == REGION_SYSCALL;
	return is_thread_root(run, parent) || kind_of(run, parent) == REGION_USER ||
	       kind_of(run, parent) == REGION_SYSCALL;
}

static void merge_call_paths(struct profile *profile, struct tree_builder *builder)
{
	struct run *run = profile->run;
	const struct trace *trace = run->trace;
	/* By context: its call path, and the one that the frames below it extend. */
	AUTO_FREE struct {
		uint32_t own, above_frames;
	} *call_paths = xcalloc(trace->contexts.count + 1, sizeof(*call_paths));
	AUTO_FREE struct weight *moved = xcalloc(trace->contexts.count + 1, sizeof(*moved));
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		uint32_t above = parent_of(run, i);
		if (above != NONE && lacks_callers(run, above))
			add_weight(&moved[above], profile->weights.items[i].total);
	}
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		struct context_weight weight = profile->weights.items[i];
		uint32_t above = parent_of(run, i);
		uint32_t parent = above == NONE ? NONE : call_paths[above].above_frames;
		call_paths[i].own = call_paths[i].above_frames = NONE;
		if (is_thread_root(run, i)) {
			add_named_frame(profile, builder, NONE, UNKNOWN_NAME, weight.self,
					weight.waiting);
			continue;
		}
		weight.total.samples -= moved[i].samples;
		weight.total.amount -= moved[i].amount;
		if (!is_empty(weight.total)) {
			const struct region *region = &trace->regions.items[region_of(run, i)];
			call_paths[i].own = add_frame(profile, builder, parent, region, &weight);
			struct call_path *own = &profile->call_paths.items[call_paths[i].own];
			own->is_users |= is_user_code(run, i);
			own->is_user_region |= kind_of(run, i) == REGION_USER;
		}
		call_paths[i].above_frames = lacks_callers(run, i) ? parent : call_paths[i].own;
	}
	array_for_each (part, unsampled_times_of(run)) {
		if (part->name)
			add_named_frame(profile, builder,
					part->context == NONE ? NONE
							      : call_paths[part->context].own,
					part->name, (struct weight){ .amount = part->time },
					part->waits ? part->time : 0);
	}
}

/** Walks one tree. Only a function's outermost frame adds to its total. */
static void sum_functions(struct profile *profile, const branches *tree, uint32_t root,
			  uint32_t *open_frames)
{
	for (uint32_t at = root;;) {
		const struct branch *branch = &tree->items[at];
		struct function *function = &profile->functions.items[branch->function];
		add_weight(&function->self, profile->call_paths.items[at].self);
		function->waiting += profile->call_paths.items[at].waiting;
		if (!open_frames[branch->function])
			add_weight(&function->total, profile->call_paths.items[at].total);
		open_frames[branch->function]++;
		if (branch->first_child != NONE) {
			at = branch->first_child;
			continue;
		}
		for (;; at = profile->call_paths.items[at].parent) {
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

static void add_to_line(struct profile *profile, struct line_builder *builder,
			struct source_location source, struct weight weight, uint64_t waiting)
{
	if (!source.line || is_empty(weight))
		return;
	source.file = intern(profile->run, source.file);
	source.function = intern(profile->run, source.function);
	size_t named =
		index_in_map(&builder->names, (uintptr_t)source.function, (uintptr_t)source.file);
	size_t index = index_in_map(&builder->lines, named, source.line);
	array_cover(&profile->lines, index);
	struct line *line = &profile->lines.items[index];
	line->source = source;
	add_weight(&line->weight, weight);
	line->waiting += waiting;
}

static void sum_lines(struct profile *profile)
{
	struct run *run = profile->run;
	const struct trace *trace = run->trace;
	struct line_builder builder = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context_weight *weight = &profile->weights.items[i];
		add_to_line(profile, &builder, source_at(run, i), weight->self, weight->waiting);
	}
	array_for_each (part, unsampled_times_of(run)) {
		if (!part->name || !part->is_at_line)
			continue;
		struct source_location source = user_source(run, part->context);
		source.function = part->name;
		add_to_line(profile, &builder, source, (struct weight){ .amount = part->time },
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

static void finish(struct state *state)
{
	struct profile *profile = &state->profile;
	sum_contexts(profile);
	struct tree_builder builder = { 0 };
	array_reserve(&builder.tree, 1);
	merge_call_paths(profile, &builder);
	hash_map_free(&builder.names);
	hash_map_free(&builder.functions);
	hash_map_free(&builder.children);
	branches tree = builder.tree;
	AUTO_FREE uint32_t *open_frames = xcalloc(profile->functions.count + 1, sizeof(uint32_t));
	for (uint32_t i = 0; i < tree.count; i++)
		if (profile->call_paths.items[i].parent == NONE)
			sum_functions(profile, &tree, i, open_frames);
	array_free(&tree);
	sum_lines(profile);
	array_sort(&profile->functions, compare_functions);
	array_sort(&profile->lines, compare_lines);
}

const struct analysis profile_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.on = { [EVENT_SAMPLE] = on_sample },
	.finish = finish,
};

const struct profile *profile_of(const struct run *run)
{
	return &run_state(run, &profile_analysis)->profile;
}
