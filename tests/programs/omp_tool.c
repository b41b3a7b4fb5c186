// build: -shared -fPIC
// An OMPT tool that counts members through the data word of their region, and threads.
#include "work.h"

#include <omp-tools.h>
#include <stdatomic.h>

static atomic_int members, threads;

static void on_parallel(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
			unsigned requested, int flags, const void *code)
{
	REQUIRE(parallel->value == 0);
	parallel->value = 1;
}

static void on_member(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
		      unsigned size, unsigned rank, int flags)
{
	if (endpoint == ompt_scope_begin)
		members += (int)parallel->value;
}

static void on_thread(ompt_thread_t type, ompt_data_t *thread)
{
	threads++;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
	ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
	set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel);
	set(ompt_callback_implicit_task, (ompt_callback_t)on_member);
	return set(ompt_callback_thread_begin, (ompt_callback_t)on_thread) == ompt_set_always;
}

static void finalize(ompt_data_t *data)
{
	printf("%d members, %d threads\n", members, threads);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	static ompt_start_tool_result_t tool = { initialize, finalize, { 0 } };
	return &tool;
}
