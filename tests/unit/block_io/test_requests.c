#include <errno.h>
#include <inttypes.h>

#include "collectors/block_io/requests.h"
#include "tests/unit/unit.h"

#define REPORT(at, what, first, count, ...)                                                        \
	((struct request_report){ at, STEP_##what, .sector = (first),                              \
				  .bytes = (uint64_t)(count)*SECTOR_SIZE, __VA_ARGS__ })

enum {
	STORY_SIZE = 512
};

/** Appends, say, "C1@30:8": the stage, the request, the time and the sectors. */
static void tell(void *story, uint32_t device, const struct block_event *event)
{
	char *end = strchr(story, '\0');
	end += sprintf(end, "%s%c%" PRIu64 "@%" PRIu64, end == story ? "" : " ",
		       "BICX"[event->stage], event -> request, event -> time);
	if (event->stage == BLOCK_BEGIN || event->stage == BLOCK_COMPLETE)
		sprintf(end, ":%" PRIu64 "%s", event->bytes / SECTOR_SIZE, event->error ? "!" : "");
}

/** In whichever order the reports arrive. */
static void expect_story(const char *expected, struct request_report *reports, size_t count)
{
	for (uint64_t round = 0, seed = 1; round < 50; round++) {
		char story[STORY_SIZE] = "";
		struct requests requests = { .emit = tell, .state = story };
		for (size_t left = count; left; left--) {
			size_t index = random_below(&seed, (uint32_t)left);
			struct request_report chosen = reports[index];
			reports[index] = reports[left - 1];
			reports[left - 1] = chosen;
			requests_add(&requests, chosen);
		}
		requests_advance(&requests, UINT64_MAX);
		assert_string_equal(story, expected);
		assert_int_equal(requests.pending_count, 0);
		requests_deinit(&requests);
	}
}

#define EXPECT(story, ...)                                                                         \
	do {                                                                                       \
		struct request_report reports[] = { __VA_ARGS__ };                                 \
		expect_story(story, reports, COUNT_OF(reports));                                   \
	} while (0)

static void requests_overtake_each_other_and_skip_the_queue(void **state)
{
	EXPECT("B1@1:8 B2@2:4 I2@2 I1@3 C2@4:4 C1@5:8", REPORT(1, INSERT, 0, 8),
	       REPORT(2, ISSUE, 64, 4), REPORT(3, ISSUE, 0, 8), REPORT(4, COMPLETE, 64, 4),
	       REPORT(5, COMPLETE, 0, 8), REPORT(6, COMPLETE, 999, 8));
}

static void one_sector_serves_several_requests(void **state)
{
	EXPECT("B1@1:1 I1@1 B2@2:1 I2@2 B3@3:1 I3@3 B4@4:1 I4@4 C4@5:1 C3@6:1 C2@7:1 C1@8:1",
	       REPORT(1, ISSUE, 0, 1), REPORT(2, ISSUE, 0, 1), REPORT(3, ISSUE, 0, 1, .device = 1),
	       REPORT(4, ISSUE, 0, 1, .mode = BLOCK_WRITE),
	       REPORT(5, COMPLETE, 0, 1, .mode = BLOCK_WRITE),
	       REPORT(6, COMPLETE, 0, 1, .device = 1), REPORT(7, COMPLETE, 0, 1),
	       REPORT(8, COMPLETE, 0, 1));
}

static void merged_bytes_complete_once(void **state)
{
	EXPECT("B1@1:8 B2@2:8 X2@4 I1@5 C1@6:24", REPORT(1, INSERT, 16, 8),
	       REPORT(2, INSERT, 24, 8), REPORT(3, FRONT_MERGE, 8, 8), REPORT(4, MERGE, 24, 8),
	       REPORT(5, ISSUE, 8, 24), REPORT(6, COMPLETE, 8, 24));
}

static void a_requeued_request_stays_the_same(void **state)
{
	EXPECT("B1@1:8 I1@1 C1@7:8", REPORT(1, ISSUE, 0, 8), REPORT(2, REQUEUE, 0, 8),
	       REPORT(3, INSERT, 0, 8), REPORT(4, REQUEUE, 0, 8), REPORT(5, INSERT, 0, 8),
	       REPORT(6, ISSUE, 0, 8), REPORT(7, COMPLETE, 0, 8));
}

static void parts_complete_or_fail(void **state)
{
	EXPECT("B1@1:8 I1@1 C1@6:6!", REPORT(1, ISSUE, 0, 8), REPORT(2, COMPLETE, 0, 2),
	       REPORT(3, COMPLETE, 2, 2, .error = EIO), REPORT(4, REQUEUE, 4, 4),
	       REPORT(5, ISSUE, 4, 4), REPORT(6, COMPLETE, 4, 4));
}

static void a_flush_has_no_sector(void **state)
{
	EXPECT("B1@1:0 I1@1 C1@2:0", REPORT(1, ISSUE, 0, 0, .mode = BLOCK_FLUSH),
	       REPORT(2, COMPLETE, UINT64_MAX, 0, .mode = BLOCK_FLUSH),
	       REPORT(3, COMPLETE, 0, 0, .mode = BLOCK_WRITE));
}

static void an_end_waits_for_a_beginning_that_is_read_later(void **state)
{
	char story[STORY_SIZE] = "";
	struct requests requests = { .emit = tell, .state = story };
	requests_add(&requests, REPORT(12, COMPLETE, 0, 8));
	requests_advance(&requests, 10);
	requests_add(&requests, REPORT(11, ISSUE, 0, 8));
	requests_add(&requests, REPORT(13, ISSUE, 0, 8));
	requests_advance(&requests, 20);
	requests_abandon(&requests);
	assert_string_equal(story, "B1@11:8 I1@11 C1@12:8 B2@13:8 I2@13 X2@13");
	requests_deinit(&requests);
}

static void count_cancelled(void *count, uint32_t device, const struct block_event *event)
{
	*(uint64_t *)count += event->stage == BLOCK_CANCEL;
}

static void pending_requests_are_bounded(void **state)
{
	uint64_t cancelled = 0;
	struct requests requests = { .emit = count_cancelled, .state = &cancelled };
	for (uint64_t i = 0; i < MAX_PENDING_REQUESTS + 5; i++)
		requests_add(&requests, REPORT(i, INSERT, i, 1));
	requests_advance(&requests, UINT64_MAX);
	assert_int_equal(requests.pending_count, 5);
	assert_int_equal(requests.overflown, MAX_PENDING_REQUESTS);
	assert_int_equal(cancelled, MAX_PENDING_REQUESTS);
	requests_deinit(&requests);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(requests_overtake_each_other_and_skip_the_queue),
		cmocka_unit_test(one_sector_serves_several_requests),
		cmocka_unit_test(merged_bytes_complete_once),
		cmocka_unit_test(a_requeued_request_stays_the_same),
		cmocka_unit_test(parts_complete_or_fail),
		cmocka_unit_test(a_flush_has_no_sector),
		cmocka_unit_test(an_end_waits_for_a_beginning_that_is_read_later),
		cmocka_unit_test(pending_requests_are_bounded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
