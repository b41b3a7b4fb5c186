/* Tells whose code a DSO holds. */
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

enum code_owner code_owner_find(const struct dso *dso);

/** @param dso NULL counts as the program's. */
static inline enum code_owner owner_of(struct dso *dso)
{
	if (!dso)
		return OWNER_PROGRAM;
	if (unlikely(!dso->traits))
		dso->traits = code_owner_find(dso);
	return dso->traits;
}

static inline bool is_openmp_runtime(struct dso *dso)
{
	return owner_of(dso) == OWNER_OPENMP;
}

static inline bool is_tracer(struct dso *dso)
{
	enum code_owner owner = owner_of(dso);
	return owner == OWNER_PRELOAD || owner == OWNER_BACK_END;
}

/** Whether a DSO is one of the libraries with these names, in any version. */
bool dso_is_one_of(const struct dso *dso, const char *const *names, size_t count);
