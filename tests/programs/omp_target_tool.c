// build: -shared -fPIC
// An OMPT tool that counts target constructs, with -DOLDER through the callback of OpenMP 5.0.
#include "work.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int constructs;

static void count(ompt_scope_endpoint_t endpoint, const void *code)
{
	Dl_info caller;
	REQUIRE(dladdr(code, &caller) && strstr(caller.dli_fname, "omp_offload"));
	constructs += endpoint == ompt_scope_begin;
}

#ifdef OLDER
#define EVENT ompt_callback_target
static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
		      ompt_data_t *task, ompt_id_t id, const void *code)
#else
#define EVENT ompt_callback_target_emi
static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
		      ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
		      const void *code)
#endif
{
	count(endpoint, code);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
	ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
	return set(EVENT, (ompt_callback_t)on_target) == ompt_set_always;
}

static void finalize(ompt_data_t *data)
{
	printf("%d constructs\n", constructs);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	static ompt_start_tool_result_t tool = { initialize, finalize, { 0 } };
	return &tool;
}
