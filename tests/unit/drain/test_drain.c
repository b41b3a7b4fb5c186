#include <fcntl.h>

#include "protocol/omp_records.h"
#include "tests/unit/drain/rig.h"
#include "tests/unit/unit.h"

/* No such process exists, so nothing is read from /proc. */
#define PID (1 << 30)

static struct rig rig;

/** What the spool holds. */
static struct {
	ARRAY(uint32_t) file_of_handle;
	ARRAY(int) number_of_file;
	ARRAY(struct spool_record) events[RIG_RINGS + 1]; /**< By thread id. */
	uint64_t lost, notes;
	size_t team_size; /**< In its last definition. */
} spooled;

static void take_definition(void *context, const struct spool_record *record)
{
	uint64_t id = record->fields[0];
	if (record->kind == SPOOL_HANDLE) {
		array_cover(&spooled.file_of_handle, id);
		spooled.file_of_handle.items[id] = (uint32_t)record->fields[1];
	} else if (record->kind == SPOOL_FILE) {
		AUTO_FREE char *path = xmemdup(record->text, record->text_size);
		array_cover(&spooled.number_of_file, id);
		spooled.number_of_file.items[id] = (int)strtol(path + 1, NULL, 10);
	} else if (record->kind == SPOOL_LOSS) {
		spooled.lost += record->fields[0];
	} else if (record->kind == SPOOL_NOTE) {
		spooled.notes++;
	} else if (record->kind == SPOOL_TEAM) {
		spooled.team_size = record->text_size / sizeof(uint32_t);
	}
}

static void read_spool(void)
{
	struct spool_reader reader;
	assert_int_equal(
		spool_reader_init(&reader, spool_writer_fd(rig.spool),
				  &(struct spool_visitor){ .definition = take_definition }),
		SPOOL_READABLE);
	array_for_each (stream, &reader.streams) {
		assert_in_range(stream->id, 1, RIG_RINGS);
		struct spool_cursor cursor;
		spool_cursor_init(&cursor, &reader, stream);
		for (struct spool_record event; spool_cursor_next(&cursor, &event);)
			array_append(&spooled.events[stream->id], event);
		spool_cursor_deinit(&cursor);
	}
	spool_reader_deinit(&reader);
}

static void finish_and_read(uint64_t time)
{
	rig_finish(&rig, time);
	read_spool();
}

static int clean_up(void **state)
{
	rig_destroy(&rig);
	array_free(&spooled.file_of_handle);
	array_free(&spooled.number_of_file);
	for (size_t i = 0; i < COUNT_OF(spooled.events); i++)
		array_free(&spooled.events[i]);
	spooled.lost = spooled.notes = spooled.team_size = 0;
	return 0;
}

static void own(int ring, uint64_t time)
{
	struct owner_record owner = {
		{ RECORD_OWNER, sizeof(owner), 0, time }, PID, PID + ring, 0
	};
	assert_true(rig_record(&rig, ring, &owner));
}

/** The path is "/NUMBER". */
static void io(int ring, enum record_kind kind, enum io_call call, uint64_t time, int64_t value,
	       int file_number)
{
	union {
		struct io_record io;
		char room[sizeof(struct io_record) + 16];
	} record = { .room = { 0 } };
	record.io = (struct io_record){ { (uint16_t)kind, sizeof(record), call, time },
					3,
					.frame = 0x1000,
					.value = value,
					.offset = NO_OFFSET };
	snprintf(record.room + sizeof(record.io), 16, "/%d", file_number);
	assert_true(rig_record(&rig, ring, &record));
}

static void observe(enum observation_kind kind, uint64_t time)
{
	observations_add(drain_inbox(rig.drain),
			 &(struct observation){ time, 0, kind, PID, PID, .cpu = 0 }, 0);
}

/** @param expected Pairs of kind and time. */
static void assert_events(const uint64_t (*expected)[2], size_t count)
{
	assert_int_equal(spooled.events[1].count, count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(spooled.events[1].items[i].kind, expected[i][0]);
		assert_int_equal(spooled.events[1].items[i].time, expected[i][1]);
	}
}

