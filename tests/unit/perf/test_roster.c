#include "tests/unit/unit.h"

#include <errno.h>

#include "collectors/perf/roster.h"

#define PID 100
#define OWN 1
#define FAMILY 2

static struct shm shm;
static struct roster roster;

/** The first thread has had inheritable events since second 10. */
static int set_up(void **state)
{
	roster = (struct roster){ .shm = &shm };
	struct task *first = roster_add(&roster, PID, PID, NS_PER_S);
	first->event_mode = EVENT_MODE_INHERITED;
	first->source = FAMILY;
	first->inheritable_since = 10 * NS_PER_S;
	return 0;
}

static int tear_down(void **state)
{
	roster_deinit(&roster);
	return 0;
}

static struct task *see(enum observation_kind kind, int tid, uint64_t second, uint32_t source)
{
	roster_observe(&roster,
		       &(struct observation){ second * NS_PER_S, 0, kind, PID, tid,
					      .event_set = source, .inheritable = source == FAMILY,
					      .parent = { .pid = PID, .tid = PID } });
	return roster_find(&roster, tid);
}

static bool wants_sample(int tid, uint64_t second, uint32_t source)
{
	return roster_wants_sample(&roster,
				   &(struct observation){ second * NS_PER_S, 0, OBSERVED_SAMPLE,
							  PID, tid, .event_set = source });
}

static void children_forked_during_a_promotion_get_events(void **state)
{
	roster_find(&roster, PID)->may_be_in_fork = true;
	assert_int_equal(see(OBSERVED_FORK, 101, 9, FAMILY)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 102, 11, OWN)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 102, 11, FAMILY)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 103, 12, FAMILY)->event_mode, EVENT_MODE_INHERITED);
	assert_int_equal(roster.waiting.count, 2);
}

static void only_the_newest_events_sample(void **state)
{
	see(OBSERVED_FORK, 101, 11, FAMILY);
	assert_true(wants_sample(101, 12, FAMILY));
	assert_true(wants_sample(101, 13, FAMILY + 1));
	assert_false(wants_sample(101, 14, FAMILY));
	assert_true(wants_sample(PID, 9, OWN));
	assert_false(wants_sample(PID, 11, OWN));
}

static void exec_brings_a_second_threads_events_along(void **state)
{
	assert_true(see(OBSERVED_EXIT, PID, 11, FAMILY)->ended);
	const struct task *task = see(OBSERVED_EXEC, PID, 12, OWN);
	assert_true(!task->ended && task->event_mode == EVENT_MODE_OWN);
	assert_true(wants_sample(PID, 13, OWN));
}

static void a_reused_id_is_a_new_task(void **state)
{
	struct task *task = see(OBSERVED_FORK, 101, 11, OWN);
	task->event_mode = EVENT_MODE_NONE;
	task->error = ESRCH;
	task = see(OBSERVED_FORK, 101, 12, OWN);
	assert_true(task->event_mode == EVENT_MODE_UNKNOWN && !task->error);
	assert_int_equal(roster.missed, 1);
}

static void an_exit_record_proves_that_a_task_had_events(void **state)
{
	see(OBSERVED_EXIT, 101, 9, FAMILY);
	assert_true(see(OBSERVED_FORK, 101, 8, FAMILY)->ended);
	see(OBSERVED_FORK, 102, 8, FAMILY)->error = ESRCH;
	roster_remove(&roster, see(OBSERVED_EXIT, 102, 9, FAMILY));
	assert_int_equal(roster.missed, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

static void test_events_that_die_unheard_are_looked_into(void **state)
{
	struct roster roster = { 0 };
	struct task *task = roster_add(&roster, 7, 7, 100);
	task->event_mode = EVENT_MODE_OWN;
	task->source = 3;
	roster_hang_up(&roster, 7, 2);
	assert_false(task->ended);
	roster_hang_up(&roster, 7, 3);
	assert_true(task->ended);
	assert_int_equal(roster.waiting.count, 1);
	roster_deinit(&roster);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_events_that_die_unheard_are_looked_into),
		TEST(children_forked_during_a_promotion_get_events),
		TEST(only_the_newest_events_sample),
		TEST(exec_brings_a_second_threads_events_along),
		TEST(a_reused_id_is_a_new_task),
		TEST(an_exit_record_proves_that_a_task_had_events),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
