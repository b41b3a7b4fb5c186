/* Uses lo2s.h in the way that its argument names. */
#include "check.h"

#include <dlfcn.h>

#include "../../include/lo2s_muse.h"

static void plain(void)
{
	dlopen("/nonexistent.so", RTLD_NOW);
	errno = EDOM;
	lo2s_region_begin("outer");
	REQUIRE(errno == EDOM && dlerror());
	for (int i = 0; i < 3; i++) {
		lo2s_region_begin("step");
		lo2s_metric("residual", 0.5 * i);
		BURN_MS(20);
		lo2s_region_end();
	}
	lo2s_region_end();
	char path[64];
	REQUIRE(confstr(_CS_PATH, path, sizeof(path)) > 1 && *path == '/');
	double values[2];
	const char *names[2];
	printf("%d %d %.0f\n", lo2s_query(LO2S_RISING, values, 2),
	       lo2s_query_names(LO2S_RATE, names, 2), TauMuseQuery());
}

static void careless(void)
{
	lo2s_region_end();
	static char name[100000];
	for (size_t i = 0; i + 2 < sizeof(name); i += 2)
		stpcpy(name + i, "\xc3\xa4");
	const char *odd[] = { NULL, "", name, "<blocked>", "thread", "CPU", "\xff\n" };
	for (size_t i = 0; i < sizeof(odd) / sizeof(*odd); i++) {
		lo2s_region_begin(odd[i]);
		lo2s_metric(odd[i], 7);
		lo2s_region_end();
	}
	for (int i = 0; i < 17000; i++) {
		snprintf(name, sizeof(name), "name %d", i);
		lo2s_region_begin(name);
		if (i < 2000)
			lo2s_metric(name, i);
		lo2s_region_end();
	}
	lo2s_region_begin("never ended");
	for (int i = 0; i < 300; i++)
		lo2s_region_begin("name 0");
	for (int i = 0; i < 300; i++)
		lo2s_region_end();
	touch("after");
}

static int wakers[2][2];

static void *wait_twice(void *unused)
{
	char byte;
	lo2s_region_begin("ends in the pause");
	REQUIRE(write(wakers[1][1], "x", 1) == 1 && read(wakers[0][0], &byte, 1) == 1);
	lo2s_region_end();
	touch("hidden");
	REQUIRE(write(wakers[1][1], "x", 1) == 1 && read(wakers[0][0], &byte, 1) == 1);
	return unused;
}

static OWN_FRAME void hidden_work(void)
{
	BURN_MS(300);
}

static OWN_FRAME void shown_work(void)
{
	BURN_MS(50);
}

static void pauses(void)
{
	pthread_t thread;
	char byte;
	REQUIRE(pipe(wakers[0]) == 0 && pipe(wakers[1]) == 0);
	REQUIRE(pthread_create(&thread, NULL, wait_twice, NULL) == 0);
	REQUIRE(read(wakers[1][0], &byte, 1) == 1);
	int fd = open("kept", O_WRONLY | O_CREAT, 0666);
	lo2s_region_begin("around");
	lo2s_pause();
	lo2s_pause();
	REQUIRE(write(wakers[0][1], "x", 1) == 1 && read(wakers[1][0], &byte, 1) == 1);
	int copy = dup(fd);
	REQUIRE(write(fd, "hidden", 6) == 6 && close(fd) == 0);
	touch_everywhere("hidden");
	lo2s_metric("hidden", 1);
	hidden_work();
	lo2s_region_begin("begins in the pause");
	lo2s_resume();
	REQUIRE(write(copy, "abc", 3) == 3 && write(wakers[0][1], "x", 1) == 1);
	shown_work();
	lo2s_region_end();
	lo2s_region_end();
	REQUIRE(pthread_join(thread, NULL) == 0);
	touch_everywhere("shown");
}

int main(int count, char **arguments)
{
	REQUIRE(count == 2);
	if (!strcmp(arguments[1], "plain"))
		plain();
	else if (!strcmp(arguments[1], "careless"))
		careless();
	else
		pauses();
}
