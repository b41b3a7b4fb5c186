/* Finds the driver's library and a CUPTI that suits it. The writer and the program both ask. */
#pragma once

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "base/lazy_library.h"

extern struct driver_functions {
	LAZY_POINTER(cuDriverGetVersion);
	LAZY_POINTER(cuDeviceGet);
	LAZY_POINTER(cuDeviceGetName);
	LAZY_POINTER(cuDeviceGetPCIBusId);
} driver;

extern struct cupti_functions {
	LAZY_POINTER(cuptiGetVersion);
	LAZY_POINTER(cuptiGetResultString);
	LAZY_POINTER(cuptiGetLastError);
	LAZY_POINTER(cuptiSubscribe);
	LAZY_POINTER(cuptiUnsubscribe);
	LAZY_POINTER(cuptiGetCallbackName);
	LAZY_POINTER(cuptiEnableCallback);
	LAZY_POINTER(cuptiActivityRegisterTimestampCallback);
	LAZY_POINTER(cuptiActivityRegisterCallbacks);
	LAZY_POINTER(cuptiActivityEnable);
	LAZY_POINTER(cuptiActivityGetNextRecord);
	LAZY_POINTER(cuptiActivityGetNumDroppedRecords);
	LAZY_POINTER(cuptiActivityFlushAll);
} cupti;

/**
 * Fills in both tables, and initialises neither library.
 *
 * @return NULL, or the cause and the remedy, which last until the next call.
 */
const char *libraries_load(void);
