#include "tests/unit/unit.h"

#include <errno.h>

#include "collectors/perf/task_table.h"

#define PID 100
#define OWN 1
#define INHERITED 2

static struct shm shm;
static struct task_table tasks;

/** The first thread has had inheritable events since second 10. */
static int set_up(void **state)
{
	tasks = (struct task_table){ .shm = &shm };
	struct task *first = task_table_add(&tasks, PID, PID, NS_PER_S);
	first->event_mode = EVENT_MODE_INHERITED;
	first->event_set = INHERITED;
	first->inheritable_since = 10 * NS_PER_S;
	return 0;
}

static int tear_down(void **state)
{
	task_table_deinit(&tasks);
	return 0;
}

static struct task *see(enum observation_kind kind, int tid, uint64_t second, uint32_t event_set)
{
	task_table_observe(&tasks, &(struct observation){ second * NS_PER_S, 0, kind, PID, tid,
							  .event_set = event_set,
							  .inheritable = event_set == INHERITED,
							  .parent = { .pid = PID, .tid = PID } });
	return task_table_find(&tasks, tid);
}

static bool wants_sample(int tid, uint64_t second, uint32_t event_set)
{
	return task_table_wants_sample(&tasks,
				       &(struct observation){ second * NS_PER_S, 0, OBSERVED_SAMPLE,
							      PID, tid, .event_set = event_set });
}

static void children_forked_while_events_become_inherited_get_events(void **state)
{
	task_table_find(&tasks, PID)->may_be_in_fork = true;
	assert_int_equal(see(OBSERVED_FORK, 101, 9, INHERITED)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 102, 11, OWN)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 102, 11, INHERITED)->event_mode, EVENT_MODE_UNKNOWN);
	assert_int_equal(see(OBSERVED_FORK, 103, 12, INHERITED)->event_mode, EVENT_MODE_INHERITED);
	assert_int_equal(tasks.waiting.count, 2);
}

static void only_the_newest_events_sample(void **state)
{
	see(OBSERVED_FORK, 101, 11, INHERITED);
	assert_true(wants_sample(101, 12, INHERITED));
	assert_true(wants_sample(101, 13, INHERITED + 1));
	assert_false(wants_sample(101, 14, INHERITED));
	assert_true(wants_sample(PID, 9, OWN));
	assert_false(wants_sample(PID, 11, OWN));
}

static void exec_brings_a_second_threads_events_along(void **state)
{
	assert_true(see(OBSERVED_EXIT, PID, 11, INHERITED)->ended);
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
	assert_int_equal(tasks.missed, 1);
}

static void an_exit_record_proves_that_a_task_had_events(void **state)
{
	see(OBSERVED_EXIT, 101, 9, INHERITED);
	assert_true(see(OBSERVED_FORK, 101, 8, INHERITED)->ended);
	see(OBSERVED_FORK, 102, 8, INHERITED)->error = ESRCH;
	task_table_remove(&tasks, see(OBSERVED_EXIT, 102, 9, INHERITED));
	assert_int_equal(tasks.missed, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

static void test_events_that_die_unheard_are_looked_into(void **state)
{
	struct task_table tasks = { 0 };
	struct task *task = task_table_add(&tasks, 7, 7, 100);
	task->event_mode = EVENT_MODE_OWN;
	task->event_set = 3;
	task_table_hang_up(&tasks, 7, 2);
	assert_false(task->ended);
	task_table_hang_up(&tasks, 7, 3);
	assert_true(task->ended);
	assert_int_equal(tasks.waiting.count, 1);
	task_table_deinit(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_events_that_die_unheard_are_looked_into),
		TEST(children_forked_while_events_become_inherited_get_events),
		TEST(only_the_newest_events_sample),
		TEST(exec_brings_a_second_threads_events_along),
		TEST(a_reused_id_is_a_new_task),
		TEST(an_exit_record_proves_that_a_task_had_events),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
