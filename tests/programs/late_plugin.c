// After a line of input, does enough work to fill a perf buffer, and opens a library. It then works
// in that until the input ends.
#include "work.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>

int main(void)
{
	PUT(1, "ready\n");
	REQUIRE(getchar() == '\n');
	BURN_MS(300);
	void *library = dlopen("liblate_plugin.so", RTLD_NOW);
	REQUIRE(library && !close(creat("opened", 0600)));
	do
		((void (*)(void))dlsym(library, "plugin_work"))();
	while (!poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 0));
	return 0;
}
