#include "tests/unit/unit.h"

#include "collectors/perf/budget.h"

#define PAGES(bytes) ((bytes) / (size_t)getpagesize())

static struct perf_plan default_plan(void)
{
	return (struct perf_plan){ .events[EVENT_SAMPLER].sample_stack_user = 65528,
				   .smallest_pages = PAGES(64 * KIB),
				   .least_pages = PAGES(MIB),
				   .most_pages = PAGES(2 * MIB),
				   .samples_per_buffer = 16 };
}

static struct perf_allowance allowance(size_t cpus, size_t memlock)
{
	return (struct perf_allowance){ cpus * (PAGES(512 * KIB) + 1), PAGES(memlock) };
}

/** @return How many threads get a buffer of their own. */
static size_t spend(struct perf_budget *budget)
{
	size_t threads = 0;
	for (size_t pages; (pages = perf_budget_next_own(budget)); threads++) {
		assert_true(pages + OWN_EXTRA_PAGES <= budget->own_pages);
		budget->own_pages -= pages + OWN_EXTRA_PAGES;
	}
	return threads;
}

static void every_machine_stays_within_its_allowance(void **state)
{
	struct perf_plan plan = default_plan();
	static const size_t limits[] = { 0, 64 * KIB, 8 * MIB, 64 * MIB };
	for (size_t cpus = 1; cpus <= 1024; cpus++) {
		for (size_t i = 0; i < COUNT_OF(limits); i++) {
			struct perf_allowance given = allowance(cpus, limits[i]);
			struct perf_budget budget = perf_budget(&plan, cpus, given);
			assert_true(cpus * (budget.cpu_pages + 1) + budget.own_pages <=
				    given.of_user + given.of_process);
			assert_true(perf_sampler_for(&plan, budget.cpu_pages).sample_stack_user >=
				    32 * KIB);
			spend(&budget);
		}
		struct perf_allowance ample = { 0, perf_ample_pages(&plan, cpus) };
		assert_int_equal(perf_budget(&plan, cpus, ample).cpu_pages, plan.most_pages);
	}
}

static void ranks_on_a_large_node_need_no_buffer_per_cpu(void **state)
{
	struct perf_plan plan = default_plan();
	struct perf_budget budget = perf_budget(&plan, 128, allowance(128, 8 * MIB));
	assert_true(spend(&budget) >= 6);
	assert_true(budget.own_pages >= PAGES(MIB));
	budget = perf_budget(&plan, 128, allowance(128, 1024 * MIB));
	assert_true(spend(&budget) >= 128);
}

static void stack_copies_follow_the_buffer(void **state)
{
	struct perf_plan plan = default_plan();
	assert_int_equal(perf_sampler_for(&plan, PAGES(MIB)).sample_stack_user, 65528);
	assert_int_equal(perf_sampler_for(&plan, PAGES(256 * KIB)).sample_stack_user, 16 * KIB);
	assert_int_equal(perf_sampler_for(&plan, PAGES(64 * KIB)).sample_stack_user, 4 * KIB);
	plan.events[EVENT_SAMPLER].sample_stack_user = 512;
	assert_int_equal(perf_sampler_for(&plan, PAGES(64 * KIB)).sample_stack_user, 512);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_machine_stays_within_its_allowance),
		cmocka_unit_test(ranks_on_a_large_node_need_no_buffer_per_cpu),
		cmocka_unit_test(stack_copies_follow_the_buffer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
