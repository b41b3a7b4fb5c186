/*
 * A failed exec, an exec keeping only LD_* variables, then one with an exact one-entry environment.
 */
#include "check.h"

static void *work(void *arg)
{
	touch_null();
	BURN_MS(10);
	return arg;
}

int main(int argc, char **argv)
{
	pthread_t t;
	work(NULL);
	if (argc == 1) {
		char *args[] = { argv[0], "loader-only", NULL }, *env[16] = { 0 };
		REQUIRE(execv("./no such program", args) == -1 && errno == ENOENT);
		REQUIRE(pthread_create(&t, NULL, work, NULL) == 0 && pthread_join(t, NULL) == 0);
		// The tool is loaded again, without any of its settings.
		for (int i = 0, n = 0; environ[i] && n < 15; i++)
			if (strncmp(environ[i], "LD_", 3) == 0)
				env[n++] = environ[i];
		REQUIRE(clearenv() == 0); // environ is now NULL
		work(NULL);
		execve(argv[0], args, env);
		REQUIRE(!"first exec returned");
	}
	if (strcmp(argv[1], "loader-only") == 0) {
		char *args[] = { argv[0], "exact", NULL }, *env[] = { "ONLY=this", NULL };
		execve(argv[0], args, env);
		REQUIRE(!"second exec returned");
	}
	REQUIRE(environ[0] && strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
	BURN_MS(50); // an inherited profiling timer would kill us here
	PASS("exec_clean_env");
	return 0;
}