#define ASSERT_EVENTS(...)                                                                         \
	assert_events((const uint64_t[][2]){ __VA_ARGS__ },                                        \
		      COUNT_OF(((const uint64_t[][2]){ __VA_ARGS__ })))

/* Threads take turns to reopen one descriptor, and each writes the file's number of bytes. */
static void rings_merge_by_time_wherever_rounds_end(void **state)
{
	uint64_t seed = 7, time = 100, horizon = 0, writes = 0;
	rig_start(&rig, 0);
	for (int ring = 0; ring < RIG_RINGS; ring++)
		own(ring, time);
	for (int step = 0, file = 0; step < 20000; step++) {
		int ring = (int)random_below(&seed, RIG_RINGS);
		bool reopen = !file || !random_below(&seed, 3);
		file += reopen;
		writes += !reopen;
		io(ring, RECORD_IO_BEGIN, reopen ? CALL_open : CALL_write, ++time, file, file);
		if (reopen)
			io(ring, RECORD_IO_CREATED, CALL_open, ++time, 0, file);
		io(ring, RECORD_IO_END, reopen ? CALL_open : CALL_write, ++time, reopen ? 3 : file,
		   file);
		if (time - horizon > random_below(&seed, 400)) {
			horizon += random_below(&seed, (uint32_t)(time - horizon));
			drain_advance(rig.drain, horizon);
		}
	}
	finish_and_read(time);
	for (size_t id = 1; id <= RIG_RINGS; id++) {
		array_for_each (event, &spooled.events[id]) {
			if (event->kind != SPOOL_IO_COMPLETE)
				continue;
			uint32_t file = spooled.file_of_handle.items[event->fields[0]];
			assert_int_equal(spooled.number_of_file.items[file], event->fields[1]);
			writes--;
		}
	}
	assert_int_equal(writes, 0);
	assert_int_equal(spooled.lost, 0);
}

static void an_event_committed_after_a_preemption_keeps_its_time(void **state)
{
	rig_start(&rig, 0);
	own(0, 10);
	io(0, RECORD_IO_BEGIN, CALL_close, 10, 0, 0);
	observe(OBSERVED_PREEMPTION, 30);
	drain_advance(rig.drain, 40);
	io(0, RECORD_IO_END, CALL_close, 20, 0, 0);
	observe(OBSERVED_SWITCH_IN, 50);
	finish_and_read(60);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 10 }, { SPOOL_ENTER, 10 }, { SPOOL_LEAVE, 20 },
		      { SPOOL_ON_CPU, 30 }, { SPOOL_ENTER, 30 }, { SPOOL_LEAVE, 50 },
		      { SPOOL_ON_CPU, 50 }, { SPOOL_THREAD_END, 60 });
}

static void find(uint64_t time, bool is_blocked, uint64_t cpu_time)
{
	struct observation found = { time, 0, OBSERVED_FOUND, PID, PID, .cpu = NO_CPU };
	found.parent.blocked = is_blocked;
	found.parent.cpu_time = cpu_time;
	observations_add_text(drain_inbox(rig.drain), &found, "new", sizeof("new"));
}

static void a_thread_found_blocked_has_run_only_for_its_cpu_time(void **state)
{
	rig_start(&rig, 0);
	observe(OBSERVED_FORK, 10);
	find(40, true, 3);
	observe(OBSERVED_SWITCH_IN, 50);
	finish_and_read(60);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 10 }, { SPOOL_ON_CPU, 13 }, { SPOOL_ENTER, 13 },
		      { SPOOL_LEAVE, 50 }, { SPOOL_ON_CPU, 50 }, { SPOOL_THREAD_END, 60 });
}

static void a_thread_found_running_has_run_only_for_its_cpu_time(void **state)
{
	rig_start(&rig, 0);
	observe(OBSERVED_FORK, 10);
	find(40, false, 3);
	observe(OBSERVED_BLOCK, 45);
	observe(OBSERVED_SWITCH_IN, 50);
	finish_and_read(60);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 10 }, { SPOOL_ON_CPU, 37 }, { SPOOL_ON_CPU, 45 },
		      { SPOOL_ENTER, 45 }, { SPOOL_LEAVE, 50 }, { SPOOL_ON_CPU, 50 },
		      { SPOOL_THREAD_END, 60 });
}

