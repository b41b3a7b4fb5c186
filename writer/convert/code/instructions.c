/* Finds the instruction at each sampled address. */
#include "writer/convert/code/instructions.h"

#include "writer/symbols/disassembler.h"

void instructions_find(struct instructions *found, const struct trace *trace)
{
	*found = (struct instructions){ .failure = disassembler_load() };
	if (found->failure)
		return;
	found->by_address = xcalloc(trace->addresses.count, sizeof(*found->by_address));
	size_t count = trace->dsos.count;
	AUTO_FREE instruction_list *sampled = xcalloc(count, sizeof(*sampled));
	for (size_t i = 0; i < trace->addresses.count; i++) {
		const struct code_address *address = &trace->addresses.items[i];
		struct instruction_request request = { address->offset, &found->by_address[i] };
		if (address->is_sampled)
			array_append(&sampled[address->dso], request);
	}
	for (size_t i = 0; i < count; i++) {
		struct binary_description description = describe_dso(&trace->dsos.items[i]);
		disassemble(&description, &sampled[i]);
		array_free(&sampled[i]);
	}
}

void instructions_adopt(struct instructions *found, struct trace *trace)
{
	if (found->failure)
		messages_printf(&trace->notes, 0,
				"samples lack their instructions: %s; install Capstone, or use "
				"--no-disassemble",
				found->failure);
	for (size_t i = 0; found->by_address && i < trace->addresses.count; i++) {
		const struct found_instruction *instruction = &found->by_address[i];
		if (instruction->text)
			trace->addresses.items[i].instruction =
				trace_string(trace, instruction->text);
		trace->addresses.items[i].trait = (uint8_t)instruction->trait;
		free(instruction->text);
		progress_step(&trace->progress, i);
	}
	free(found->by_address);
}
