/*
 * The OMPT tool, for LLVM's runtime and others that offer the interface. A task is known by the
 * address of its data word, and a team by the task that forks it.
 */
#include "ompt/emit.h"
#include "ompt/other_tool.h"
#include "ompt/target.h"
#include "ompt/tasks.h"
#include "ompt/teams.h"
#include "preload/api/user.h"
#include "preload/runtime/objects.h"

/* From OpenMP 5.1 and 5.2, so not in every header. */
#define TASK_IS_TASKWAIT 0x10
#define TASKWAIT_COMPLETE 8
#define FIRST_SCHEDULED_LOOP 10
#define WORK_LOOP_DYNAMIC 11
#define WORK_LOOP_GUIDED 12

static ompt_get_task_info_t get_task_info;
static _Atomic bool serving_a_runtime;

static void record_scope(enum omp_construct construct, ompt_scope_endpoint_t endpoint,
			 const void *code)
{
	if (endpoint & ompt_scope_begin)
		omp_enter(construct, code);
	if (endpoint & ompt_scope_end)
		omp_leave(construct);
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
			      unsigned requested, int flags, const void *code)
{
	uint64_t body = omp_thread.next_body;
	bool is_dynamic_loop = body && omp_thread.next_loop_is_dynamic;
	omp_thread.next_body = 0;
	omp_thread.next_loop_is_dynamic = false;
	if (!(flags & ompt_parallel_league))
		omp_fork((uintptr_t)task, requested, body ? body : (uintptr_t)code,
			 is_dynamic_loop);
	PASS_ON(parallel_begin, parallel_begin, task, frame, parallel, requested, flags, code);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *code)
{
	if (!(flags & ompt_parallel_league))
		omp_join();
	PASS_ON(parallel_end, parallel_end, parallel, task, flags, code);
}

OWN_CALLS static ompt_data_t *forking_task(void)
{
	ompt_data_t *task = NULL;
	get_task_info(1, NULL, &task, NULL, NULL, NULL);
	return task;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
			     ompt_data_t *task, unsigned size, unsigned rank, int flags)
{
	if (endpoint == ompt_scope_begin && !(flags & ompt_task_initial))
		omp_team_begin(rank ? (uintptr_t)forking_task() : 0, rank, size);
	PASS_ON(implicit_task, implicit_task, endpoint, parallel, task, size, rank, flags);
}

static void record_loop_scope(ompt_work_t kind, ompt_scope_endpoint_t endpoint, const void *code)
{
	bool is_dynamic = omp_thread.next_loop_is_dynamic || kind == WORK_LOOP_DYNAMIC ||
			  kind == WORK_LOOP_GUIDED;
	if (endpoint & ompt_scope_begin) {
		omp_thread.next_loop_is_dynamic = false;
		omp_enter(is_dynamic ? OMP_DYNAMIC_LOOP : OMP_LOOP, code);
	}
	if (endpoint & ompt_scope_end)
		omp_leave(OMP_LOOP);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
		    ompt_data_t *task, uint64_t count, const void *code)
{
	if (kind == ompt_work_loop || kind >= FIRST_SCHEDULED_LOOP)
		record_loop_scope(kind, endpoint, code);
	else if (kind == ompt_work_sections)
		record_scope(OMP_SECTIONS, endpoint, code);
	else if (kind == ompt_work_single_executor)
		record_scope(OMP_SINGLE, endpoint, code);
	else if (kind == ompt_work_workshare)
		record_scope(OMP_WORKSHARE, endpoint, code);
	else if (kind == ompt_work_taskloop)
		record_scope(OMP_TASKLOOP, endpoint, code);
	PASS_ON(work, work, kind, endpoint, parallel, task, count, code);
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
		      const void *code)
{
	record_scope(OMP_MASTER, endpoint, code);
	PASS_ON(masked, masked, endpoint, parallel, task, code);
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			   ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
	/* The end of a region's closing barrier comes without the region. JOIN stands for it. */
	bool after_the_region = endpoint == ompt_scope_end && !parallel;
	if (kind == ompt_sync_region_taskwait)
		record_scope(OMP_TASKWAIT, endpoint, code);
	else if (kind == ompt_sync_region_taskgroup)
		record_scope(OMP_TASKGROUP, endpoint, code);
	else if (kind == ompt_sync_region_barrier_explicit)
		record_scope(OMP_BARRIER, endpoint, code);
	else if (kind != ompt_sync_region_reduction && !after_the_region)
		record_scope(OMP_IMPLICIT_BARRIER, endpoint, code);
	PASS_ON(sync_region, sync_region, kind, endpoint, parallel, task, code);
}

