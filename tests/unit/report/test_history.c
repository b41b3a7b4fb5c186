/* A thread's history stays short, and keeps the time of each context between two calls. */
#include "report/analysis/mpi/history.h"
#include "tests/unit/unit.h"

#define CONTEXTS 20

static void add_call(struct history *history, uint64_t start, uint64_t end)
{
	history_add_call(history,
			 (struct activity){ .start = start, .end = end, .kind = ACTIVITY_CALL });
}

static void long_work_keeps_its_sums_on_each_side_of_a_call(void **state)
{
	struct history history = { 0 };
	uint64_t seed = 1, sums[2][CONTEXTS] = { 0 };
	for (uint64_t now = 10; now <= 200000; now += 10) {
		uint32_t context = random_below(&seed, CONTEXTS);
		history_add(&history, ACTIVITY_WORK, context, now, 10);
		sums[now > 100000][context] += 10;
		if (now == 100000)
			add_call(&history, now, now + 5);
	}
	assert_in_range(history.activities.count, 2 * CONTEXTS + 1, 256);
	assert_int_equal(history.horizon, 0);
	assert_non_null(history_find_call(&history, 100005));
	array_for_each (activity, &history.activities) {
		if (activity->kind == ACTIVITY_WORK)
			sums[activity->end > 100000][activity->context] -=
				activity->end - activity->start;
	}
	assert_memory_equal(sums, (uint64_t[2 * CONTEXTS]){ 0 }, sizeof(sums));
	array_free(&history.activities);
}

static void old_calls_are_forgotten_up_to_the_horizon(void **state)
{
	struct history history = { 0 };
	for (uint64_t now = 10; now <= 10000; now += 10)
		add_call(&history, now - 5, now);
	assert_in_range(history.horizon, 10000 - 2560, 10000 - 1920);
	assert_null(history_find_call(&history, history.horizon));
	assert_non_null(history_find_call(&history, history.horizon + 10));
	array_free(&history.activities);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_work_keeps_its_sums_on_each_side_of_a_call),
		cmocka_unit_test(old_calls_are_forgotten_up_to_the_horizon),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
