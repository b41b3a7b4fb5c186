#include "base/clock_map.h"
#include "tests/unit/unit.h"

#define START (1000 * NS_PER_S)

static struct clock_map map_from(struct clock_pair first)
{
	return (struct clock_map){ NULL, NULL, first, first, first, 1 };
}

static void test_converts_around_its_comparisons(void **state)
{
	struct clock_map map = map_from((struct clock_pair){ 500, START });
	clock_map_add(&map, (struct clock_pair){ 4500, START + 1000 });
	assert_int_equal(clock_map_convert(&map, 100), START - 100);
	assert_int_equal(clock_map_convert(&map, 2500), START + 500);
	assert_int_equal(clock_map_convert(&map, 8500), START + 2000);
}

static void test_close_comparisons_do_not_tilt_it(void **state)
{
	struct clock_map map = map_from((struct clock_pair){ 0, START });
	for (uint64_t time = NS_PER_MS; time <= 5 * NS_PER_S; time += NS_PER_MS) {
		uint64_t error = time / NS_PER_MS % 2 * 20, earlier = time - time / 8;
		clock_map_add(&map, (struct clock_pair){ 3 * time, START + time + error });
		assert_in_range(clock_map_convert(&map, 3 * earlier), START + earlier - 25,
				START + earlier + 25);
	}
}

static void test_follows_a_change_of_rate(void **state)
{
	struct clock_map map = map_from((struct clock_pair){ 0, START });
	uint64_t other = 0;
	for (uint64_t second = 2; second <= 20; second += 2) {
		other += (second <= 10 ? 2 : 4) * NS_PER_S;
		clock_map_add(&map, (struct clock_pair){ other, START + second * NS_PER_S });
	}
	assert_int_equal(clock_map_convert(&map, other - 2 * NS_PER_S), START + 19 * NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_converts_around_its_comparisons),
		cmocka_unit_test(test_close_comparisons_do_not_tilt_it),
		cmocka_unit_test(test_follows_a_change_of_rate),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
