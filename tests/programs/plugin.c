// Burns CPU in a library that it opens late and closes again.
#include "work.h"

#include <dlfcn.h>

int main(void)
{
	void *library = dlopen("libplugin.so", RTLD_NOW);
	REQUIRE(library);
	void (*work)(void) = (void (*)(void))dlsym(library, "plugin_work");
	REQUIRE(work);
	work();
	REQUIRE(!dlclose(library));
	return 0;
}
