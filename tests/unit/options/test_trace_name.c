#include <fnmatch.h>
#include <sys/utsname.h>

#include "options/options.h"
#include "tests/unit/base/capture.h"

#define DATE "2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]_[0-2][0-9]-[0-5][0-9]-[0-6][0-9]"

static int forget_variables(void **state)
{
	return clearenv();
}

static void assert_expands(const char *given, const char *pattern)
{
	AUTO_FREE char *name = options_trace_name(&(struct options){ .output_trace = given }, 77);
	if (!name || fnmatch(pattern, name, 0))
		fail_msg("%s is not like %s", name ? name : "an error", pattern);
}

static void assert_refused(const char *given, const char *part)
{
	int saved = capture_begin();
	AUTO_FREE char *name = options_trace_name(&(struct options){ .output_trace = given }, 77);
	assert_non_null(strstr(capture_end(saved), part));
	assert_null(name);
}

static void fields_are_filled_in(void **state)
{
	struct utsname system;
	assert_int_equal(uname(&system), 0);
	assert_expands("{HOSTNAME}", system.nodename);
	setenv("JOB", "{PID}%s", true);
	assert_expands("a/{PID}{rank}-{ENV=JOB}.{DATE}", "a/770-{PID}%s." DATE);
}

static void other_braces_are_text(void **state)
{
	assert_expands("}{}{my run}{{PID}}{", "}{}{my run}{77}{");
}

static void the_default_has_the_rank_under_mpi(void **state)
{
	assert_expands(NULL, "lo2s_trace_" DATE);
	setenv("SLURM_PROCID", "1", true);
	assert_expands(NULL, "lo2s_trace_" DATE "_r1");
	setenv("PMI_RANK", "2", true);
	setenv("PMIX_RANK", "", true);
	assert_expands("{RANK}", "2");
	setenv("OMPI_COMM_WORLD_RANK", "30", true);
	assert_expands(NULL, "lo2s_trace_" DATE "_r30");
	assert_expands("mine", "mine");
}

static void mistakes_are_named(void **state)
{
	assert_refused("x{ENV=JOB}", "{ENV=JOB}, which is not set");
	assert_refused("{HOST}", "did you mean {HOSTNAME}?");
	setenv("JOB", "", true);
	assert_refused("{ENV=JOB}", "expands to nothing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(fields_are_filled_in, forget_variables),
		cmocka_unit_test_setup(other_braces_are_text, forget_variables),
		cmocka_unit_test_setup(the_default_has_the_rank_under_mpi, forget_variables),
		cmocka_unit_test_setup(mistakes_are_named, forget_variables),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
