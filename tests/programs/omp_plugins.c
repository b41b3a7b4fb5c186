// Has no OpenMP of its own. Runs each library named; one after "-g" is opened as global.
#include "work.h"

#include <dlfcn.h>
#include <string.h>

extern void omp_set_lock(void *lock) __attribute__((weak));

int main(int argc, char **argv)
{
	REQUIRE(!omp_set_lock && !dlsym(RTLD_DEFAULT, "GOMP_parallel"));
	for (int i = 1; i < argc; i++) {
		int scope = strcmp(argv[i], "-g") ? RTLD_LOCAL : RTLD_GLOBAL;
		i += scope == RTLD_GLOBAL;
		void *plugin = dlopen(argv[i], RTLD_LAZY | scope);
		REQUIRE(plugin);
		int (*ranks_seen)(void) = dlsym(plugin, "ranks_seen");
		REQUIRE(!dlsym(plugin, "missing"));
		REQUIRE(ranks_seen() == 3);
		const char *error = dlerror();
		REQUIRE(error && strstr(error, "missing"));
	}
	return 0;
}
