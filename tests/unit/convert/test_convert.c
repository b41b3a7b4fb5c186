/* What each kind of record becomes. */
#include <link.h>

#include "tests/unit/convert/fixture.h"

enum {
	A = 1,
	B,
	C,
	D
};

/* The nodes a, a/b, a/b/c and d. */
static void define_tree(struct scratch *scratch)
{
	static const char *const names[] = { [A] = "a", [B] = "b", [C] = "c", [D] = "d" };
	for (uint64_t id = A; id <= D; id++) {
		DEFINE(REGION, names[id], id, ROLE_ARTIFICIAL, NAMING_PLAIN);
		DEFINE(NODE, "", id, id == D ? 0 : id - 1, id, 0, 0);
	}
}

static void test_unwind_distances(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = define_run(scratch, 1);
	define_tree(scratch);
	DEFINE(NODE, "", 5, C, 0, 0, 0);
	DEFINE(NODE, "", 6, A, B, 0, 0);
	EVENT(2, SAMPLE, C);
	EVENT(3, SAMPLE, C);
	EVENT(4, SAMPLE, D);
	EVENT(5, ENTER, B);
	EVENT(6, SAMPLE, 5);
	EVENT(7, LEAVE, 6);
	EVENT(8, SAMPLE, A);
	EVENT(9, ON_CPU, 0);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.events, "2 sample 4 /a/b/c\n"
					  "3 sample 1 /a/b/c\n"
					  "4 sample 2 /d\n"
					  "5 enter 3 /a/b\n"
					  "6 sample 3 /a/b/c/<unknown>\n"
					  "7 leave /a/b\n"
					  "8 sample 1 /a\n"
					  "9 cpu -1\n");
	assert_int_equal(trace.contexts, 6);
	assert_contains(trace.properties, "LO2S::LOST_EVENTS=0\n");
	assert_null(strstr(trace.properties, "RECOVERED"));
	assert_null(strstr(messages, "warning"));
	assert_contains(messages, "1 process, 1 thread, 5 samples of cpu-clock\n");
	assert_contains(messages, "lo2s-report out\n");
}

static void test_unbalanced_regions_are_healed(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = define_run(scratch, 1);
	define_tree(scratch);
	EVENT(2, LEAVE, D);
	EVENT(3, ENTER, A);
	EVENT(4, ENTER, C);
	EVENT(5, LEAVE, B);
	EVENT(6, LEAVE, A);
	EVENT(7, ENTER, D);
	EVENT(8, SAMPLE, 99);
	EVENT(9, ENTER, A);
	stream = spool_stream_open(scratch->writer, 42);
	EVENT(9, SAMPLE, A);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.events, "3 enter 2 /a\n"
					  "4 enter 3 /a/b/c\n"
					  "6 leave /a/b/c\n"
					  "6 leave /a\n"
					  "7 enter 2 /d\n"
					  "9 leave /d\n"
					  "9 enter 2 /a\n"
					  "100 leave /a\n");
	assert_contains(trace.properties, "LO2S::LOST_EVENTS=2\n");
}

static const int probe_line = __LINE__ + 1;
__attribute__((noinline)) static uintptr_t probe(void)
{
	return (uintptr_t)__builtin_return_address(0) - 1;
}

static int to_file_offset(struct dl_phdr_info *program, size_t size, void *argument)
{
	(void)size;
	uintptr_t *address = argument;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uintptr_t within = *address - program->dlpi_addr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && within < segment->p_memsz) {
			*address = segment->p_offset + within;
			break;
		}
	}
	return 1;
}

static uint64_t offset_of(uintptr_t address)
{
	dl_iterate_phdr(to_file_offset, &address);
	return address;
}

static const int inlined_line = __LINE__ + 3;
__attribute__((always_inline)) static inline uint64_t inlined(void)
{
	return offset_of(probe());
}

