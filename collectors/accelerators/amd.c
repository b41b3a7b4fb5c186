/* AMD's GPUs, as the writer sees them. preload/gpu/amd/ records them. */
#include "collectors/accelerators/backend.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/memory.h"

#define DEVICE "/dev/kfd"
/** ROCm's runtimes ask for this name, and abort if a tool is named and they do not find it. */
#define SDK_LIBRARY "librocprofiler-sdk.so"

static bool is_in(const char *folder, const char *below)
{
	AUTO_FREE char *path = xasprintf("%s/%s/" SDK_LIBRARY, folder, below);
	return !access(path, R_OK);
}

static bool is_in_loader_path(void)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size;
	if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
		return false;
	AUTO_FREE Dl_serinfo *path = xcalloc(1, max_u64(size.dls_size, sizeof(size)));
	*path = size;
	if (dlinfo(self, RTLD_DI_SERINFO, path))
		return false;
	const Dl_serpath *folders = path->dls_serpath;
	for (unsigned i = 0; i < path->dls_cnt; i++)
		if (is_in(folders[i].dls_name, "."))
			return true;
	return false;
}

static bool is_in_loader_cache(void)
{
	AUTO_FCLOSE FILE *cache = fopen("/etc/ld.so.cache", "re");
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	while (cache && getdelim(&text, &capacity, '\0', cache) > 0)
		if (!strcmp(basename(text), SDK_LIBRARY))
			return true;
	return false;
}

static char *check(void)
{
	bool is_usable = !access(DEVICE, R_OK | W_OK);
	if (!is_usable && errno == ENOENT)
		return xstrdup("there is no " DEVICE
			       "; use a node with an AMD GPU and the amdgpu driver");
	if (!is_usable)
		return xasprintf("cannot open " DEVICE
				 ": %m; ask to join its group, usually render");
	const char *root = getenv("ROCM_PATH");
	root = root && *root ? root : "/opt/rocm";
	/* It is not loaded for a trial, as it is large and its constructors start the tools. */
	if (is_in(root, "lib") || is_in(root, "lib64") || is_in_loader_path() ||
	    is_in_loader_cache())
		return NULL;
	return xasprintf(SDK_LIBRARY " is neither in the loader's path nor in %s/lib; install it "
				     "with ROCm 6.3 or later, or set ROCM_PATH",
			 root);
}

const struct backend amd_backend = {
	.accelerator = ACCELERATOR_AMD,
	.check = check,
	.variable = "ROCP_TOOL_LIBRARIES",
	.library = "lib/liblo2s_rocprofiler.so",
	.variable_is_list = true,
};
