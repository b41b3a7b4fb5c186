#include "preload/gpu/nvidia/call_roles.h"

#include <string.h>

#include "base/util.h"

/** Without "cuda" or "cu". The first that matches counts; a star stands for any ending. */
static const struct {
	const char *pattern;
	enum call_role role;
} roles[] = {
	{ "LaunchHostFunc*", CALL_WITHOUT_WORK },
	{ "Launch*", CALL_LAUNCH },
	{ "GraphLaunch", CALL_LAUNCH },
	{ "Memcpy*", CALL_TRANSFER },
	{ "Memset*", CALL_TRANSFER },
	{ "MemPrefetch*", CALL_WITHOUT_WORK },

	{ "CtxSynchronize", CALL_WITHOUT_WORK },
	{ "DeviceSynchronize", CALL_WITHOUT_WORK },
	{ "EventSynchronize", CALL_WITHOUT_WORK },
	{ "StreamSynchronize", CALL_WITHOUT_WORK },
	{ "ThreadSynchronize", CALL_WITHOUT_WORK },

	{ "Malloc*", CALL_WITHOUT_WORK },
	{ "Free*", CALL_WITHOUT_WORK },
	{ "HostAlloc", CALL_WITHOUT_WORK },
	{ "HostRegister", CALL_WITHOUT_WORK },
	{ "HostUnregister", CALL_WITHOUT_WORK },
	{ "MemAlloc*", CALL_WITHOUT_WORK },
	{ "MemFree*", CALL_WITHOUT_WORK },
	{ "MemHostAlloc", CALL_WITHOUT_WORK },
	{ "MemHostRegister", CALL_WITHOUT_WORK },
	{ "MemHostUnregister", CALL_WITHOUT_WORK },
	{ "MemCreate", CALL_WITHOUT_WORK },
	{ "MemRelease", CALL_WITHOUT_WORK },
	{ "ArrayCreate", CALL_WITHOUT_WORK },
	{ "Array3DCreate", CALL_WITHOUT_WORK },
	{ "ArrayDestroy", CALL_WITHOUT_WORK },
	{ "MipmappedArrayCreate", CALL_WITHOUT_WORK },
	{ "MipmappedArrayDestroy", CALL_WITHOUT_WORK },

	{ "CtxDestroy", CALL_RESET },
	{ "DevicePrimaryCtxReset", CALL_RESET },
	{ "DeviceReset", CALL_RESET },
};

struct call_name call_plain_name(const char *cupti_name)
{
	const char *start = cupti_name + strspn(cupti_name, "_");
	return (struct call_name){ start, strcspn(start, "_") };
}

enum call_role call_role_of(struct call_name name)
{
	if (strncmp(name.start, "cu", 2))
		return CALL_IGNORED;
	size_t prefix = strncmp(name.start, "cuda", 4) ? 2 : 4;
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		const char *pattern = roles[i].pattern;
		size_t length = strcspn(pattern, "*");
		if (!strncmp(name.start + prefix, pattern, length) &&
		    (pattern[length] || prefix + length == name.length))
			return roles[i].role;
	}
	return CALL_IGNORED;
}
