#include <stdlib.h>

#include "base/shell_word.h"
#include "tests/unit/unit.h"

static void assert_word(const char *path, const char *expected)
{
	char *word = shell_word(path);
	assert_string_equal(word, expected);
	free(word);
}

static void test_quotes_only_where_needed(void **state)
{
	(void)state;
	assert_word("run-1/traces.otf2", "run-1/traces.otf2");
	assert_word("", "''");
	assert_word("~a b", "'~a b'");
	assert_word("it's $HOME", "'it'\\''s $HOME'");
}

static void test_no_word_looks_like_an_option(void **state)
{
	(void)state;
	assert_word("-x", "./-x");
	assert_word("- x", "'./- x'");
}

static void test_control_characters_are_spelt_out(void **state)
{
	(void)state;
	assert_word("a\n1'\\", "$'a\\0121\\'\\\\'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quotes_only_where_needed),
		cmocka_unit_test(test_no_word_looks_like_an_option),
		cmocka_unit_test(test_control_characters_are_spelt_out),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
