/* Running collectors, and the sink, with collectors that behave and ones that do not. */
#include <semaphore.h>
#include <stdatomic.h>

#include "collectors/collection.h"
#include "collectors/polling.h"
#include "tests/unit/unit.h"

#define ENDLESS_TIMEOUT_NS (600 * NS_PER_S)

struct fake {
	struct sink *sink;
	uint32_t location, metric;
	atomic_uint reads, last_reads, closes;
};

static struct fake steady, failing, hanging;
static sem_t release;

static bool open_fake(void *state, struct fake *fake, const struct collector_context *context)
{
	struct metric_member member = { .name = "reads" };
	*fake = (struct fake){ .sink = context->sink,
			       .location = sink_location(context->sink, "fake"),
			       .metric = sink_metric(context->sink, &member, 1) };
	*(struct fake **)state = fake;
	return true;
}

static bool open_steady(void *state, const struct collector_context *context)
{
	return open_fake(state, &steady, context);
}

static bool open_failing(void *state, const struct collector_context *context)
{
	return open_fake(state, &failing, context);
}

static bool open_hanging(void *state, const struct collector_context *context)
{
	return open_fake(state, &hanging, context);
}

static bool refuse(void *state, const struct collector_context *context)
{
	open_fake(state, &failing, context);
	return false;
}

static uint64_t read_fake(void *state, uint64_t now, bool is_last)
{
	struct fake *fake = *(struct fake **)state;
	union metric_value value = { .count = ++fake->reads };
	fake->last_reads += is_last;
	if (fake == &failing && value.count == 3) {
		sink_loss(fake->sink, 1, "the device is gone");
		return COLLECTOR_FAILED;
	}
	if (fake == &hanging && value.count == 2)
		sem_wait(&release);
	sink_reading(fake->sink, fake->location, fake->metric, now, &value, 1);
	return now + NS_PER_MS;
}

static void close_fake(void *state)
{
	(*(struct fake **)state)->closes++;
}

#define FAKE(opener)                                                                               \
	(&(const struct collector){ .name = #opener,                                               \
				    .state_size = sizeof(struct fake *),                           \
				    .open = (opener),                                              \
				    .read = read_fake,                                             \
				    .close = close_fake })

static const struct trace_clock monotonic = { .id = CLOCK_MONOTONIC };

static struct collection *start(const struct collector *const *table)
{
	struct collection *collection =
		collection_create(table, &(struct collector_context){ .clock = &monotonic }, NULL);
	if (collection_open(collection, NULL, 0, UINT64_MAX))
		return collection;
	collection_destroy(collection);
	return NULL;
}

static void await(const atomic_uint *count, unsigned least)
{
	while (*count < least)
		usleep(1000);
}

/** Checks that they came in order, and without a gap. */
static uint64_t count_readings(const struct observations *seen, const struct fake *fake)
{
	uint64_t count = 0;
	array_for_each (each, &seen->list)
		if ((*each)->kind == OBSERVED_READING &&
		    (*each)->collected.location == fake->location)
			assert_int_equal((*each)->data[0], ++count);
	return count;
}

static uint64_t count_losses(const struct observations *seen, const char *words)
{
	uint64_t count = 0;
	array_for_each (each, &seen->list)
		if ((*each)->kind == OBSERVED_LOSS && strstr((const char *)(*each)->data, words))
			count += (*each)->lost_count;
	return count;
}

static void one_fails_and_the_rest_go_on(void **state)
{
	const struct collector *table[] = { FAKE(open_failing), FAKE(open_steady), NULL };
	struct collection *collection = start(table);
	assert_true(steady.reads && failing.reads);
	await(&failing.closes, 1);
	await(&steady.reads, steady.reads + 3);
	collection_stop(collection, ENDLESS_TIMEOUT_NS, NULL, NULL);
	struct observations seen = { 0 };
	collection_collect(collection, &seen);
	collection_destroy(collection);
	assert_int_equal(count_readings(&seen, &failing), 2);
	assert_int_equal(count_readings(&seen, &steady), steady.reads);
	assert_int_equal(count_losses(&seen, "the device is gone"), 1);
	assert_int_equal(count_losses(&seen, ""), 1);
	assert_true(failing.reads == 3 && failing.closes == 1);
	assert_true(steady.last_reads == 1 && steady.closes == 1);
	observations_free(&seen);
}

