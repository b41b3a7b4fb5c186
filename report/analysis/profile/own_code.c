#include "report/analysis/profile/own_code.h"

#include "base/strings.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/cpu_time.h"

/** Where a context stands in the user's code. */
struct position {
	uint32_t call;	 /**< NONE if no function of the user's is on its path. */
	uint32_t callee; /**< The context by which it has left that function, or NONE. */
};

struct state {
	struct run *run;
	struct own_code code;
};

struct builder {
	struct run *run;
	struct own_code *code;
	struct position *positions; /**< By context. */
	struct hash_map names, functions, calls, lines;
	struct hash_map callees_of_functions, callees_of_lines;
};

static bool init(struct state *state, struct run *run)
{
	state->run = run;
	return true;
}

static size_t place_number(struct builder *builder, const char *name, const char *origin)
{
	return index_in_map(&builder->names, (uintptr_t)intern(builder->run, name),
			    (uintptr_t)intern(builder->run, origin));
}

static uint32_t add_call(struct builder *builder, uint32_t parent, const struct region *region)
{
	struct own_code *code = builder->code;
	const char *binary = *region->file ? "" : region->description;
	size_t place = place_number(builder, region->name, *binary ? binary : region->file);
	uint32_t function = (uint32_t)index_in_map(&builder->functions, place, region->line);
	array_cover(&code->functions, function);
	struct own_function *known = &code->functions.items[function];
	known->source = (struct source_location){ region->file, region->name, region->line };
	known->binary = binary;
	/* As in a recursion, or in the body of one of its own parallel regions. */
	if (parent != NONE && code->calls.items[parent].function == function)
		return parent;
	uint32_t call = (uint32_t)index_in_map(&builder->calls, parent, function);
	if (call == code->calls.count)
		array_append(&code->calls, (struct own_call){ function, .parent = parent });
	return call;
}

static struct position find_position(struct builder *builder, uint32_t context)
{
	const struct run *run = builder->run;
	const struct region *region = &run->trace->regions.items[region_of(run, context)];
	uint32_t parent = run->trace->contexts.items[context].parent;
	struct position position = { NONE, NONE };
	/* The entry point of a stripped program passes for its own code. */
	if (kind_of(run, context) == REGION_TRACER || starts_with(region->name, "__libc_start"))
		return position;
	if (parent != NONE)
		position = builder->positions[parent];
	if (is_user_function(run, context))
		return (struct position){ add_call(builder, position.call, region), NONE };
	if (region->paradigm == OTF2_PARADIGM_OPENMP || region->paradigm == OTF2_PARADIGM_USER)
		position.callee = NONE;
	else if (position.callee == NONE)
		position.callee = context;
	return position;
}

static void add_charge(struct charged *sum, struct charged part, struct hash_map *callees,
		       size_t index)
{
	add_weight(&sum->weight, part.weight);
	sum->waiting += part.waiting;
	sum->work += part.work;
	if (!part.callee || !part.work)
		return;
	sum->in_libraries += part.work;
	add_to_map(callees, index, (uintptr_t)part.callee, part.work);
	uint64_t in_callee = hash_map_get(callees, index, (uintptr_t)part.callee);
	if (in_callee > sum->in_callee) {
		sum->callee = part.callee;
		sum->in_callee = in_callee;
	}
}

static void charge_call(struct builder *builder, uint32_t index, struct charged part)
{
	struct own_call *call = &builder->code->calls.items[index];
	call->self_work += part.work;
	call->total_work += part.work;
	call->total += part.weight.amount;
	add_charge(&builder->code->functions.items[call->function].self, part,
		   &builder->callees_of_functions, call->function);
}

static void charge_line(struct builder *builder, struct source_location source, struct charged part)
{
	if (!source.line)
		return;
	size_t index = index_in_map(
		&builder->lines, place_number(builder, source.function, source.file), source.line);
	array_cover(&builder->code->lines, index);
	struct own_line *line = &builder->code->lines.items[index];
	line->source = source;
	add_charge(&line->charged, part, &builder->callees_of_lines, index);
}

/** An offset in a stripped library says no more than the library's name. */
static const char *name_of_callee(const struct run *run, uint32_t context)
{
	const char *name = name_of(run, context), *binary = binary_at(run, context);
	return *binary && starts_with(name, binary) ? binary : name;
}

/**
 * @param context NONE for time that may have been spent on any line.
 * @param name That of a frame below the context which has the weight, or NULL.
 */
static void charge(struct builder *builder, uint32_t context, const char *name,
		   struct weight weight, uint64_t waiting)
{
	const struct run *run = builder->run;
	struct charged part = { weight, waiting, .work = weight.amount - waiting };
	struct position position = { NONE, NONE };
	if (context != NONE)
		position = builder->positions[context];
	if (position.call == NONE) {
		struct region region = { .name = name ? name : UNKNOWN_NAME,
					 .description = "",
					 .file = "" };
		if (!name && !is_thread_root(run, context))
			region = run->trace->regions.items[region_of(run, context)];
		charge_call(builder, add_call(builder, NONE, &region), part);
		return;
	}
	if (position.callee != NONE || name) {
		part.callee = intern(
			run, position.callee == NONE ? name : name_of_callee(run, position.callee));
		builder->code->in_libraries += position.callee == NONE ? 0 : part.work;
	}
	charge_call(builder, position.call, part);
	charge_line(builder, user_source(run, context), part);
}

static bool is_outermost(const struct own_code *code, const struct own_call *call)
{
	for (uint32_t at = call->parent; at != NONE; at = code->calls.items[at].parent)
		if (code->calls.items[at].function == call->function)
			return false;
	return true;
}

static void sum_totals(struct own_code *code)
{
	for (size_t i = code->calls.count; i--;) {
		const struct own_call *call = &code->calls.items[i];
		if (call->parent != NONE) {
			code->calls.items[call->parent].total += call->total;
			code->calls.items[call->parent].total_work += call->total_work;
		}
		if (call->total && is_outermost(code, call)) {
			code->functions.items[call->function].total += call->total;
			code->functions.items[call->function].total_work += call->total_work;
		}
	}
}

static void finish(struct state *state)
{
	struct run *run = state->run;
	if (!run->samples)
		return;
	struct builder builder = { run, &state->code,
				   .positions = RUN_ARRAY(run, contexts, struct position) };
	for (uint32_t i = 0; i < run->trace->contexts.count; i++) {
		const struct context_weight *weight = &profile_of(run)->weights.items[i];
		builder.positions[i] = find_position(&builder, i);
		if (!is_empty(weight->self))
			charge(&builder, i, NULL, weight->self, weight->waiting);
	}
	array_for_each (part, unsampled_times_of(run))
		if (part->name)
			charge(&builder, part->is_at_line ? part->context : NONE, part->name,
			       (struct weight){ .amount = part->time },
			       part->waits ? part->time : 0);
	sum_totals(&state->code);
	array_sort_by(&state->code.lines, charged.work);
	free(builder.positions);
	struct hash_map *maps[] = { &builder.names,
				    &builder.functions,
				    &builder.calls,
				    &builder.lines,
				    &builder.callees_of_functions,
				    &builder.callees_of_lines };
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		hash_map_free(maps[i]);
}

const struct analysis own_code_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.finish = finish,
};

const struct own_code *own_code_of(const struct run *run)
{
	return &run_state(run, &own_code_analysis)->code;
}
