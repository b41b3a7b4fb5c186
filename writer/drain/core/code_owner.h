/* Tells whose code a module holds. */
#pragma once

#include "writer/unwind/unwind.h"

enum code_owner {
	OWNER_PROGRAM = 1,
	OWNER_OPENMP,	/**< An OpenMP runtime. */
	OWNER_SYSTEM,	/**< The C library and the loader, which runtimes call for themselves. */
	OWNER_VDSO,	/**< The same for the kernel's code in the process. */
	OWNER_PRELOAD,	/**< Our library of wrappers. */
	OWNER_BACK_END, /**< Our library for an accelerator's runtime. */
};

enum code_owner code_owner_find(const struct module *module);

/** @param module NULL counts as the program's. */
static inline enum code_owner owner_of(struct module *module)
{
	if (!module)
		return OWNER_PROGRAM;
	if (unlikely(!module->traits))
		module->traits = code_owner_find(module);
	return module->traits;
}

static inline bool is_openmp_runtime(struct module *module)
{
	return owner_of(module) == OWNER_OPENMP;
}

static inline bool is_tracer(struct module *module)
{
	enum code_owner owner = owner_of(module);
	return owner == OWNER_PRELOAD || owner == OWNER_BACK_END;
}

/** Whether a module is one of the libraries with these names, in any version. */
bool module_is_one_of(const struct module *module, const char *const *names, size_t count);
