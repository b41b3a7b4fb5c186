#include "base/lazy_library.h"
#include "preload/gpu/amd/parts.h"

struct sdk sdk;

bool sdk_find_functions(const void *caller)
{
	// clang-format off
#define FUNCTION(name) { "rocprofiler_" #name, &sdk.name }
	// clang-format on
	static const struct lazy_function functions[] = {
		FUNCTION(create_context),
		FUNCTION(start_context),
		FUNCTION(create_buffer),
		FUNCTION(flush_buffer),
		FUNCTION(configure_buffer_tracing_service),
		FUNCTION(configure_callback_tracing_service),
		FUNCTION(iterate_callback_tracing_kind_operations),
		FUNCTION(query_callback_tracing_kind_operation_name),
		FUNCTION(query_available_agents),
		FUNCTION(get_timestamp),
	};
	Dl_info info;
	void *library =
		dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	const char *missing =
		lazy_resolve(library ? library : RTLD_DEFAULT, functions, COUNT_OF(functions));
	if (missing)
		tracer_note("nothing is recorded, as rocprofiler-sdk lacks %s; use ROCm 6.3 to 7",
			    missing);
	return !missing;
}
