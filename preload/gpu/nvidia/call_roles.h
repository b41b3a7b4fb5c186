/* Which functions of CUDA are recorded. It goes by name, and so covers those of newer releases. */
#pragma once

#include <stddef.h>

enum call_role {
	CALL_IGNORED,
	CALL_WITHOUT_WORK, /**< It waits, allocates or frees, and CUPTI reports no activity. */
	CALL_TRANSFER,
	CALL_LAUNCH,
	CALL_RESET, /**< It destroys a context. */
};

struct call_name {
	const char *start; /**< Within CUPTI's name. */
	size_t length;
};

/** From "__cudaLaunchKernel_ptsz_v13000" to "cudaLaunchKernel". */
struct call_name call_plain_name(const char *cupti_name);
enum call_role call_role_of(struct call_name name);
