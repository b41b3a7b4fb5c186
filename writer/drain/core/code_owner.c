#include "writer/drain/core/code_owner.h"

#include <string.h>

bool dso_is_one_of(const struct dso *dso, const char *const *names, size_t count)
{
	const char *name = dso ? basename(dso->path) : "";
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(names[i]);
		if (!strncmp(name, names[i], length) && strchr(".-", name[length]))
			return true;
	}
	return false;
}

enum code_owner code_owner_find(const struct dso *dso)
{
	static const struct {
		const char *name;
		enum code_owner owner;
	} libraries[] = {
		{ "libgomp", OWNER_OPENMP },
		{ "libomp", OWNER_OPENMP },
		{ "libiomp5", OWNER_OPENMP },
		{ "libc", OWNER_SYSTEM },
		{ "libpthread", OWNER_SYSTEM },
		{ "ld", OWNER_SYSTEM },
		{ "[vdso]", OWNER_VDSO },
		{ "liblo2s_preload", OWNER_PRELOAD },
		{ "liblo2s_cupti", OWNER_BACK_END },
		{ "liblo2s_rocprofiler", OWNER_BACK_END },
	};
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		if (dso_is_one_of(dso, &libraries[i].name, 1))
			return libraries[i].owner;
	}
	return OWNER_PROGRAM;
}
