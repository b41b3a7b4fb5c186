#include "report/analysis/core/region_kinds.h"

#include "base/strings.h"
#include "report/analysis/core/mpi.h"

/** Score-P gives its OpenMP regions the same roles. */
static enum region_kind classify_openmp(const struct region *region)
{
	switch (region->role) {
	case OTF2_REGION_ROLE_PARALLEL:
		return REGION_PARALLEL;
	case OTF2_REGION_ROLE_BARRIER:
	case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
		return REGION_BARRIER;
	case OTF2_REGION_ROLE_TASK_WAIT:
		return REGION_TASK_WAIT;
	case OTF2_REGION_ROLE_CRITICAL:
	case OTF2_REGION_ROLE_ORDERED:
	case OTF2_REGION_ROLE_ATOMIC:
		return REGION_LOCK_WAIT;
	case OTF2_REGION_ROLE_CRITICAL_SBLOCK:
	case OTF2_REGION_ROLE_ORDERED_SBLOCK:
		return REGION_LOCK_BODY;
	case OTF2_REGION_ROLE_LOOP:
		return strcmp(region->description, DYNAMIC_LOOP_DESCRIPTION) ? REGION_CODE
									     : REGION_DYNAMIC_LOOP;
	case OTF2_REGION_ROLE_TASK:
	case OTF2_REGION_ROLE_TASK_UNTIED:
		return REGION_TASK;
	default:
		break;
	}
	if (starts_with(region->name, SET_LOCK_NAME) ||
	    starts_with(region->name, SET_NEST_LOCK_NAME))
		return REGION_LOCK_WAIT;
	/* On libgomp, the wait for a taskloop's tasks has no region of its own. */
	return starts_with(region->name, TASKLOOP_NAME) ? REGION_TASK_WAIT : REGION_CODE;
}

/** Score-P has no such description, but the same role for the runtimes' functions. */
static bool is_device_call(const struct region *region)
{
	return !strcmp(region->description, DEVICE_CALL_DESCRIPTION) ||
	       (region->role == OTF2_REGION_ROLE_WRAPPER &&
		(region->paradigm == OTF2_PARADIGM_CUDA || region->paradigm == OTF2_PARADIGM_HIP ||
		 region->paradigm == OTF2_PARADIGM_OPENCL));
}

enum region_kind classify_region(const struct region *region)
{
	if (is_mpi_call(region))
		return REGION_MPI_CALL;
	if (is_device_call(region))
		return REGION_DEVICE_CALL;
	if (!strcmp(region->description, KERNEL_DESCRIPTION))
		return REGION_KERNEL;
	if (!strcmp(region->description, TRANSFER_DESCRIPTION))
		return REGION_TRANSFER;
	if (region->paradigm == OTF2_PARADIGM_OPENMP)
		return classify_openmp(region);
	if (region->role == OTF2_REGION_ROLE_FILE_IO ||
	    region->role == OTF2_REGION_ROLE_FILE_IO_METADATA)
		return REGION_IO_CALL;
	if (region->paradigm == OTF2_PARADIGM_NONE &&
	    !strcmp(region->description, SYSCALL_DESCRIPTION))
		return REGION_SYSCALL;
	if (region->paradigm == OTF2_PARADIGM_USER && region->role != OTF2_REGION_ROLE_ARTIFICIAL)
		return REGION_USER;
	if (is_mpi_code(region))
		return REGION_MPI_CODE;
	if (region->role == OTF2_REGION_ROLE_DATA_TRANSFER)
		return REGION_TRANSFER;
	if (region->role != OTF2_REGION_ROLE_ARTIFICIAL)
		return REGION_CODE;
	if (!strcmp(region->name, BLOCKED_NAME))
		return REGION_BLOCKED;
	if (!strcmp(region->name, PREEMPTED_NAME))
		return REGION_PREEMPTED;
	if (!strcmp(region->name, FOLDED_NAME))
		return REGION_FOLDED;
	if (!strcmp(region->name, PAUSED_NAME))
		return REGION_PAUSED;
	if (!strcmp(region->name, NOT_RECORDED_NAME))
		return REGION_NOT_RECORDED;
	if (!strcmp(region->name, TRACER_NAME) || !strcmp(region->name, WRITER_WAIT_NAME))
		return REGION_TRACER;
	return strcmp(region->name, THREAD_ROOT_NAME) ? REGION_CODE : REGION_THREAD_ROOT;
}
