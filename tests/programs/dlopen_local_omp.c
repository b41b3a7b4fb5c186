/* A host without OpenMP loads a gcc OpenMP plug-in with RTLD_LOCAL, where RTLD_NEXT cannot see
 * libgomp. */
#include "check.h"

#include <dlfcn.h>

static long (*sum_to)(long, int *);

static void *use_plugin(void *arg)
{
	int team = 0;
	REQUIRE(sum_to(10000, &team) == 50005000);
	REQUIRE(team == 3);
	return arg;
}

int main(int argc, char **argv)
{
	char path[4096];
	const char *slash = strrchr(argv[0], '/');
	REQUIRE(argc == 1 && slash);
	snprintf(path, sizeof path, "%.*s/libdlopen_local_omp.so", (int)(slash - argv[0]), argv[0]);
	void *lib = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	REQUIRE(lib);
	sum_to = (long (*)(long, int *))dlsym(lib, "sum_to");
	REQUIRE(sum_to);
	pthread_t t;
	use_plugin(NULL);
	REQUIRE(pthread_create(&t, NULL, use_plugin, NULL) == 0 && pthread_join(t, NULL) == 0);
	PASS("dlopen_local_omp");
	return 0;
}
