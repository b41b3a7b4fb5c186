#include "base/memory.h"
#include "tests/unit/unit.h"

static void items_keep_their_order_while_it_grows(void **state)
{
	ARRAY(size_t) numbers = { 0 };
	for (size_t i = 0; i < 10000; i++)
		array_append(&numbers, 3 * i);
	size_t visited = 0;
	array_for_each (number, &numbers)
		assert_int_equal(*number, 3 * visited++);
	assert_int_equal(visited, 10000);
	array_free(&numbers);
}

static void covering_adds_zeros_and_never_shrinks(void **state)
{
	ARRAY(int) numbers = { 0 };
	array_append(&numbers, 7);
	array_cover(&numbers, 999);
	array_cover(&numbers, 5);
	assert_int_equal(numbers.count, 1000);
	array_for_each (number, &numbers)
		assert_int_equal(*number, number == numbers.items ? 7 : 0);
	array_free(&numbers);
}

static void a_freed_array_is_empty_and_usable(void **state)
{
	ARRAY(int) numbers = { 0 };
	array_append(&numbers, 1);
	array_free(&numbers);
	array_for_each (number, &numbers)
		fail();
	array_append(&numbers, 2);
	assert_int_equal(numbers.count, 1);
	assert_int_equal(numbers.items[0], 2);
	array_free(&numbers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_keep_their_order_while_it_grows),
		cmocka_unit_test(covering_adds_zeros_and_never_shrinks),
		cmocka_unit_test(a_freed_array_is_empty_and_usable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