static void one_that_cannot_open_closes_the_others(void **state)
{
	const struct collector *table[] = { FAKE(open_steady), FAKE(refuse), NULL };
	assert_null(start(table));
	assert_true(steady.reads == 0 && steady.closes == 1);
	assert_true(failing.reads == 0 && failing.closes == 1);
}

static void one_that_hangs_is_left_behind(void **state)
{
	/* These outlive the test, as the thread that hangs does. */
	static struct collector kept[2];
	static struct collection *volatile collection;
	kept[0] = *FAKE(open_hanging);
	kept[1] = *FAKE(open_steady);
	sem_init(&release, 0, 0);
	collection = start((const struct collector *[]){ &kept[0], &kept[1], NULL });
	await(&hanging.reads, 2);
	await(&steady.reads, steady.reads + 3);
	collection_stop(collection, NS_PER_MS, NULL, NULL);
	await(&steady.closes, 1);
	struct observations seen = { 0 };
	collection_collect(collection, &seen);
	collection_destroy(collection);
	assert_int_equal(count_losses(&seen, "open_hanging hangs"), 1);
	assert_int_equal(count_readings(&seen, &hanging), 1);
	assert_int_equal(count_readings(&seen, &steady), steady.reads);
	assert_int_equal(hanging.closes, 0);
	observations_free(&seen);
	/* It may still use the sink when it wakes. */
	sem_post(&release);
	await(&hanging.closes, 1);
}

static bool hang_in_open(void *state, const struct collector_context *context)
{
	pause();
	return false;
}

static uint64_t hang_in_read(void *state, uint64_t now, bool is_last)
{
	pause();
	return COLLECTOR_FAILED;
}

static void one_that_hangs_at_the_start_is_an_error(void **state)
{
	/* These outlive the test, as the threads that hang do. */
	static struct collector kept[3];
	kept[0] = *FAKE(hang_in_open);
	kept[1] = *FAKE(open_hanging);
	kept[1].read = hang_in_read;
	kept[2] = *FAKE(open_steady);
	for (size_t i = 0; i < 2; i++) {
		kept[i].start_timeout_ns = 50 * NS_PER_MS;
		assert_null(start((const struct collector *[]){ &kept[2], &kept[i], NULL }));
		assert_int_equal(steady.closes, 1);
	}
}

static bool runs_in_rank(enum collector_scope scope, bool node_is_taken, bool is_secondary_rank)
{
	const struct collector collector = { .scope = scope };
	struct collector_context context = { .node_is_taken = node_is_taken,
					     .is_secondary_rank = is_secondary_rank };
	struct collection *collection =
		collection_create((const struct collector *[]){ &collector, NULL }, &context, NULL);
	bool runs = collection_state(collection, &collector);
	collection_destroy(collection);
	return runs;
}

static void the_scope_decides_which_ranks_run_one(void **state)
{
	assert_true(runs_in_rank(RECORDS_PROGRAM, true, true));
	assert_true(runs_in_rank(RECORDS_NODE, false, true));
	assert_false(runs_in_rank(RECORDS_NODE, true, false));
	assert_true(runs_in_rank(RECORDS_NODE_AND_JOB, true, false));
	assert_false(runs_in_rank(RECORDS_NODE_AND_JOB, true, true));
}

static void rounds_keep_their_beat_within_the_window(void **state)
{
	struct polling polling = { .interval = 100, .end = 1350, .due = 1000 };
	assert_false(polling_begin_round(&polling, 900, false));
	assert_false(polling_begin_round(&polling, 900, true));
	assert_true(polling_begin_round(&polling, 1000, false));
	assert_false(polling_begin_round(&polling, 1099, false));
	assert_true(polling_begin_round(&polling, 1230, false));
	assert_int_equal(polling.due, 1300);
	assert_true(polling_begin_round(&polling, 1301, false));
	assert_int_equal(polling.due, 1350);
	assert_true(polling_begin_round(&polling, 1352, false));
	assert_int_equal(polling.time, 1350);
	assert_false(polling_begin_round(&polling, 1400, true));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_fails_and_the_rest_go_on),
		cmocka_unit_test(one_that_cannot_open_closes_the_others),
		cmocka_unit_test(one_that_hangs_is_left_behind),
		cmocka_unit_test(one_that_hangs_at_the_start_is_an_error),
		cmocka_unit_test(the_scope_decides_which_ranks_run_one),
		cmocka_unit_test(rounds_keep_their_beat_within_the_window),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
