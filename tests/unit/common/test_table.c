#include "common/table.h"
#include "tests/unit/unit.h"

#define SIDE 24

static void assert_holds_exactly(const struct table *table, uint64_t model[SIDE][SIDE])
{
	size_t expected = 0, visited = 0;
	for (size_t a = 0; a < SIDE; a++) {
		for (size_t b = 0; b < SIDE; b++) {
			assert_int_equal(table_get(table, a, b), model[a][b]);
			expected += model[a][b] != 0;
		}
	}
	table_for_each (entry, table) {
		assert_int_equal(entry->value, model[entry->key[0]][entry->key[1]]);
		visited++;
	}
	assert_int_equal(visited, expected);
	assert_int_equal(table->count, expected);
}

static void random_changes_match_a_plain_array(void **state)
{
	uint64_t seed = 1;
	/* Small key ranges keep the table small and full, so that runs wrap around its end. */
	for (uint32_t side = 2; side <= SIDE; side++) {
		uint64_t model[SIDE][SIDE] = { 0 };
		struct table table = { 0 };
		for (int step = 0; step < 1500; step++) {
			uint32_t a = random_below(&seed, side), b = random_below(&seed, side);
			model[a][b] = random_below(&seed, 3) ? random_next(&seed) | 1 : 0;
			if (model[a][b])
				table_put(&table, a, b, model[a][b]);
			else
				table_remove(&table, a, b);
			assert_holds_exactly(&table, model);
		}
		table_free(&table);
	}
}

static void a_freed_table_is_empty_and_usable(void **state)
{
	struct table table = { 0 };
	table_put(&table, UINT64_MAX, 0, 1);
	table_free(&table);
	table_remove(&table, UINT64_MAX, 0);
	assert_int_equal(table_get(&table, UINT64_MAX, 0), 0);
	table_put(&table, 0, 0, (uintptr_t)&table);
	assert_ptr_equal(table_get_pointer(&table, 0, 0), &table);
	table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_match_a_plain_array),
		cmocka_unit_test(a_freed_table_is_empty_and_usable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
