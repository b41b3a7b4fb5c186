/* Linked into another program, this makes it use the stand-in for rocprofiler-sdk too. */
#include "../stand_ins/rocprofiler.h"

__attribute__((constructor)) static void use_hip(void)
{
	sdk_start();
	sdk_call("hipDeviceSynchronize");
}
