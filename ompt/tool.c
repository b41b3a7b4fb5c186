/* The OMPT tool, for LLVM's runtime and others that offer the interface. */
#include <omp-tools.h>

#include "ompt/emit.h"
#include "preload/real.h"

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
			      unsigned requested, int flags, const void *code)
{
	(void)task, (void)frame, (void)flags;
	parallel->value = omp_new_id();
	omp_emit(RECORD_OMP_FORK, requested, parallel->value, (uintptr_t)code);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *code)
{
	(void)task, (void)flags, (void)code;
	omp_emit(RECORD_OMP_JOIN, 0, parallel->value, 0);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
			     ompt_data_t *task, unsigned size, unsigned rank, int flags)
{
	if (flags & ompt_task_initial)
		return;
	if (endpoint == ompt_scope_begin) {
		task->value = parallel->value;
		omp_emit(RECORD_OMP_TEAM_BEGIN, rank, task->value, size);
	} else if (rank == 0) {
		/* Workers hear of the end only when they are next needed; it is the same for all.
		 */
		omp_emit(RECORD_OMP_TEAM_END, 0, task->value, 0);
	}
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			   ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
	(void)parallel, (void)task;
	if (kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup ||
	    kind == ompt_sync_region_reduction)
		return;
	omp_emit(endpoint == ompt_scope_begin ? RECORD_OMP_ENTER : RECORD_OMP_LEAVE,
		 kind == ompt_sync_region_barrier_explicit ? OMP_BARRIER : OMP_IMPLICIT_BARRIER, 0,
		 (uintptr_t)code);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
	(void)device, (void)data;
	ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
	set_callback(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
	set_callback(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
	set_callback(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
	set_callback(ompt_callback_sync_region, (ompt_callback_t)on_sync_region);
	return 1;
}

static void finalize(ompt_data_t *data)
{
	(void)data;
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	(void)version, (void)runtime;
	static ompt_start_tool_result_t tool = { initialize, finalize, { 0 } };
	return recording(SOURCE_OPENMP) ? &tool : NULL;
}
