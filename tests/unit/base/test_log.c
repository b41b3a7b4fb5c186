#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "tests/unit/base/capture.h"

static const char *all_kinds_at(int level)
{
	log_set_level(level);
	int saved = capture_begin();
	log_error("e");
	log_warning("w");
	log_info("i");
	log_verbose("v");
	log_debug("d");
	return capture_end(saved);
}

static void each_level_adds_its_messages(void **state)
{
#define ALWAYS "lo2s: error: e\nlo2s: warning: w\n"
	assert_string_equal(all_kinds_at(LOG_QUIET), ALWAYS);
	assert_string_equal(all_kinds_at(LOG_NORMAL), ALWAYS "lo2s: i\n");
	assert_string_equal(all_kinds_at(LOG_VERBOSE), ALWAYS "lo2s: i\nlo2s: v\n");
	assert_string_equal(all_kinds_at(LOG_DEBUG + 1), ALWAYS "lo2s: i\nlo2s: v\nlo2s: d\n");
}

static void control_characters_are_escaped_and_utf8_is_kept(void **state)
{
	int saved = capture_begin();
	log_error("%s", "a\nb\033[2J\177 größe");
	assert_string_equal(capture_end(saved), "lo2s: error: a\\x0ab\\x1b[2J\\x7f größe\n");
}

static void a_huge_message_is_cut_to_one_line(void **state)
{
	static char huge[100000];
	memset(huge, '\n', sizeof(huge) - 1);
	int saved = capture_begin();
	log_warning("%s", huge);
	const char *line = capture_end(saved);
	assert_in_range(strlen(line), 4096, 20000);
	assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);
}

static void errno_survives_a_failed_write(void **state)
{
	int saved = dup(STDERR_FILENO);
	close(STDERR_FILENO);
	errno = EDOM;
	log_error("lost");
	int after = errno;
	dup2(saved, STDERR_FILENO);
	close(saved);
	assert_int_equal(after, EDOM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_level_adds_its_messages),
		cmocka_unit_test(control_characters_are_escaped_and_utf8_is_kept),
		cmocka_unit_test(a_huge_message_is_cut_to_one_line),
		cmocka_unit_test(errno_survives_a_failed_write),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
