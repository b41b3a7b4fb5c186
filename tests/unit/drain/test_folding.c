#include "tests/unit/drain/long_run.h"
#include "tests/unit/unit.h"
#include "writer/drain/core/totals.h"

static struct long_run run;

struct counts {
	uint64_t samples, kept_samples, regions, instances_in_totals;
};

static struct counts count_events(const struct spool_reader *reader,
				  const struct spool_stream_index *stream)
{
	struct counts counts = { 0 };
	struct spool_cursor cursor;
	spool_cursor_init(&cursor, reader, stream);
	for (struct spool_record event; spool_cursor_next(&cursor, &event);) {
		if (event.kind == SPOOL_SAMPLE || event.kind == SPOOL_WEIGHTED_SAMPLE) {
			counts.kept_samples++;
			counts.samples +=
				event.kind == SPOOL_SAMPLE ? 1 : UINT64_C(1) << event.fields[1];
		}
		counts.regions += event.kind == SPOOL_TEAM_BEGIN;
		if (event.kind == SPOOL_TOTAL && event.fields[0] == TOTAL_COUNT)
			counts.instances_in_totals += event.fields[1];
	}
	spool_cursor_deinit(&cursor);
	return counts;
}

static void fail_on_loss(void *context, const struct spool_record *record)
{
	assert_int_not_equal(record->kind, SPOOL_LOSS);
}

static struct counts counts_of_last_thread(void)
{
	struct spool_reader reader;
	assert_int_equal(spool_reader_init(&reader, spool_writer_fd(run.rig.spool),
					   &(struct spool_visitor){ .definition = fail_on_loss }),
			 SPOOL_READABLE);
	assert_int_equal(reader.streams.count, 2);
	struct counts counts = count_events(&reader, &reader.streams.items[1]);
	spool_reader_deinit(&reader);
	return counts;
}

static int clean_up(void **state)
{
	rig_destroy(&run.rig);
	return 0;
}

static void totals_stay_exact_and_samples_keep_their_weight(void **state)
{
	long_run_start(&run, 2, false);
	long_run_until(&run, 300);
	long_run_finish(&run);
	struct counts counts = counts_of_last_thread();
	assert_int_equal(counts.regions, run.regions - run.folded_regions);
	/* A region and its barrier each, and a few of the preemptions. */
	assert_in_range(counts.instances_in_totals, 2 * run.folded_regions,
			2 * run.folded_regions + 100);
	assert_in_range(counts.samples, 300000 - 32, 300000 + 32);
	assert_in_range(counts.kept_samples, 80000, 85000);
}

static void each_doubling_of_the_time_adds_the_same_size(void **state)
{
	long_run_start(&run, 2, true);
	double sizes[6];
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		long_run_until(&run, UINT64_C(64) << i);
		sizes[i] = spool_fill(run.rig.spool);
	}
	long_run_finish(&run);
	/* Each checkpoint adds the headers of its blocks, too. */
	for (size_t i = 2; i < COUNT_OF(sizes); i++)
		assert_in_range(100 * (sizes[i] - sizes[i - 1]) / (sizes[1] - sizes[0]), 80, 175);
}

static void a_budget_admits_a_burst_and_then_its_rate(void **state)
{
	for (uint64_t gap = 1; gap <= 4000; gap *= 2) {
		uint64_t paid_until = 0, admitted = 0;
		for (uint64_t i = 1; i <= 1000; i++)
			admitted += budget_admits(&paid_until, i * gap, 1000, SITE_BURST);
		if (gap >= 1000)
			assert_int_equal(admitted, 1000);
		else
			assert_in_range(admitted, SITE_BURST, 2 * SITE_BURST + 1);
	}
}

/* Seeded: whatever is not folded is an event, and nothing long is folded. */
static void folded_instances_and_events_add_up(void **state)
{
	struct budget budget = { .long_time = NS_PER_MS,
				 .event_cost = 10 * NS_PER_MS,
				 .window_spacing = NS_PER_S };
	struct totals_table table = { 0 };
	uint64_t seed = 1, time = NS_PER_S, counts[5] = { 0 }, times[5] = { 0 }, events = 0;
	const struct fold_totals *totals[5] = { 0 };
	for (int i = 0; i < 200000; i++) {
		uint32_t node = random_below(&seed, COUNT_OF(counts));
		uint64_t length = random_below(&seed, i % 1000 ? 20000 : 2000000);
		const struct fold_totals *folded = totals_fold(
			&table, &budget, (struct totals_key){ .node = node }, time, time + length);
		time += length;
		events += !folded;
		if (!folded)
			continue;
		assert_true(length < budget.long_time);
		totals[node] = folded;
		counts[node]++;
		times[node] += length;
	}
	assert_in_range(events, 2 * WINDOW_INSTANCES, 3 * WINDOW_INSTANCES + 400);
	for (size_t node = 0; node < COUNT_OF(counts); node++) {
		uint64_t in_histogram = 0;
		for (size_t i = TOTAL_HISTOGRAM; i < TOTALS_SIZE; i++)
			in_histogram += totals[node]->values[i];
		assert_int_equal(totals[node]->values[TOTAL_COUNT], counts[node]);
		assert_int_equal(totals[node]->values[TOTAL_TIME], times[node]);
		assert_int_equal(in_histogram, counts[node]);
	}
	totals_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(totals_stay_exact_and_samples_keep_their_weight,
					  clean_up),
		cmocka_unit_test_teardown(each_doubling_of_the_time_adds_the_same_size, clean_up),
		cmocka_unit_test(a_budget_admits_a_burst_and_then_its_rate),
		cmocka_unit_test(folded_instances_and_events_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
