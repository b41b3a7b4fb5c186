/* Finds the driver's library and a CUPTI that suits it. The writer uses this too. */
#pragma once

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "base/lazy_library.h"

#define DRIVER_FUNCTIONS(X)                                                                        \
	X(cuDriverGetVersion)                                                                      \
	X(cuDeviceGet)                                                                             \
	X(cuDeviceGetName)                                                                         \
	X(cuDeviceGetPCIBusId)

#define CUPTI_FUNCTIONS(X)                                                                         \
	X(cuptiGetVersion)                                                                         \
	X(cuptiGetResultString)                                                                    \
	X(cuptiGetLastError)                                                                       \
	X(cuptiSubscribe)                                                                          \
	X(cuptiUnsubscribe)                                                                        \
	X(cuptiGetCallbackName)                                                                    \
	X(cuptiEnableCallback)                                                                     \
	X(cuptiActivityRegisterTimestampCallback)                                                  \
	X(cuptiActivityRegisterCallbacks)                                                          \
	X(cuptiActivityEnable)                                                                     \
	X(cuptiActivityGetNextRecord)                                                              \
	X(cuptiActivityGetNumDroppedRecords)                                                       \
	X(cuptiActivityFlushAll)

#define FUNCTION_MEMBER(function) LAZY_POINTER(function);

extern struct driver_functions {
	DRIVER_FUNCTIONS(FUNCTION_MEMBER)
} driver;

extern struct cupti_functions {
	CUPTI_FUNCTIONS(FUNCTION_MEMBER)
} cupti;

/**
 * Fills in both tables, and initialises neither library.
 *
 * @return NULL, or the cause and the remedy, which last until the next call.
 */
const char *cupti_libraries_load(void);
