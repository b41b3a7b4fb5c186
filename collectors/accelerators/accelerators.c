/* --accel, for the back ends that work inside the program: checks them and has them loaded. */
#include <dlfcn.h>
#include <errno.h>

#include "base/installation.h"
#include "base/log.h"
#include "collectors/accelerators/options.h"
#include "collectors/collector.h"

struct backend {
	enum accelerator accelerator;
	/** @return NULL if it can record here; otherwise the cause and the remedy, to be freed. */
	char *(*check)(void);

	/** Optional: the variable that makes the vendor's runtime load a library of ours. */
	const char *variable;
	const char *library; /**< Relative to the folder that holds bin/ and lib/. */
	/** It takes several, divided by colons. Otherwise only one tool can be loaded. */
	bool variable_is_list;
};

/* NVIDIA's devices, as the writer sees them. preload/gpu/nvidia/ records them. */
#if HAVE_CUPTI
#include <glob.h>

#include "protocol/cupti_libraries.h"

/** Asking the driver would initialise it, which can take seconds. */
static bool has_nvidia_device(void)
{
	/* The files in /dev may appear only at the first use. The last two serve WSL and Jetson. */
	static const char places[] =
		"{/dev/nvidia[0-9]*,/proc/driver/nvidia/gpus/*,/dev/dxg,/dev/nvmap}";
	glob_t found = { 0 };
	bool exists = glob(places, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
	globfree(&found);
	return exists;
}

static char *check_nvidia(void)
{
	if (!has_nvidia_device())
		return xstrdup("there is no NVIDIA device, such as /dev/nvidia0; use a node or a "
			       "container that has one");
	const char *failure = cupti_libraries_load();
	return failure ? xstrdup(failure) : NULL;
}
#else
static char *check_nvidia(void)
{
	return xstrdup("lo2s was built without CUPTI; install CUDA 11.8 to 13, then build lo2s "
		       "again with -DCUDAToolkit_ROOT=FOLDER");
}
#endif

/* AMD's GPUs, as the writer sees them. preload/gpu/amd/ records them. */
#define AMD_DEVICE "/dev/kfd"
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

static char *check_amd(void)
{
	bool is_usable = !access(AMD_DEVICE, R_OK | W_OK);
	if (!is_usable && errno == ENOENT)
		return xstrdup("there is no " AMD_DEVICE
			       "; use a node with an AMD GPU and the amdgpu driver");
	if (!is_usable)
		return xasprintf("cannot open " AMD_DEVICE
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

/* Whether the program's runtime reports its targets shows only in the run. */
static char *check_openmp(void)
{
	return HAVE_OMPT ? NULL : xstrdup("install libomp-dev, then build lo2s again");
}

static const struct backend backends[] = {
	{ .accelerator = ACCELERATOR_NVIDIA,
	  .check = check_nvidia,
	  .variable = "CUDA_INJECTION64_PATH",
	  .library = "lib/liblo2s_cupti.so" },
	{ .accelerator = ACCELERATOR_AMD,
	  .check = check_amd,
	  .variable = "ROCP_TOOL_LIBRARIES",
	  .library = "lib/liblo2s_rocprofiler.so",
	  .variable_is_list = true },
	{ .accelerator = ACCELERATOR_OPENMP, .check = check_openmp },
};

/** What the variable names already, without a library of ours that an outer run has put there. */
static char *other_tools(const struct backend *backend)
{
	return list_without(backend->variable, ":", basename(backend->library));
}

static char *check_backend(const struct backend *backend)
{
	char *reason = backend->check();
	if (reason || !backend->variable)
		return reason;
	AUTO_FREE char *library = installed_path(backend->library);
	if (!library || access(library, R_OK))
		return xasprintf("cannot use %s: %m; build lo2s again, and keep bin/ and lib/ side "
				 "by side",
				 library ? library : backend->library);
	AUTO_FREE char *others = other_tools(backend);
	if (*others && !backend->variable_is_list)
		return xasprintf("%s loads another tool, %s; unset it", backend->variable, others);
	return NULL;
}

static bool add_backend(const struct backend *backend, bool is_attached, struct run_plan *plan)
{
	AUTO_FREE char *reason =
		is_attached ? xstrdup("it works inside the program; let lo2s-run start that")
			    : check_backend(backend);
	if (reason)
		return log_fail("cannot use --accel %s: %s",
				accelerator_names[backend->accelerator].name, reason);
	if (!backend->variable)
		return true;
	AUTO_FREE char *installed = installed_path(backend->library);
	AUTO_FREE char *library = loadable_path(installed);
	if (!library)
		return false;
	AUTO_FREE char *others = other_tools(backend);
	/* rocprofiler-sdk skips what follows the last colon of a list. */
	array_append(&plan->variables,
		     *others ? xasprintf("%s=%s:%s:", backend->variable, others, library)
			     : xasprintf("%s=%s", backend->variable, library));
	return true;
}

static bool prepare(void *state, const struct collector_context *context, struct run_plan *plan)
{
	(void)state;
	plan->accelerators = chosen_accelerators;
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		if (!accelerator_is_chosen(backends[i].accelerator))
			continue;
		if (!add_backend(&backends[i], context->mode == MODE_ATTACHED, plan))
			return false;
	}
	return true;
}

static void check(check_printer *print)
{
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		AUTO_FREE char *subject =
			xasprintf("--accel %s", accelerator_names[backends[i].accelerator].name);
		AUTO_FREE char *remedy = check_backend(&backends[i]);
		print(subject, remedy);
	}
}

const struct collector accelerators_collector = {
	.name = "accelerators",
	.check = check,
	.prepare = prepare,
};
