/* Makes up for two gaps in LLVM's offload runtime, when a program that is linked to it starts. */
#include <dlfcn.h>

#include "ompt/target.h"
#include "preload/interpose/arguments.h"
#include "preload/runtime/got.h"
#include "preload/runtime/str.h"

/* X(name) stands for __tgt_target_name. */
#define ENTRY_POINTS(X)                                                                            \
	X(kernel)                                                                                  \
	X(kernel_nowait)                                                                           \
	X(data_begin_mapper)                                                                       \
	X(data_begin_nowait_mapper)                                                                \
	X(data_end_mapper)                                                                         \
	X(data_end_nowait_mapper)                                                                  \
	X(data_update_mapper)                                                                      \
	X(data_update_nowait_mapper)

/* None takes more arguments. The call is a jump, so the runtime sees the program as its caller. */
#define DEFINE_HOOK(name)                                                                          \
	static long (*real_##name)(PARAMS_13);                                                     \
	static long hook_##name(PARAMS_13)                                                         \
	{                                                                                          \
		offloading.construct = (const struct source_location *)a;                          \
		return real_##name(ARGS_13);                                                       \
	}
ENTRY_POINTS(DEFINE_HOOK) /* NOLINT(readability-function-size) */

#define HOOK_ROW(name) { "__tgt_target_" #name, &real_##name, hook_##name },
static const struct {
	const char *name;
	long (**real)(PARAMS_13);
	long (*hook)(PARAMS_13);
} hooks[] = { ENTRY_POINTS(HOOK_ROW) };

static bool hook_import(const char *name, void **entry, void *object)
{
	for (size_t i = 0; i < COUNT_OF(hooks); i++) {
		if (*hooks[i].real && str_equal(name, hooks[i].name))
			got_replace(object, entry, (void *)hooks[i].hook);
	}
	return false;
}

static bool hook_imports(const struct object *object, UNUSED void *context)
{
	return got_visit(object, GOT_IMPORTS, hook_import, (void *)object);
}

__attribute__((constructor)) static void prepare_runtime(void)
{
	struct object runtime;
	if (!recording(DOMAIN_OFFLOAD) || !object_find_by_soname("libomptarget.so", &runtime))
		return;
	KEEP_ERRNO;
	/*
	 * It reports only if it can open "libomp.so", and Debian calls that runtime libomp.so.5.
	 * The alias is an empty library with the one name that stands for the other.
	 */
	if (object_find_by_soname("libomp.so.5", &runtime))
		dlopen("$ORIGIN/lo2s/libomp_alias.so", RTLD_LAZY);
	/*
	 * clang gives a construct's call no line, or that of other code. Its first argument has the
	 * true one, which OMPT does not pass on. Exported wrappers would touch every other run too.
	 */
	for (size_t i = 0; i < COUNT_OF(hooks); i++)
		*hooks[i].real = dlsym(RTLD_DEFAULT, hooks[i].name);
	objects_visit(hook_imports, NULL);
	dlerror();
}