static void a_window_starts_inside_the_regions_open_then(void **state)
{
	rig_start(&rig, 25);
	own(0, 10);
	io(0, RECORD_IO_BEGIN, CALL_close, 10, 0, 0);
	io(0, RECORD_IO_END, CALL_close, 15, 0, 0);
	io(0, RECORD_IO_BEGIN, CALL_close, 20, 0, 0);
	io(0, RECORD_IO_END, CALL_close, 30, 0, 0);
	finish_and_read(60);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 25 }, { SPOOL_ENTER, 25 }, { SPOOL_LEAVE, 30 },
		      { SPOOL_THREAD_END, 60 });
}

static void a_call_that_never_returned_ends_at_the_next(void **state)
{
	rig_start(&rig, 0);
	own(0, 10);
	io(0, RECORD_IO_DESCRIPTOR, CALL_open, 10, 0, 1);
	io(0, RECORD_IO_BEGIN, CALL_read, 11, 1, 0);
	io(0, RECORD_IO_BEGIN, CALL_read, 20, 1, 0);
	io(0, RECORD_IO_END, CALL_read, 30, 1, 0);
	finish_and_read(60);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 10 }, { SPOOL_ENTER, 11 }, { SPOOL_IO_BEGIN, 11 },
		      { SPOOL_IO_CANCEL, 20 }, { SPOOL_LEAVE, 20 }, { SPOOL_ENTER, 20 },
		      { SPOOL_IO_BEGIN, 20 }, { SPOOL_IO_COMPLETE, 30 }, { SPOOL_LEAVE, 30 },
		      { SPOOL_THREAD_END, 60 });
}

static void an_overwritten_ring_is_counted_and_goes_on(void **state)
{
	rig_start(&rig, 0);
	own(0, 10);
	io(0, RECORD_IO_BEGIN, CALL_close, 10, 0, 0);
	memset(ring_at(&rig.rings[0], sizeof(struct owner_record)), 0xff, sizeof(struct record));
	drain_advance(rig.drain, 15);
	io(0, RECORD_IO_END, CALL_close, 20, 0, 0);
	finish_and_read(60);
	assert_int_equal(spooled.lost, 1);
	ASSERT_EVENTS({ SPOOL_THREAD_BEGIN, 20 }, { SPOOL_ENTER, 20 }, { SPOOL_LEAVE, 20 },
		      { SPOOL_THREAD_END, 60 });
}

#define LARGE_RECORD 512

/** @return How many events were lost. */
static uint64_t send_every_kind(uint16_t size, uint32_t detail)
{
	rig_start(&rig, 0);
	own(0, 10);
	for (int kind = RECORD_OWNER + 1; kind < RECORD_KIND_COUNT; kind++) {
		struct record record[LARGE_RECORD / sizeof(struct record)] = {
			{ (uint16_t)kind, size, detail, 10U + (unsigned)kind }
		};
		assert_true(rig_record(&rig, 0, record));
	}
	finish_and_read(100);
	return spooled.lost;
}

static void every_kind_of_record_has_a_module(void **state)
{
	/* The losses are that of the UNSEEN_FORK record, and an MPI job of no ranks. */
	assert_int_equal(send_every_kind(LARGE_RECORD, 1), 2);
}

static void a_record_too_short_for_its_kind_is_counted(void **state)
{
	enum {
		KINDS_WITHOUT_DATA =
			6 /* Two of waits, USER_END, CONTROL, RUNTIME_RETURN, MPI_NOTICE. */
	};
	assert_int_equal(send_every_kind(sizeof(struct record), 1),
			 RECORD_KIND_COUNT - (RECORD_OWNER + 1) - KINDS_WITHOUT_DATA);
}

static void openmp(int ring, enum record_kind kind, uint32_t detail, uint64_t time, uint64_t code)
{
	struct fork_record record = {
		.omp = { { (uint16_t)kind, sizeof(record), detail, time }, 1, code }
	};
	assert_true(rig_record(&rig, ring, &record));
}

