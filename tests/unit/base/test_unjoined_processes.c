/* The drain counts a process that has loaded the library and never joined, and no other. */
#include "protocol/launch.h"
#include "tests/unit/drain/rig.h"
#include "tests/unit/unit.h"

/* No such process exists, so nothing is read from /proc. */
#define PID (1 << 30)
#define FROM_PROC 0
#define FROM_KERNEL 1

static struct rig rig;
static uint64_t now, lost;

static void see(enum observation_kind kind, uint32_t source, const char *text)
{
	struct observation seen = { .time = ++now, .kind = kind, .pid = PID, .tid = PID };
	seen.cpu = NO_CPU;
	seen.event_set = source;
	observations_add_text(drain_inbox(rig.drain), &seen, text, strlen(text) + 1);
}

static void see_exec(uint32_t source)
{
	see(OBSERVED_EXEC, source, "program");
	see(OBSERVED_MAPPING, source, "/nowhere/" PRELOAD_PATH);
}

static void add_loss(void *context, const struct spool_record *record)
{
	if (record->kind == SPOOL_LOSS)
		lost += record->fields[0];
}

static uint64_t losses_after_exit(void)
{
	see(OBSERVED_EXIT, FROM_KERNEL, "");
	rig_finish(&rig, ++now);
	lost = 0;
	struct spool_reader reader;
	struct spool_visitor visitor = { .definition = add_loss };
	assert_int_equal(spool_reader_init(&reader, spool_writer_fd(rig.spool), &visitor),
			 SPOOL_READABLE);
	spool_reader_deinit(&reader);
	rig_destroy(&rig);
	return lost;
}

static void an_exec_that_is_reported_twice_is_one(void **state)
{
	for (int joins = 0; joins < 2; joins++) {
		for (int proc_is_first = 0; proc_is_first < 2; proc_is_first++) {
			rig_start(&rig, 0);
			see_exec(proc_is_first ? FROM_PROC : FROM_KERNEL);
			see_exec(proc_is_first ? FROM_KERNEL : FROM_PROC);
			if (joins)
				see(OBSERVED_IO_RECORDED, FROM_PROC, "");
			assert_int_equal(losses_after_exit(), !joins);
		}
	}
}

static void each_program_of_a_process_counts(void **state)
{
	rig_start(&rig, 0);
	see_exec(FROM_KERNEL);
	see_exec(FROM_KERNEL);
	assert_int_equal(losses_after_exit(), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_exec_that_is_reported_twice_is_one),
		cmocka_unit_test(each_program_of_a_process_counts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