static void test_sites(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = define_run(scratch, 1);
	uint64_t offset = inlined();
	int line = __LINE__ - 1;
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *dso = xasprintf(" %s", program);
	DEFINE(DSO, dso, 1);
	DEFINE(DSO, "abcd /missing/gone.so", 2);
	DEFINE(DSO, "abcd /missing/unused.so", 3);
	DEFINE(REGION, "loop", 1, ROLE_LOOP, NAMING_BY_ADDRESS);
	DEFINE(REGION, "parallel", 2, ROLE_PARALLEL, NAMING_BY_FUNCTION);
	DEFINE(REGION, "write", 3, ROLE_FILE_IO, NAMING_PLAIN);
	DEFINE(NODE, "", 1, 0, 0, 1, offset);
	DEFINE(NODE, "", 2, 0, 1, 1, offset);
	DEFINE(NODE, "", 3, 0, 2, 1, offset_of((uintptr_t)probe));
	DEFINE(NODE, "", 4, 0, 3, 1, offset);
	DEFINE(NODE, "", 5, 0, 1, 2, 0x10);
	for (uint64_t node = 1; node <= 5; node++)
		EVENT(node, SAMPLE, node);
	AUTO_READBACK struct readback trace = converted(scratch);
	AUTO_FREE char *expected = xasprintf("1 sample 3 /test_sites[%d]/inlined[%d]\n"
					     "2 sample 2 /loop @test_convert.c:%d[%d]\n"
					     "3 sample 2 /parallel @test_convert.c:%d[%d]\n"
					     "4 sample 2 /write[%d]\n"
					     "5 sample 2 /loop @gone.so+0x10\n",
					     line, inlined_line, inlined_line, inlined_line,
					     probe_line, probe_line, inlined_line);
	assert_string_equal(trace.events, expected);
	assert_contains(messages, "warning: /missing/gone.so is missing");
	assert_null(strstr(messages, "unused.so"));
}

static void test_teams(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = define_run(scratch, 2);
	define_tree(scratch);
	static const uint32_t both[] = { 2, 1 }, alone[] = { 1 };
	spool_define(scratch->writer, SPOOL_TEAM, FIELDS(7, 1), both, sizeof(both));
	spool_define(scratch->writer, SPOOL_TEAM, FIELDS(7, 10), alone, sizeof(alone));
	spool_define(scratch->writer, SPOOL_TEAM, FIELDS(3, 1), both, sizeof(both));
	EVENT(2, JOIN, 0);
	EVENT(3, FORK, 2);
	EVENT(4, TEAM_BEGIN, 7, 9);
	EVENT(5, TEAM_BEGIN, 7, 10);
	EVENT(6, TEAM_END, 0);
	EVENT(7, TASK_CREATE, 1, 4);
	EVENT(8, JOIN, 0);
	EVENT(9, FORK, 2);
	EVENT(10, TEAM_BEGIN, 3, 1);
	EVENT(11, ENTER, A);
	EVENT(12, THREAD_END, 0);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.events, "3 fork 2\n4 team 1\n5 team 2\n6 end of team 2\n"
					  "7 task 1.4 of 1\n8 end of team 1\n8 join\n"
					  "9 fork 2\n10 team 1\n11 enter 2 /a\n"
					  "12 leave /a\n12 end of team 1\n12 join\n");
	assert_contains(trace.definitions, "group OpenMP team 0: 1 0\ngroup OpenMP team 1: 0\n");
	assert_contains(messages, "2 OpenMP regions");
}