static void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
				ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
	/* The other kinds wait from their begin to their end. */
	if (kind == ompt_sync_region_taskgroup)
		record_scope(OMP_TASKGROUP_WAIT, endpoint, code);
	PASS_ON(sync_region_wait, sync_region, kind, endpoint, parallel, task, code);
}

static void on_reduction(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			 ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
	record_scope(OMP_REDUCTION, endpoint, code);
	PASS_ON(reduction, sync_region, kind, endpoint, parallel, task, code);
}

static void on_cancel(ompt_data_t *task, int flags, const void *code)
{
	if (flags & ompt_cancel_activated)
		record_scope(OMP_CANCEL, ompt_scope_begin | ompt_scope_end, code);
	PASS_ON(cancel, cancel, task, flags, code);
}

/* A task's word of data holds its code and this bit, unless it belongs to another tool. */
#define TASK_IS_UNKNOWN (UINT64_C(1) << 62)

static void remember_task(ompt_data_t *task, uint64_t code, bool is_known)
{
	if (!other_tool)
		task->value = is_known ? code : code | TASK_IS_UNKNOWN;
}

static uint64_t code_of_task(const ompt_data_t *task)
{
	return other_tool ? 0 : task->value & ~TASK_IS_UNKNOWN;
}

static void on_task_create(ompt_data_t *creator, const ompt_frame_t *frame, ompt_data_t *task,
			   int flags, int has_dependences, const void *code)
{
	if (flags & TASK_IS_TASKWAIT)
		omp_enter(OMP_TASKWAIT, code);
	else if (!(flags & ompt_task_initial))
		remember_task(
			task, (uintptr_t)code,
			omp_create_task((uintptr_t)task, (uintptr_t)code, !other_tool && code));
	PASS_ON(task_create, task_create, creator, frame, task, flags, has_dependences, code);
}

static void on_dependences(ompt_data_t *task, const ompt_dependence_t *dependences, int count)
{
	for (const ompt_dependence_t *each = dependences; each < dependences + count; each++) {
		enum omp_dependence kind = DEPEND_OUT;
		if (each->dependence_type == ompt_dependence_type_in)
			kind = DEPEND_IN;
		else if (each->dependence_type == ompt_dependence_type_mutexinoutset)
			kind = DEPEND_MUTEXINOUTSET;
		else if (each->dependence_type == ompt_dependence_type_inoutset)
			kind = DEPEND_INOUTSET;
		else if (each->dependence_type == ompt_dependence_type_source ||
			 each->dependence_type == ompt_dependence_type_sink)
			continue;
		omp_depend(kind, each->variable.value);
	}
	PASS_ON(dependences, dependences, task, dependences, count);
}

static void switch_task(ompt_data_t *prior, ompt_data_t *next, bool is_finished)
{
	uint64_t from = (uintptr_t)prior, to = (uintptr_t)next;
	if (is_finished) {
		omp_end_task(from, to, true);
	} else if (omp_task_returns(from, to)) {
		/* An untied task is suspended. It is not yet free for another thread to take. */
		remember_task(prior, code_of_task(prior), omp_end_task(from, to, false));
	} else {
		bool is_known = other_tool || !(next->value & TASK_IS_UNKNOWN);
		remember_task(next, code_of_task(next),
			      omp_begin_task(to, from, code_of_task(next), is_known));
	}
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
	bool finished = status == ompt_task_complete || status == ompt_task_cancel ||
			status == ompt_task_detach;
	if (status == TASKWAIT_COMPLETE)
		omp_leave(OMP_TASKWAIT);
	else if (next)
		switch_task(prior, next, finished);
	PASS_ON(task_schedule, task_schedule, prior, status, next);
}

