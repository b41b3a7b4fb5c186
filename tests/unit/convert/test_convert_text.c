#include "tests/unit/unit.h"
#include "writer/convert/core/text.h"

static void assert_text(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	free(text);
}

#define ESCAPE(literal, limit) text_escape(literal, sizeof(literal) - 1, limit)

static void test_only_invalid_bytes_are_escaped(void **state)
{
	(void)state;
	assert_text(ESCAPE("a\n\\ä€😀", 99), "a\n\\ä€😀");
	assert_text(ESCAPE("\0\xff\x80", 99), "\\x00\\xff\\x80");
	assert_text(ESCAPE("\xc0\xaf", 99), "\\xc0\\xaf");
	assert_text(ESCAPE("\xed\xa0\x80", 99), "\\xed\\xa0\\x80");
	assert_text(ESCAPE("\xf4\x90\x80\x80", 99), "\\xf4\\x90\\x80\\x80");
	assert_text(ESCAPE("x\xe2\x82", 99), "x\\xe2\\x82");
}

static void test_long_text_is_cut_between_characters(void **state)
{
	(void)state;
	assert_text(ESCAPE("a€", 4), "a€");
	assert_text(ESCAPE("a€", 3), "a...");
	assert_text(ESCAPE("a\xff", 4), "a...");
}

static void test_sizes(void **state)
{
	(void)state;
	assert_text(text_size(1), "1 byte");
	assert_text(text_size(1023), "1023 bytes");
	assert_text(text_size(3 * MIB / 2), "1.5 MiB");
	assert_text(text_size(UINT64_MAX), "16.0 EiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_invalid_bytes_are_escaped),
		cmocka_unit_test(test_long_text_is_cut_between_characters),
		cmocka_unit_test(test_sizes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