static void test_io(void **state)
{
	struct scratch *scratch = *state;
	struct spool_stream *stream = define_run(scratch, 2);
	DEFINE(REGION, "open", 1, ROLE_FILE_IO, NAMING_PLAIN);
	DEFINE(NODE, "", 1, 0, 1, 0, 0);
	DEFINE(FILE, "/data/\xff", 1);
	DEFINE(FILE, "/data/\xff", 2);
	DEFINE(HANDLE, "", 1, 2, 1, 3, OPEN_WRITE | OPEN_CREATE | OPEN_APPEND, false);
	EVENT(2, ENTER_FILE, 1, 1);
	EVENT(3, LEAVE_FAILED, 1, 13);
	EVENT(4, IO_CREATE, 1);
	EVENT(5, IO_BEGIN, 1, IO_MODE_WRITE, 100, 1, 1);
	EVENT(6, IO_COMPLETE, 1, 60, 0, 1);
	EVENT(7, IO_COMPLETE, 1, 1, 0, 9);
	EVENT(8, IO_BEGIN, 1, IO_MODE_READ | IO_MODE_ASYNCHRONOUS, 8, 0, 2);
	EVENT(9, IO_BEGIN, 1, IO_MODE_READ | IO_MODE_ASYNCHRONOUS, 8, 0, 3);
	stream = spool_stream_open(scratch->writer, 2);
	EVENT(10, IO_COMPLETE, 1, 7, 0, 2);
	EVENT(11, IO_BEGIN, 1, IO_MODE_FLUSH, 0, 0, 4);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.events, "2 enter 2 /open path=/data/\\xff\n"
					  "3 leave /open errno=13\n"
					  "4 open 0: 1 1 2\n"
					  "5 begin 0#1: 100 offset=0\n6 complete 0#1: 60\n"
					  "8 begin 0#2: 8\n9 begin 0#3: 8\n100 cancel 0#3\n"
					  "10 complete 0#2: 7\n11 begin 0#4: 0\n100 cancel 0#4\n");
	assert_string_equal(strstr(trace.definitions, "file "), "file /data/\\xff\n");
	assert_contains(messages, "1 I/O call (7 bytes read, 60 bytes written)");
}

static void test_system_tree(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	DEFINE(PROPERTY, "UNAME::NODENAME=host", 0);
	DEFINE(CPU, "", 0, 0, 0);
	DEFINE(CPU, "", 1, 0, 1);
	DEFINE(CPU, "", 2, 0, 0);
	DEFINE(PROCESS, "sh", 2, 800, 1);
	DEFINE(THREAD, "sh", 2, 800, 2);
	DEFINE(PROCESS, "ls", 2, 800, 1);
	DEFINE(THREAD, "ls", 2, 800, 2);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.definitions,
			    "node 0 in -1: host\n"
			    "node 1 in 0: package 0\nnode 2 in 1: core 0\nnode 3 in 2: cpu 0\n"
			    "node 4 in 0: package 1\nnode 5 in 4: core 0\nnode 6 in 5: cpu 1\n"
			    "node 7 in 2: cpu 2\n"
			    "node 8 in 0: app (700)\nnode 9 in 8: ls (800)\n"
			    "location in 0: app (700)\nlocation in 1: ls (800)\n"
			    "group app: 0\ngroup ls: 1\n");
}

static void test_properties_and_losses(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	DEFINE(PROPERTY, "EXIT_STATUS=1", 0);
	DEFINE(PROPERTY, "EXIT_STATUS=a=b", 0);
	DEFINE(PROPERTY, "not a name=1", 0);
	DEFINE(PROPERTY, "EMPTY=", 0);
	DEFINE(LOSS, "a ring was full", 3);
	DEFINE(LOSS, "a ring was full", 4);
	DEFINE(NOTE, "no kernel samples", 0);
	DEFINE(NOTE, "no kernel samples", 0);
	for (uint64_t time = 2; time <= 100000; time++)
		DEFINE(CLOCK_PAIR, "", time, 4999 + time);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_contains(trace.properties, "LO2S::EXIT_STATUS=a=b\n");
	assert_contains(trace.properties, "LO2S::LOST_EVENTS=7\n");
	assert_contains(trace.properties, "LO2S::CLOCK_PAIRS=1:5000 513:5512 1025:6024 ");
	assert_contains(trace.properties, " 99841:104840 100000:104999\n");
	assert_contains(trace.properties,
			"LO2S::NOTES=7 events lost: a ring was full\nno kernel samples\n");
	assert_contains(messages, "lo2s: warning: 7 events lost: a ring was full\n"
				  "lo2s: no kernel samples\nlo2s: view");
}