static enum omp_construct mutex_construct(ompt_mutex_t kind)
{
	switch (kind) {
	case ompt_mutex_critical:
		return OMP_CRITICAL;
	case ompt_mutex_atomic:
		return OMP_ATOMIC;
	case ompt_mutex_ordered:
		return OMP_ORDERED;
	case ompt_mutex_nest_lock:
	case ompt_mutex_test_nest_lock:
		return OMP_SET_NEST_LOCK;
	default:
		return OMP_SET_LOCK;
	}
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation,
			     ompt_wait_id_t lock, const void *code)
{
	if (!omp_thread.testing_lock && kind != ompt_mutex_test_lock &&
	    kind != ompt_mutex_test_nest_lock)
		omp_enter(mutex_construct(kind), code);
	PASS_ON(mutex_acquire, mutex_acquire, kind, hint, implementation, lock, code);
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code)
{
	if (!omp_thread.testing_lock)
		omp_acquired(mutex_construct(kind), lock);
	PASS_ON(mutex_acquired, mutex, kind, lock, code);
}

static void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code)
{
	omp_released(mutex_construct(kind), lock);
	PASS_ON(mutex_released, mutex, kind, lock, code);
}

static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void *code)
{
	if (endpoint == ompt_scope_end)
		omp_released(OMP_SET_NEST_LOCK, lock);
	else if (!omp_thread.testing_lock)
		omp_acquired(OMP_SET_NEST_LOCK, lock);
	PASS_ON(nest_lock, nest_lock, endpoint, lock, code);
}

/** @return 0 for success and 1 for a command that is ignored, as omp_control_tool does. */
static int on_control_tool(uint64_t command, uint64_t modifier, void *argument, const void *code)
{
	/* OpenMP numbers them from 1. */
	static const enum control controls[] = { CONTROL_RESUME, CONTROL_PAUSE, CONTROL_FLUSH,
						 CONTROL_END };
	static _Atomic bool has_ended;
	bool done = false;
	if (command - 1 < COUNT_OF(controls) && !has_ended)
		done = api_control(controls[command - 1]);
	if (done && controls[command - 1] == CONTROL_END)
		has_ended = true;
	ompt_callback_control_tool_t other =
		(ompt_callback_control_tool_t)other_callbacks[ompt_callback_control_tool];
	return other ? other(command, modifier, argument, code) : !done;
}

static int initialize(ompt_function_lookup_t lookup, int device, UNUSED ompt_data_t *data)
{
#define CALLBACK(event) [ompt_callback_##event] = (ompt_callback_t)on_##event
	static ompt_callback_t callbacks[CALLBACK_LIMIT] = {
		CALLBACK(parallel_begin), CALLBACK(parallel_end),   CALLBACK(implicit_task),
		CALLBACK(work),		  CALLBACK(masked),	    CALLBACK(sync_region),
		CALLBACK(reduction),	  CALLBACK(cancel),	    CALLBACK(sync_region_wait),
		CALLBACK(task_create),	  CALLBACK(dependences),    CALLBACK(task_schedule),
		CALLBACK(mutex_acquire),  CALLBACK(mutex_acquired), CALLBACK(mutex_released),
		CALLBACK(nest_lock),	  CALLBACK(control_tool),
	};
	omp_tool_is_active = true;
	get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
	if (recording(DOMAIN_OFFLOAD))
		target_add_callbacks(callbacks);
	other_tool_initialize(lookup, device, callbacks);
	if (recording(DOMAIN_OFFLOAD))
		target_yield_to_other_tool(lookup);
	return 1;
}

static void finalize(UNUSED ompt_data_t *data)
{
	other_tool_finalize();
	omp_tool_is_active = false;
	serving_a_runtime = false;
}

static bool has_thread_sanitizer(const struct object *object, UNUSED void *context)
{
	return object_symbol(object, "__tsan_init");
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	static ompt_start_tool_result_t tool = { .initialize = initialize, .finalize = finalize };
	if (atomic_exchange(&serving_a_runtime, true))
		return NULL;
	ompt_start_tool_result_t *other = other_tool_start(version, runtime);
	/* Only without a tool does LLVM's runtime load the one that ThreadSanitizer needs. */
	if (recording(DOMAIN_OPENMP | DOMAIN_OFFLOAD) &&
	    (other || !objects_visit(has_thread_sanitizer, NULL)))
		return &tool;
	serving_a_runtime = false;
	return other;
}
