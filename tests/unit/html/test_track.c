#include "report/output/html/track.h"
#include "tests/unit/unit.h"

#define BUSY_TRACKS 2000
#define ROUNDS 400

static struct span interval(uint64_t start, uint64_t length, uint32_t context)
{
	return (struct span){ start,	      start + length,	  .count = 1,
			      .busy = length, .context = context, .lead = length + 1 };
}

static void busy_tracks_merge_and_keep_their_sums(void **state)
{
	static struct track_set set;
	for (size_t i = 0; i < BUSY_TRACKS; i++)
		track_create(&set, false);
	struct track *quiet = track_create(&set, false);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct span span = interval(round * 10, 3, 7);
		for (size_t i = 0; i < BUSY_TRACKS; i++)
			track_add(&set, set.tracks.items[i], &span);
		if (round < 50)
			track_add(&set, quiet, &span);
	}
	size_t span_count = quiet->spans.count;
	assert_int_equal(span_count, 50);
	for (size_t i = 0; i < BUSY_TRACKS; i++) {
		uint64_t count = 0, busy = 0, end = 0;
		array_for_each (span, &set.tracks.items[i]->spans) {
			assert_true(span->start >= end);
			assert_int_equal(span->context, 7);
			end = span->end;
			count += span->count;
			busy += span->busy;
			span_count++;
		}
		assert_int_equal(count, ROUNDS);
		assert_int_equal(busy, 3 * ROUNDS);
	}
	assert_in_range(span_count, 1 << 16, 1 << 18);
}

static void a_merged_plot_keeps_its_peak(void **state)
{
	static struct track_set set;
	struct track *track = track_create(&set, true);
	for (uint64_t time = 0; time < 300000; time++) {
		double value = time == 1234 ? 1001 : 1;
		track_add(&set, track,
			  &(struct span){ time, time + 1, .count = 1, .busy = 1, .least = value,
					  .mean = value, .most = value });
	}
	double peak = 0, area = 0;
	array_for_each (span, &track->spans) {
		peak = span->most > peak ? span->most : peak;
		area += span->mean * (double)span->busy;
	}
	assert_true(track->grain > 1);
	assert_int_equal((uint64_t)peak, 1001);
	assert_int_equal((uint64_t)(area + 0.5), 301000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(busy_tracks_merge_and_keep_their_sums),
		cmocka_unit_test(a_merged_plot_keeps_its_peak),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
