/* Loads each library named, runs it and unloads it, so that they all get the same address. */
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
	void (*first)(void) = NULL;
	touch_null();
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		REQUIRE(library);
		void (*run)(void) = dlsym(library, "run");
		first = first ? first : run;
		REQUIRE(run && run == first);
		run();
		REQUIRE(dlclose(library) == 0);
	}
	return 0;
}
