/* Time by instruction. Equal instructions on one line of a function count as one. */
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/cells.h"

#define MOST_TEXT_ROWS 5

struct instruction {
	struct line line; /**< Its own share of it. First, for compare_lines(). */
	const char *text;
};

typedef ARRAY(struct instruction) instruction_list;

static instruction_list sum_instructions(struct run *run, enum code_view view)
{
	instruction_list instructions = { 0 };
	const struct trace *trace = run->trace;
	const struct context_weight *weights = profile_of(run)->weights.items;
	struct hash_map numbers = { 0 };
	/* By context: the user's innermost function. What it inlines is in the same binary. */
	AUTO_FREE uint32_t *callers = RUN_ARRAY(run, contexts, uint32_t);
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct context_weight *weight = &weights[i];
		callers[i] = context->parent == NONE ? NONE : callers[context->parent];
		callers[i] = is_user_function(run, i) ? i : callers[i];
		if (!*context->instruction || !weight->self.samples)
			continue;
		if (view == VIEW_OWN_CODE &&
		    (callers[i] == NONE ||
		     strcmp(binary_at(run, i), binary_at(run, callers[i])) != 0))
			continue;
		const char *text = intern(run, context->instruction);
		uint64_t where = (uint64_t)context->region << 32 | context->line;
		size_t index = index_in_map(&numbers, where, (uintptr_t)text);
		if (index == instructions.count)
			array_append(&instructions,
				     (struct instruction){ .line.source = source_at(run, i),
							   .text = text });
		add_weight(&instructions.items[index].line.weight, weight->self);
		instructions.items[index].line.waiting += weight->waiting;
	}
	hash_map_free(&numbers);
	array_sort(&instructions, compare_lines);
	return instructions;
}

static void describe(struct row *row, const void *item)
{
	const struct instruction *instruction = item;
	struct source_location source = instruction->line.source;
	row_detail(row, "instruction", "Instruction", AS_STRING(instruction->text));
	row_source(row, source);
	row_detail(row, "function", "Function", AS_STRING(source.function));
	row_weight(row, instruction->line.weight, instruction->line.waiting);
	row->label.before =
		row_text(row, "%-32s  %s", instruction->text, file_and_line(row, source, ""));
	row->label.part = source.line ? "" : source.function;
}

static void add_instructions(struct run *run, const char *key, enum code_view view)
{
	instruction_list instructions = sum_instructions(run, view);
	struct table *table = add_table(run, key, "Instructions", &instructions, describe);
	table->view = view;
	table->skips_page = !key;
	table->text_rows = MOST_TEXT_ROWS;
	table->is_excerpt = table->has_no_header = true;
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	add_instructions(run, NULL, VIEW_OWN_CODE);
	add_instructions(run, "instructions", VIEW_LIBRARIES);
}

const struct analysis instructions_analysis = { .add_tables = add_tables };