static void test_very_long_texts(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	AUTO_FREE char *text = memset(xcalloc(3 * MIB, 1), 'x', 3 * MIB - 1);
	DEFINE(COMMAND, text, 0);
	DEFINE(FILE, text, 1);
	for (int i = 0; i < 500; i++) {
		text[sprintf(text, "P%d", i)] = '=';
		spool_define(scratch->writer, SPOOL_PROPERTY, NULL, text, 5000);
		spool_define(scratch->writer, SPOOL_NOTE, NULL, text, 5000);
	}
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_int_equal(strlen(trace.description), 64 * KIB + strlen("..."));
	assert_int_equal(strlen(strstr(trace.definitions, "file ")), MIB + strlen("file ...\n"));
}

static void define_at_random(struct scratch *scratch, uint64_t *seed, enum spool_kind kind,
			     uint64_t id, uint32_t ids)
{
	uint64_t fields[SPOOL_MAX_FIELDS] = { id };
	for (size_t i = 1; i < COUNT_OF(fields); i++)
		fields[i] = random_below(seed, (uint32_t)id);
	uint32_t text[] = { 1 + random_below(seed, ids), 1 + random_below(seed, ids) };
	spool_define(scratch->writer, kind, fields, text, sizeof(text));
}

/* The reader's checks are the properties: balance, time and unwind distances. */
static void test_random_streams_give_valid_traces(void **state)
{
	struct scratch *scratch = *state;
	for (uint64_t round = 0; round < 60; round++) {
		uint64_t seed = round;
		scratch_restart(scratch);
		uint32_t ids = 2 + random_below(&seed, 30);
		for (uint64_t id = 1; id < ids; id++) {
			for (unsigned kind = 1; kind < SPOOL_DEFINITION_KINDS_END; kind++)
				define_at_random(scratch, &seed, kind, id, ids);
		}
		size_t samples = 0;
		for (uint32_t thread = 1; thread <= min_u64(ids - 1, 4); thread++) {
			struct spool_stream *stream = spool_stream_open(scratch->writer, thread);
			for (uint64_t i = 0; i < (round % 20 ? 500 : 15000); i++) {
				uint64_t fields[SPOOL_MAX_FIELDS];
				for (size_t field = 0; field < COUNT_OF(fields); field++)
					fields[field] = random_below(&seed, field ? 7 : ids + 1);
				enum spool_kind kind =
					SPOOL_THREAD_BEGIN +
					random_below(&seed,
						     SPOOL_EVENT_KINDS_END - SPOOL_THREAD_BEGIN);
				samples +=
					(kind == SPOOL_SAMPLE || kind == SPOOL_WEIGHTED_SAMPLE) &&
					fields[0] < ids;
				spool_event(stream, kind, i + random_below(&seed, 9), fields);
				if (!random_below(&seed, 100))
					spool_flush(scratch->writer);
			}
		}
		spool_writer_finish(scratch->writer);
		bool damaged = round % 2;
		int fd = spool_writer_fd(scratch->writer);
		for (int i = 0; damaged && i < 4; i++) {
			uint32_t at = random_below(&seed, (uint32_t)lseek(fd, 0, SEEK_END));
			assert_int_equal(pwrite(fd, "damage", 6, at), 6);
		}
		AUTO_READBACK struct readback trace = converted(scratch);
		if (damaged)
			assert_contains(trace.properties, "damaged");
		else
			assert_int_equal(trace.samples, samples);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_unwind_distances),
		SCRATCH_TEST(test_unbalanced_regions_are_healed),
		SCRATCH_TEST(test_sites),
		SCRATCH_TEST(test_teams),
		SCRATCH_TEST(test_io),
		SCRATCH_TEST(test_system_tree),
		SCRATCH_TEST(test_properties_and_losses),
		SCRATCH_TEST(test_very_long_texts),
		SCRATCH_TEST(test_random_streams_give_valid_traces),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
