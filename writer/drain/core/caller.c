#include "writer/drain/core/caller.h"

#include "writer/drain/core/stacks.h"
#include "writer/drain/core/tasks.h"
#include "writer/drain/core/timeline.h"

struct code_address find_caller(struct thread *thread, uint64_t return_address, uint64_t call_path,
				const struct call_path_rules *rules, uint64_t time,
				struct caller *ret)
{
	/* First, as it may read the mappings that a new call path needs. */
	struct code_address address = process_call_address(thread->process, return_address, time);
	*ret = call_path_resolve(thread, call_path, rules, time);
	if (likely(ret->call_path && ret->call_path->count > 0))
		return ret->call_path->address;
	if (is_tracer(address.dso))
		return NO_ADDRESS;
	/* BPF's records never have a call path. */
	if (call_path == NO_CALL_PATH || !address.dso)
		return address;
	uint32_t gap = stack_truncated(thread->state, timeline_node(thread));
	ret->node = defs_node(&thread->state->defs, gap, 0, address);
	ret->entry_frame = (struct entry_frame){ .call = { address.dso, address.offset, 0 } };
	return address;
}
