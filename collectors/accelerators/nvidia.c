/* NVIDIA's devices, as the writer sees them. preload/gpu/nvidia/ records them. */
#include "collectors/accelerators/backend.h"

#include "base/memory.h"

#if HAVE_CUPTI
#include <glob.h>

#include "protocol/cupti_libraries.h"

/** Asking the driver would initialise it, which can take seconds. */
static bool has_device(void)
{
	/* The files in /dev may appear only at the first use. The last two serve WSL and Jetson. */
	static const char places[] =
		"{/dev/nvidia[0-9]*,/proc/driver/nvidia/gpus/*,/dev/dxg,/dev/nvmap}";
	glob_t found = { 0 };
	bool exists = glob(places, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
	globfree(&found);
	return exists;
}

static char *check(void)
{
	if (!has_device())
		return xstrdup("there is no NVIDIA device, such as /dev/nvidia0; use a node or a "
			       "container that has one");
	const char *failure = cupti_libraries_load();
	return failure ? xstrdup(failure) : NULL;
}
#else
static char *check(void)
{
	return xstrdup("lo2s was built without CUPTI; install CUDA 11.8 to 13, then build lo2s "
		       "again with -DCUDAToolkit_ROOT=FOLDER");
}
#endif

const struct backend nvidia_backend = {
	.accelerator = ACCELERATOR_NVIDIA,
	.check = check,
	.variable = "CUDA_INJECTION64_PATH",
	.library = "lib/liblo2s_cupti.so",
};
