/* From a device's activity, past the runtime and the compiler's stubs, to the user's line. */
#include <ctype.h>

#include "report/analysis/accelerators/state.h"
#include "report/analysis/core/short_names.h"

/* The compiler writes these, and may give them a line of the user's file. */
static const char *const stubs[] = {
	"__device_stub_*", "__wrapper__device_stub*", "__cuda*", "cudaLaunch*", "__hip*",
	"hipLaunch*",
};
/* The runtime may be linked into the program. A user's function may have such a name too. */
static const char *const runtime_functions[] = {
	"libcudart_static_*", "cuda[A-Z]*", "cu[A-Z]*", "hip[A-Z]*", "__tgt_*",
};

/**
 * "k" of "void ns::k<int>(int*)": symbols and debug information spell the rest differently.
 * The caller frees it.
 */
static char *bare_name(const char *name)
{
	static const char anonymous[] = "(anonymous namespace)";
	const char *start = name;
	size_t length = 0, depth = 0;
	for (const char *at = name; *at; at++) {
		if (!strncmp(at, anonymous, strlen(anonymous))) {
			at += strlen(anonymous) - 1;
		} else if (*at == '<' || *at == '>') {
			depth = *at == '<' ? depth + 1 : excess(depth, 1);
		} else if (!depth && (*at == '(' || *at == '[' || *at == '.')) {
			break;
		} else if (!depth && (isalnum((unsigned char)*at) || *at == '_')) {
			if (at != start + length)
				start = at;
			length = (size_t)(at - start) + 1;
		}
	}
	return xmemdup(start, length);
}

void launches_learn_kernels(struct state *offload)
{
	for (size_t i = 0; i < offload->run->trace->regions.count; i++) {
		const struct region *region = &offload->run->trace->regions.items[i];
		if (offload->run->region_kinds[i] != REGION_KERNEL ||
		    region->paradigm != OTF2_PARADIGM_CUDA)
			continue;
		AUTO_FREE char *name = bare_name(region->name);
		if (*name)
			string_set_add(&offload->kernel_names, name, strlen(name));
	}
}

static bool is_of_device(const struct run *run, uint32_t context)
{
	enum region_kind kind = kind_of(run, context);
	return kind == REGION_DEVICE_CALL || kind == REGION_KERNEL || kind == REGION_TRANSFER;
}

struct source_location launch_source(const struct state *offload, uint32_t context)
{
	struct run *run = offload->run;
	const struct trace *trace = run->trace;
	uint32_t caller = NONE;
	bool may_be_stub = false;
	for (; context != NONE; context = trace->contexts.items[context].parent) {
		bool is_users = is_user_line(run, context);
		if (is_of_device(run, context)) {
			if (is_users)
				return user_source(run, context);
			may_be_stub = true;
			caller = NONE;
			continue;
		}
		const struct region *region = &trace->regions.items[region_of(run, context)];
		AUTO_FREE char *name = bare_name(region->name);
		if (matches_any(name, stubs, COUNT_OF(stubs)) ||
		    (!is_users &&
		     matches_any(name, runtime_functions, COUNT_OF(runtime_functions))))
			continue;
		/* Only once, as the user's function around the launch may share the name. */
		if (may_be_stub && string_set_has(&offload->kernel_names, name, strlen(name))) {
			may_be_stub = false;
			caller = NONE;
			continue;
		}
		if (is_users)
			return user_source(run, context);
		if (caller == NONE && is_user_code(run, context))
			caller = context;
	}
	return (struct source_location){ .file = "", .function = function_at(trace, caller) };
}
