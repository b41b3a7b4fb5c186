/* Random messages between clocks that are off, and what the correction makes of them. */
#include "otf2/causality.h"
#include "tests/unit/unit.h"

#define CLOCKS 6
#define MESSAGES 2000
#define LATENCY 1000
#define START (1000 * NS_PER_S)

struct job {
	struct event_clock clocks[CLOCKS];
	uint64_t offsets[CLOCKS];
};

static void add_point(struct event_clock *clock, uint64_t time, uint32_t group, bool is_sink)
{
	array_append(&clock->points,
		     (struct mpi_point){ .time = time, .group = group, .is_sink = is_sink });
}

/** Two clocks share each host. @param most_drift In millionths. */
static struct job make_job(uint64_t seed, uint32_t most_drift)
{
	struct job job = { 0 };
	uint64_t drifts[CLOCKS];
	for (uint32_t i = 0; i < CLOCKS; i++) {
		job.clocks[i].host = i / 2;
		job.offsets[i] = i % 2 ? job.offsets[i - 1] : random_below(&seed, NS_PER_S);
		drifts[i] = i % 2 ? drifts[i - 1] : random_below(&seed, most_drift + 1);
	}
	uint64_t now = 0;
	for (uint32_t message = 0; message < MESSAGES; message++) {
		for (int is_sink = 0; is_sink < 2; is_sink++) {
			uint32_t i = random_below(&seed, CLOCKS);
			now += is_sink ? LATENCY : 1 + random_below(&seed, NS_PER_MS);
			add_point(&job.clocks[i],
				  START + job.offsets[i] + now + now * drifts[i] / 1000000, message,
				  is_sink);
		}
	}
	correct_clocks(job.clocks, CLOCKS, MESSAGES);
	return job;
}

static void free_clocks(struct event_clock *clocks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		array_free(&clocks[i].points);
		array_free(&clocks[i].correction);
	}
}

/** @return The most by which an interval between two points has grown. */
static uint64_t check_order(const struct job *job)
{
	static uint64_t times[MESSAGES][2];
	uint64_t most_growth = 0;
	for (const struct event_clock *clock = job->clocks; clock < job->clocks + CLOCKS; clock++) {
		size_t cursor = 0;
		uint64_t last_shift = 0;
		array_for_each (point, &clock->points) {
			uint64_t time = sync_points_apply(&clock->correction, &cursor, point->time);
			assert_true(time - point->time >= last_shift);
			if (point != clock->points.items)
				most_growth = max_u64(most_growth, time - point->time - last_shift);
			last_shift = time - point->time;
			times[point->group][point->is_sink] = time;
		}
	}
	for (size_t message = 0; message < MESSAGES; message++)
		assert_true(times[message][0] < times[message][1]);
	return most_growth;
}

static void offsets_are_found_and_stretch_nothing(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct job job = make_job(seed, 0);
		assert_int_equal(check_order(&job), 0);
		uint64_t first = job.offsets[0] + job.clocks[0].shift;
		for (size_t i = 0; i < CLOCKS; i++)
			assert_in_range(job.offsets[i] + job.clocks[i].shift, first - LATENCY,
					first + LATENCY);
		free_clocks(job.clocks, CLOCKS);
	}
}

static void drift_is_made_up_in_small_steps(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct job job = make_job(seed, 200);
		assert_in_range(check_order(&job), 1, 50 * NS_PER_US);
		free_clocks(job.clocks, CLOCKS);
	}
}

static void messages_in_a_circle_do_not_hang(void **state)
{
	struct event_clock clocks[2] = { { .host = 0 }, { .host = 0 } };
	for (uint32_t i = 0; i < 2; i++) {
		add_point(&clocks[i], START + i, i, true);
		add_point(&clocks[i], START + 10, !i, false);
	}
	correct_clocks(clocks, 2, 2);
	assert_int_equal(clocks[0].shift, 0);
	assert_int_equal(clocks[1].shift, 10);
	free_clocks(clocks, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offsets_are_found_and_stretch_nothing),
		cmocka_unit_test(drift_is_made_up_in_small_steps),
		cmocka_unit_test(messages_in_a_circle_do_not_hang),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
