#include "collectors/counters/group.h"
#include "tests/unit/unit.h"

#define ONE_COUNTER                                                                                \
	{                                                                                          \
		.count = 1, .counters = &(struct scaled_count)                                     \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

static bool update(struct scaling *scaling, uint64_t enabled, uint64_t running, uint64_t count,
		   bool is_last)
{
	return scaling_update(scaling, &(struct raw_counts){ enabled, running, { count } },
			      is_last);
}

static uint64_t estimate(const struct scaling *scaling)
{
	return (uint64_t)scaling->counters->estimate;
}

static void each_interval_has_its_own_factor(void **state)
{
	struct scaling scaling = ONE_COUNTER;
	assert_true(update(&scaling, 100, 25, 1000, false));
	assert_int_equal(estimate(&scaling), 4000);
	/* One factor for the whole run would fall to 1616 here. */
	assert_true(update(&scaling, 200, 125, 1010, false));
	assert_int_equal(estimate(&scaling), 4010);
}

static void time_without_a_turn_joins_the_next_interval(void **state)
{
	struct scaling scaling = ONE_COUNTER;
	assert_false(update(&scaling, 100, 0, 0, false));
	assert_true(update(&scaling, 200, 50, 10, false));
	assert_int_equal(estimate(&scaling), 40);
}

static void the_last_reading_uses_the_mean_rate(void **state)
{
	struct scaling scaling = ONE_COUNTER;
	assert_true(update(&scaling, 100, 50, 10, false));
	assert_true(update(&scaling, 150, 50, 10, true));
	assert_int_equal(estimate(&scaling), 30);
}

static void a_group_that_never_ran_gives_no_zeros(void **state)
{
	struct scaling starved = ONE_COUNTER, asleep = ONE_COUNTER;
	assert_false(update(&starved, 100, 0, 0, true));
	assert_true(update(&asleep, 0, 0, 0, true));
	assert_int_equal(estimate(&asleep), 0);
}

static void a_steady_rate_is_recovered_from_any_turns(void **state)
{
	struct scaling scaling = ONE_COUNTER;
	uint64_t seed = 1, enabled = 0, running = 0;
	for (int i = 0; i <= 1000; i++) {
		uint32_t span = 1 + random_below(&seed, 20);
		enabled += span;
		running += random_below(&seed, span + 1);
		update(&scaling, enabled, running, 7 * running, i == 1000);
	}
	assert_in_range(estimate(&scaling), 7 * enabled - 1, 7 * enabled);
}

/** A pipe stands in for the group of one counter on one kind of core. */
static void add_kind(struct open_group *open, uint64_t enabled, uint64_t running, uint64_t count)
{
	int ends[2];
	const uint64_t answer[] = { 1, enabled, running, count };
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], answer, sizeof(answer)), sizeof(answer));
	close(ends[1]);
	array_append(&open->fds, ends[0]);
	if (!open->scaling.counters)
		open->scaling =
			(struct scaling){ .count = 1,
					  .counters = xcalloc(1, sizeof(struct scaled_count)) };
}

static void kinds_of_core_add_up_before_scaling(void **state)
{
	struct open_group open = { 0 };
	add_kind(&open, 100, 40, 900);
	add_kind(&open, 100, 10, 100);
	assert_true(open_group_poll(&open, true));
	assert_int_equal(estimate(&open.scaling), 2000);
	assert_false(open.never_ran);
	open_group_deinit(&open);
}

static void a_starved_group_is_known_as_such(void **state)
{
	struct open_group open = { 0 };
	add_kind(&open, 100, 0, 0);
	assert_false(open_group_poll(&open, true));
	assert_true(open.never_ran);
	open_group_deinit(&open);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_interval_has_its_own_factor),
		cmocka_unit_test(time_without_a_turn_joins_the_next_interval),
		cmocka_unit_test(the_last_reading_uses_the_mean_rate),
		cmocka_unit_test(a_group_that_never_ran_gives_no_zeros),
		cmocka_unit_test(a_steady_rate_is_recovered_from_any_turns),
		cmocka_unit_test(kinds_of_core_add_up_before_scaling),
		cmocka_unit_test(a_starved_group_is_known_as_such),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
