// build: -fopenmp
/* User regions and pauses among OpenMP constructs. */
#include "check.h"

#include <omp.h>

#include "../../include/lo2s.h"

static void touch_in_team(const char *path)
{
#pragma omp parallel num_threads(2)
	touch(path);
}

static void regions(void)
{
	lo2s_region_begin("outside");
#pragma omp parallel num_threads(2)
	{
		lo2s_region_end();
		lo2s_region_begin("balanced");
#pragma omp single nowait
		touch_null();
		lo2s_region_end();
#pragma omp barrier
#pragma omp single
#pragma omp task
		{
			lo2s_region_begin("in a task");
#pragma omp task if (0)
			touch("child");
			touch("parent");
			lo2s_region_end();
		}
		lo2s_region_begin("left open");
	}
	touch("inside");
	lo2s_region_end();
	touch("after");
}

static void pauses(void)
{
#pragma omp parallel num_threads(2)
	{
#pragma omp barrier
#pragma omp master
		lo2s_pause();
	}
	touch_in_team("hidden");
#pragma omp parallel num_threads(2)
	{
#pragma omp master
		{
			BURN_MS(300);
			lo2s_resume();
		}
#pragma omp barrier
		touch("shown");
	}
}

#ifdef __clang__
static void control(void)
{
	touch_in_team("shown");
	REQUIRE(omp_control_tool(omp_control_tool_pause, 0, NULL) == omp_control_tool_success);
	touch_in_team("hidden");
	REQUIRE(omp_control_tool(omp_control_tool_start, 0, NULL) == omp_control_tool_success);
	touch_in_team("shown");
	REQUIRE(omp_control_tool(omp_control_tool_flush, 0, NULL) == omp_control_tool_success);
	REQUIRE(omp_control_tool(64, 0, NULL) == omp_control_tool_ignored);
	REQUIRE(omp_control_tool(omp_control_tool_end, 0, NULL) == omp_control_tool_success);
	REQUIRE(omp_control_tool(omp_control_tool_start, 0, NULL) == omp_control_tool_ignored);
	lo2s_resume();
	touch_in_team("hidden");
}
#endif

int main(int count, char **arguments)
{
	REQUIRE(count == 2);
	if (!strcmp(arguments[1], "regions"))
		regions();
	if (!strcmp(arguments[1], "pauses"))
		pauses();
#ifdef __clang__
	if (!strcmp(arguments[1], "control"))
		control();
#endif
}
