/* Time by instruction. Equal instructions on one line of a function count as one. */
#include "report/analysis/topic.h"

static bool create(struct analysis *analysis)
{
	array_for_each (context, &analysis->trace->contexts)
		if (*context->instruction)
			return true;
	return false;
}

static void destroy(struct analysis *analysis)
{
	array_free(&analysis->instructions);
}

static int compare_instructions(const void *left, const void *right)
{
	const struct line *a = &((const struct instruction *)left)->line;
	const struct line *b = &((const struct instruction *)right)->line;
	return descending(a->weight.amount - a->waiting, b->weight.amount - b->waiting);
}

static void finish(struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct hash_map numbers = { 0 };
	for (uint32_t i = 0; i < trace->contexts.count; i++) {
		const struct context *context = &trace->contexts.items[i];
		struct weight self = analysis_self(analysis, i);
		if (!*context->instruction || !self.samples)
			continue;
		const char *text = intern(analysis, context->instruction);
		uint64_t where = (uint64_t)context->region << 32 | context->line;
		uint64_t number = hash_map_get(&numbers, where, (uintptr_t)text);
		if (!number) {
			struct place place = { context->file,
					       trace->regions.items[context->region].name,
					       context->line };
			array_append(&analysis->instructions,
				     (struct instruction){ text, { .place = place } });
			number = analysis->instructions.count;
			hash_map_put(&numbers, where, (uintptr_t)text, number);
		}
		struct line *sum = &analysis->instructions.items[number - 1].line;
		sum->weight.samples += self.samples;
		sum->weight.amount += self.amount;
		sum->waiting += profile_waiting(analysis, i);
	}
	hash_map_free(&numbers);
	array_sort(&analysis->instructions, compare_instructions);
}

const struct topic instructions_topic = { .create = create, .finish = finish, .destroy = destroy };
