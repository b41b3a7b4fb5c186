/* Whatever the order of arrival, a stream is read by start, whole, and with sub-streams that nest.
 */
#include "tests/unit/spool/scratch.h"
#include "writer/convert/modules/activities.h"
#include "writer/convert/read_spool.h"

#define STREAM_ID 1
#define SPACING 10

/** Activity number i starts at about i * SPACING, give or take @p disorder places. */
static void spool_activities(struct spool_writer *writer, uint64_t seed, uint32_t count,
			     uint32_t disorder)
{
	spool_define(writer, SPOOL_ACCELERATOR, FIELDS(1, 0, 0), "gpu\0gpu", 7);
	spool_define(writer, SPOOL_LOCATION, FIELDS(STREAM_ID, LOCATION_STREAM, 1), "s", 1);
	struct spool_stream *stream = spool_stream_open(writer, STREAM_ID);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = i * SPACING + random_below(&seed, 1 + disorder * SPACING);
		spool_event(stream, SPOOL_ACTIVITY, i,
			    FIELDS(1, start, random_below(&seed, 3 * SPACING), 0, i));
	}
	spool_stream_close(stream);
	spool_writer_finish(writer);
}

/** @return The most events that were held back at once. */
static size_t check_stream(uint64_t seed, uint32_t count, uint32_t disorder)
{
	void *state;
	scratch_create(&state);
	struct scratch *scratch = state;
	spool_activities(scratch->writer, seed, count, disorder);
	struct trace trace;
	assert_int_equal(trace_init(&trace, spool_writer_fd(scratch->writer), NULL),
			 SPOOL_READABLE);

	struct activity_reader reader;
	activity_reader_init(&reader, &trace, &trace.locations.items[0]);
	AUTO_FREE bool *seen = xcalloc(count, sizeof(*seen));
	uint64_t last_start = 0, ends[MAX_SUBSTREAMS] = { 0 }, substreams = 0, read = 0;
	size_t most_held = 0;
	for (const struct device_event *event; (event = activity_next(&reader)); read++) {
		assert_true(event->start >= last_start && event->correlation < count);
		assert_false(seen[event->correlation]);
		assert_in_range(event->substream, 0, MAX_SUBSTREAMS - 1);
		for (uint32_t substream = 0; substream <= event->substream; substream++)
			assert_int_equal(ends[substream] <= event->start,
					 substream == event->substream);
		seen[event->correlation] = true;
		last_start = event->start;
		ends[event->substream] = event->end;
		substreams = max_u64(substreams, event->substream + 1);
		most_held = max_u64(most_held, reader.held.count);
	}
	assert_int_equal(read, count);
	assert_int_equal(trace.locations.count, substreams);
	activity_reader_deinit(&reader);
	trace_deinit(&trace);
	scratch_destroy(&state);
	return most_held;
}

static void test_any_length_and_disorder(void **state)
{
	(void)state;
	static const uint32_t counts[] = { 1, 1023, 1024, 1025, 2048, 9000 };
	static const uint32_t disorders[] = { 0, 3, 1500, 100000 };
	for (size_t i = 0; i < COUNT_OF(counts) * COUNT_OF(disorders); i++)
		check_stream(i, counts[i % COUNT_OF(counts)], disorders[i / COUNT_OF(counts)]);
}

static void test_memory_does_not_depend_on_the_length(void **state)
{
	(void)state;
	assert_in_range(check_stream(1, 200000, 2000), 1, 6000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_length_and_disorder),
		cmocka_unit_test(test_memory_does_not_depend_on_the_length),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
