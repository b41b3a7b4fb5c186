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
	AUTO_FREE ARRAY(uint32_t) *sampled = xcalloc(count, sizeof(*sampled));
	for (uint32_t i = 0; i < trace->addresses.count; i++)
		if (trace->addresses.items[i].is_sampled)
			array_append(&sampled[trace->addresses.items[i].dso], i);
	for (size_t i = 0; i < count; i++) {
		struct binary_description description = describe_dso(&trace->dsos.items[i]);
		struct disassembler *disassembler =
			sampled[i].count ? disassembler_open(&description) : NULL;
		for (size_t j = 0; disassembler && j < sampled[i].count; j++) {
			uint32_t address = sampled[i].items[j];
			found->by_address[address] =
				disassemble(disassembler, trace->addresses.items[address].offset);
		}
		disassembler_close(disassembler);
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
		if (found->by_address[i])
			trace->addresses.items[i].instruction =
				trace_string(trace, found->by_address[i]);
		free(found->by_address[i]);
		progress_step(&trace->progress, i);
	}
	free(found->by_address);
}
