/* AddressSanitizer refuses to start behind another preloaded library, unless told otherwise. */
#include "preload/interpose/real.h"
#include "preload/runtime/got.h"
#include "preload/runtime/str.h"

#define OPTIONS_FUNCTION "__asan_default_options"

typedef const char *options_function(void);

DECLARE_REAL(__asan_default_options);

/** A definition that hides ours, such as the program's. */
static options_function *earlier_options;

static const char *relaxed_options(void)
{
	static char options[4 * KIB];
	const char *limit = options + sizeof(options);
	char *end = str_append(options, limit, "verify_asan_link_order=0:");
	options_function *next = earlier_options;
	if (!next)
		next = (options_function *)real_address(&real___asan_default_options);
	const char *others = next ? next() : NULL;
	if (others)
		str_append(end, limit, others);
	return options;
}

EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return relaxed_options();
}

static bool redirect_entry(const char *name, void **entry, void *runtime)
{
	if (str_equal(name, OPTIONS_FUNCTION))
		got_replace(runtime, entry, (void *)relaxed_options);
	return false;
}

static void redirect_runtime(struct object runtime)
{
	const ElfW(Ehdr) *header = (const void *)runtime.base;
	const ElfW(Phdr) *segments = (const void *)(runtime.base + header->e_phoff);
	for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum;
	     segment++) {
		if (segment->p_type == PT_GNU_RELRO)
			runtime.read_only_end = runtime.base + segment->p_vaddr + segment->p_memsz;
	}
	got_visit(&runtime, GOT_ALL, redirect_entry, &runtime);
}

static bool redirect_hidden_call(const struct object *object, void *context)
{
	bool *past_ours = context;
	if (*past_ours) {
		if (!object_symbol(object, "__asan_init"))
			return false;
		redirect_runtime(*object);
		return true;
	}
	if (object_is_ours(object)) {
		*past_ours = true;
		return !earlier_options;
	}
	/* A runtime that comes before us starts without our help. */
	if (object_symbol(object, "__asan_init"))
		return true;
	if (!earlier_options)
		earlier_options = (options_function *)object_symbol(object, OPTIONS_FUNCTION);
	return false;
}

/*
 * The runtime starts before any constructor. Only the resolver of an indirect function runs
 * earlier: while this library is relocated, which is after the libraries that follow it.
 */
__attribute__((used)) static options_function *at_relocation(void)
{
	objects_visit_during_relocation(redirect_hidden_call, &(bool){ false });
	return relaxed_options;
}

__attribute__((visibility("hidden"), ifunc("at_relocation"))) options_function resolved_early;

/** The call that makes the loader run the resolver. Its relocation comes after all others. */
__attribute__((used)) static const char *refer_to_resolver(void)
{
	return resolved_early();
}