/** Of four, ranks 0 and 3 arrive, and the latter creates a task. */
static void start_half_a_team(void)
{
	rig_start(&rig, 0);
	own(0, 10);
	own(1, 10);
	openmp(0, RECORD_OMP_FORK, 4, 11, 0);
	openmp(0, RECORD_OMP_TEAM_BEGIN, 0, 12, 4);
	openmp(1, RECORD_OMP_TEAM_BEGIN, 3, 13, 4);
	openmp(1, RECORD_OMP_TASK_CREATE, 0, 14, 0);
}

static void a_team_that_never_fills_has_the_members_that_came(void **state)
{
	start_half_a_team();
	finish_and_read(60);
	assert_int_equal(spooled.team_size, 2);
	uint64_t creator = 0;
	array_for_each (event, &spooled.events[2]) {
		if (event->kind == SPOOL_TASK_CREATE)
			creator = event->fields[0];
	}
	assert_int_equal(creator, CREATOR_BY_THREAD + 2);
}

static void a_checkpoint_saves_a_team_that_is_not_full(void **state)
{
	start_half_a_team();
	drain_advance(rig.drain, 20);
	drain_checkpoint(rig.drain);
	/* The spool as a kill of the writer would leave it. */
	spool_writer_finish(rig.spool);
	read_spool();
	rig_finish(&rig, 60);
	assert_int_equal(spooled.team_size, 2);
}

static void observe_with_text(enum observation_kind kind, uint64_t time, const char *text)
{
	struct observation seen = { time, 0, kind, PID, PID, .cpu = 0 };
	observations_add_text(drain_inbox(rig.drain), &seen, text, PATH_MAX);
}

static void an_exec_that_is_reported_twice_is_one_program(void **state)
{
	rig_start(&rig, 0);
	observe_with_text(OBSERVED_EXEC, 10, "head");
	observe_with_text(OBSERVED_EXEC, 11, "head");
	observe_with_text(OBSERVED_MAPPING, 12, "/usr/bin/head");
	observe(OBSERVED_IO_RECORDED, 13);
	finish_and_read(60);
	assert_int_equal(spooled.notes, 0);
}

static void a_program_that_ran_before_an_exec_is_named(void **state)
{
	rig_start(&rig, 0);
	observe_with_text(OBSERVED_EXEC, 10, "static");
	observe_with_text(OBSERVED_MAPPING, 11, "/static");
	observe_with_text(OBSERVED_EXEC, 12, "static");
	observe(OBSERVED_IO_RECORDED, 13);
	finish_and_read(60);
	assert_int_equal(spooled.notes, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(rings_merge_by_time_wherever_rounds_end, clean_up),
		cmocka_unit_test_teardown(an_event_committed_after_a_preemption_keeps_its_time,
					  clean_up),
		cmocka_unit_test_teardown(a_thread_found_blocked_has_run_only_for_its_cpu_time,
					  clean_up),
		cmocka_unit_test_teardown(a_thread_found_running_has_run_only_for_its_cpu_time,
					  clean_up),
		cmocka_unit_test_teardown(a_window_starts_inside_the_regions_open_then, clean_up),
		cmocka_unit_test_teardown(a_call_that_never_returned_ends_at_the_next, clean_up),
		cmocka_unit_test_teardown(an_overwritten_ring_is_counted_and_goes_on, clean_up),
		cmocka_unit_test_teardown(every_kind_of_record_has_a_module, clean_up),
		cmocka_unit_test_teardown(a_record_too_short_for_its_kind_is_counted, clean_up),
		cmocka_unit_test_teardown(a_team_that_never_fills_has_the_members_that_came,
					  clean_up),
		cmocka_unit_test_teardown(a_checkpoint_saves_a_team_that_is_not_full, clean_up),
		cmocka_unit_test_teardown(an_exec_that_is_reported_twice_is_one_program, clean_up),
		cmocka_unit_test_teardown(a_program_that_ran_before_an_exec_is_named, clean_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
