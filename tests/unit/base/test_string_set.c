#include "base/string_set.h"
#include "tests/unit/unit.h"

static void strings_keep_their_number_and_address(void **state)
{
	struct string_set set = { 0 };
	assert_int_equal(string_set_add(&set, "name 0", 6), 0);
	const char *first = set.strings.items[0].text;
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 5000; i++) {
			AUTO_FREE char *text = xasprintf("name %d", i);
			assert_int_equal(string_set_add(&set, text, strlen(text)), i);
			assert_string_equal(set.strings.items[i].text, text);
		}
	}
	assert_int_equal(set.strings.count, 5000);
	assert_ptr_equal(set.strings.items[0].text, first);
	string_set_free(&set);
}

static void zeros_and_length_tell_strings_apart(void **state)
{
	struct string_set set = { 0 };
	static const char zeros[20];
	for (size_t size = 0; size <= sizeof(zeros); size++)
		assert_int_equal(string_set_add(&set, zeros, size), size);
	assert_int_equal(string_set_add(&set, NULL, 0), 0);
	string_set_free(&set);
	assert_int_equal(string_set_add(&set, zeros, 3), 0);
	string_set_free(&set);
}

static void strings_with_one_hash_stay_apart(void **state)
{
	/* The hash starts as the size, and the first word is xored into it. */
	static const char one[] = { 1 }, two[] = { 2, 0 };
	struct string_set set = { 0 };
	for (int round = 0; round < 2; round++) {
		assert_int_equal(string_set_add(&set, one, sizeof(one)), 0);
		assert_int_equal(string_set_add(&set, two, sizeof(two)), 1);
	}
	string_set_free(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_keep_their_number_and_address),
		cmocka_unit_test(zeros_and_length_tell_strings_apart),
		cmocka_unit_test(strings_with_one_hash_stay_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
