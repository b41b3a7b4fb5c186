#include "preload/gpu/nvidia/parts.h"

static const char *remedy_for(CUptiResult result)
{
	switch (result) {
	case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
	case CUPTI_ERROR_INVALID_OPERATION:
		return "it serves one tool at a time, so switch off the program's own profiler or "
		       "the other tool";
	case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
	case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
		return "ask the administrator to let users profile the device";
	default:
		return "put a libcupti that suits the driver and the device first in "
		       "LD_LIBRARY_PATH";
	}
}

bool cupti_check(CUptiResult result, const char *consequence)
{
	if (result == CUPTI_SUCCESS)
		return true;
	const char *name = NULL;
	cupti.cuptiGetResultString(result, &name);
	tracer_note("%s, as CUPTI answers %s; %s", consequence,
		    name ? name : "with an unknown error", remedy_for(result));
	return false;
}
