/* Time by instruction. Equal instructions on one line of a function count as one. */
#include "report/analysis/core/user_code.h"
#include "report/analysis/profile/cells.h"

#define MOST_TEXT_ROWS 5

struct instruction {
	struct line line; /**< Its own share of it. First, for compare_lines(). */
	const char *text;
};

typedef ARRAY(struct instruction) instruction_list;

static instruction_list sum_instructions(struct run *run)
{
	instruction_list instructions = { 0 };
	const struct trace *trace = run->trace;
	const struct context_weight *weights = profile_of(run)->weights.items;
	struct hash_map numbers = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		const struct context_weight *weight = &weights[i];
		if (!*context->instruction || !weight->self.samples)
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

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	instruction_list instructions = sum_instructions(run);
	struct table *table =
		add_table(run, "instructions", "Instructions", &instructions, describe);
	table->text_rows = MOST_TEXT_ROWS;
	table->is_excerpt = table->has_no_header = true;
}

const struct analysis instructions_analysis = { .add_tables = add_tables };
