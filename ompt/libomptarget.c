/* Makes up for two gaps in LLVM's offload runtime, when a program that is linked to it starts. */
#include <dlfcn.h>

#include "ompt/target.h"
#include "preload/lookup.h"
#include "preload/text.h"
#include "preload/words.h"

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

/* None takes more words. The call is a jump, so the runtime sees the program as its caller. */
#define DEFINE_HOOK(name)                                                                          \
	static long (*real_##name)(WORDS_13);                                                      \
	static long hook_##name(WORDS_13)                                                          \
	{                                                                                          \
		offloading.construct = (const struct construct_place *)a;                          \
		return real_##name(VALUES_13);                                                     \
	}
ENTRY_POINTS(DEFINE_HOOK) /* NOLINT(readability-function-size) */

#define HOOK_ROW(name) { "__tgt_target_" #name, &real_##name, hook_##name },
static const struct {
	const char *name;
	long (**real)(WORDS_13);
	long (*hook)(WORDS_13);
} hooks[] = { ENTRY_POINTS(HOOK_ROW) };

static void redirect(const struct object *object, void **slot, void *target)
{
	if (!object_set_writable(object, slot, slot + 1, true))
		return;
	*slot = target;
	object_set_writable(object, slot, slot + 1, false);
}

static bool hook_import(const char *name, void **slot, void *object)
{
	for (size_t i = 0; i < COUNT_OF(hooks); i++) {
		if (*hooks[i].real && text_equal(name, hooks[i].name))
			redirect(object, slot, (void *)hooks[i].hook);
	}
	return false;
}

static bool hook_imports(const struct object *object, void *context)
{
	(void)context;
	return object_visit_imports(object, hook_import, (void *)object);
}

static bool has_soname(const struct object *object, void *prefix)
{
	const char *soname = object_soname(object);
	return soname && text_after(soname, prefix);
}

__attribute__((constructor)) static void prepare_runtime(void)
{
	if (!recording(DOMAIN_OFFLOAD) || !objects_visit(has_soname, "libomptarget.so"))
		return;
	int saved_errno = errno;
	/*
	 * It reports only if it can open "libomp.so", and Debian calls that runtime libomp.so.5.
	 * The alias is an empty library with the one name that stands for the other.
	 */
	if (objects_visit(has_soname, "libomp.so.5"))
		dlopen("$ORIGIN/lo2s/libomp_alias.so", RTLD_LAZY);
	/*
	 * clang gives a construct's call no line, or that of other code. Its first argument has the
	 * true one, which OMPT does not pass on. Exported wrappers would touch every other run too.
	 */
	for (size_t i = 0; i < COUNT_OF(hooks); i++)
		*hooks[i].real = dlsym(RTLD_DEFAULT, hooks[i].name);
	objects_visit(hook_imports, NULL);
	dlerror();
	errno = saved_errno;
}
