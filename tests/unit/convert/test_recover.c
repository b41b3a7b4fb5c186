/* The output folder through failures, interruptions and recovery. */
#include <sys/stat.h>

#include "tests/unit/convert/fixture.h"
#include "writer/spool/block.h"

/* OTF2 3.0 forgets to free a writer whose file fails to close. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:otf2_evt_writer_new\nleak:otf2_global_def_writer_new\n";
}

static void close_spool(struct scratch *scratch)
{
	spool_writer_destroy(scratch->writer);
	scratch->writer = NULL;
}

static void assert_one_error(const char *part)
{
	assert_contains(messages, "lo2s: error: ");
	assert_contains(messages, part);
	assert_string_equal(strchr(messages, '\n'), "\n");
}

static void create_file(const struct scratch *scratch, const char *name)
{
	AUTO_CLOSE int fd = openat(scratch->fd, name, O_WRONLY | O_CREAT, 0600);
	assert_true(fd >= 0);
}

static void test_killed_run_ends_at_its_last_sign_of_life(void **state)
{
	struct scratch *scratch = *state;
	DEFINE(THREAD, "app", 1, 700, 1);
	DEFINE(REGION, "<blocked>", 1, ROLE_ARTIFICIAL, NAMING_PLAIN);
	DEFINE(NODE, "", 1, 0, 1, 0, 0);
	DEFINE(CLOCK_PAIR, "", 50, 5000);
	struct spool_stream *stream = spool_stream_open(scratch->writer, 1);
	EVENT(2, ENTER, 1);
	close_spool(scratch);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_string_equal(trace.events, "2 enter 2 /<blocked>\n50 leave /<blocked>\n");
	assert_contains(trace.properties, "LO2S::RECOVERED=true\n");
	assert_true(run_conversion(scratch));
	assert_contains(messages, "already complete");
}

static void test_empty_spool_gives_a_trace(void **state)
{
	struct scratch *scratch = *state;
	assert_int_equal(ftruncate(spool_writer_fd(scratch->writer), 0), 0);
	close_spool(scratch);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_contains(trace.definitions, "location in 0: <unknown> (0)\n");
}

static void test_leftovers_are_replaced_and_other_files_kept(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	static const char *const folders[] = { "traces", "converting", "converting/traces" };
	static const char *const files[] = { "traces/5.evt", "traces.def", "converting/traces.otf2",
					     "converting/traces/0.evt", "notes.txt" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		assert_int_equal(mkdirat(scratch->fd, folders[i], 0700), 0);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		create_file(scratch, files[i]);
	close_spool(scratch);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_contains(trace.definitions, "app (700)");
	assert_false(exists(scratch, "converting") || exists(scratch, "traces/5.evt"));
	assert_true(exists(scratch, "notes.txt"));
}

static void test_renamed_folder(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	AUTO_FREE char *old = scratch->path;
	scratch->path = xasprintf("%s moved", old);
	assert_int_equal(rename(old, scratch->path), 0);
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_contains(trace.definitions, "app (700)");
}

static void test_removed_folder(void **state)
{
	struct scratch *scratch = *state;
	define_run(scratch, 1);
	assert_int_equal(unlinkat(scratch->fd, SPOOL_FILE_NAME, 0), 0);
	assert_int_equal(rmdir(scratch->path), 0);
	assert_false(run_conversion(scratch));
	assert_one_error("was removed");
	assert_int_equal(mkdir(scratch->path, 0700), 0);
}

static void assert_survives_full_disk(struct scratch *scratch, size_t samples)
{
	close_spool(scratch);
	rlim_t previous = limit_file_size(1000);
	bool succeeded = run_conversion(scratch);
	limit_file_size(previous);
	assert_false(succeeded);
	assert_one_error("--recover");
	assert_false(exists(scratch, "traces.otf2") || exists(scratch, "converting"));
	AUTO_READBACK struct readback trace = converted(scratch);
	assert_int_equal(trace.samples, samples);
}

/* OTF2 writes when a file is closed or 4 MiB have gathered, and fails differently in each case. */
static void test_full_disk_keeps_the_spool(void **state)
{
	struct scratch *scratch = *state;
	static const size_t sizes[] = { 100, 5000, 400000 };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		scratch_restart(scratch);
		struct spool_stream *stream = define_run(scratch, 2);
		DEFINE(NODE, "", 1, 0, 0, 0, 0);
		for (uint64_t time = 1; time <= sizes[i]; time++)
			EVENT(time, SAMPLE, 1);
		assert_survives_full_disk(scratch, sizes[i]);

		scratch_restart(scratch);
		define_run(scratch, 1);
		for (uint64_t id = 1; id <= sizes[i]; id++)
			DEFINE(HANDLE, "", id, 0, 1, 3, OPEN_READ, true);
		assert_survives_full_disk(scratch, 0);
	}
}

static void test_unusable_folders(void **state)
{
	struct scratch *scratch = *state;
	struct spool_header header = { SPOOL_MAGIC, SPOOL_VERSION + 1, 0 };
	header.checksum = HEADER_CHECKSUM(&header);
	assert_int_equal(pwrite(spool_writer_fd(scratch->writer), &header, sizeof(header), 0),
			 sizeof(header));
	close_spool(scratch);
	assert_false(run_conversion(scratch));
	assert_one_error("recover it with the lo2s that recorded it");
	assert_int_equal(unlinkat(scratch->fd, SPOOL_FILE_NAME, 0), 0);
	assert_false(run_conversion(scratch));
	assert_one_error("neither a spool nor a trace");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_killed_run_ends_at_its_last_sign_of_life),
		SCRATCH_TEST(test_empty_spool_gives_a_trace),
		SCRATCH_TEST(test_leftovers_are_replaced_and_other_files_kept),
		SCRATCH_TEST(test_renamed_folder),
		SCRATCH_TEST(test_removed_folder),
		SCRATCH_TEST(test_full_disk_keeps_the_spool),
		SCRATCH_TEST(test_unusable_folders),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
