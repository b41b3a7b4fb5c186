#include "base/hash_map.h"
#include "tests/unit/unit.h"

#define SIDE 24

static void assert_holds_exactly(const struct hash_map *map, uint64_t model[SIDE][SIDE])
{
	size_t expected = 0, visited = 0;
	for (size_t a = 0; a < SIDE; a++) {
		for (size_t b = 0; b < SIDE; b++) {
			assert_int_equal(hash_map_get(map, a, b), model[a][b]);
			expected += model[a][b] != 0;
		}
	}
	hash_map_for_each (entry, map) {
		assert_int_equal(entry->value, model[entry->key[0]][entry->key[1]]);
		visited++;
	}
	assert_int_equal(visited, expected);
	assert_int_equal(map->count, expected);
}

static void random_changes_match_a_plain_array(void **state)
{
	uint64_t seed = 1;
	/* Small key ranges keep the table small and full, so that runs wrap around its end. */
	for (uint32_t side = 2; side <= SIDE; side++) {
		uint64_t model[SIDE][SIDE] = { 0 };
		struct hash_map map = { 0 };
		for (int step = 0; step < 1500; step++) {
			uint32_t a = random_below(&seed, side), b = random_below(&seed, side);
			model[a][b] = random_below(&seed, 3) ? random_next(&seed) | 1 : 0;
			if (model[a][b])
				hash_map_put(&map, a, b, model[a][b]);
			else
				hash_map_remove(&map, a, b);
			assert_holds_exactly(&map, model);
		}
		hash_map_free(&map);
	}
}

static void a_freed_table_is_empty_and_usable(void **state)
{
	struct hash_map map = { 0 };
	hash_map_put(&map, UINT64_MAX, 0, 1);
	hash_map_free(&map);
	hash_map_remove(&map, UINT64_MAX, 0);
	assert_int_equal(hash_map_get(&map, UINT64_MAX, 0), 0);
	hash_map_put(&map, 0, 0, (uintptr_t)&map);
	assert_ptr_equal(hash_map_get_pointer(&map, 0, 0), &map);
	hash_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_match_a_plain_array),
		cmocka_unit_test(a_freed_table_is_empty_and_usable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
