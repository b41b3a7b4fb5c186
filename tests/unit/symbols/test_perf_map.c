#include <sys/stat.h>

#include "tests/unit/unit.h"
#include "writer/symbols/perf_map.h"

#define PATH "perf.map"

static enum perf_map_status put(struct perf_map *map, const char *mode, const char *text)
{
	FILE *file = fopen(PATH, mode);
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
	return perf_map_read(map, PATH, geteuid());
}

static void assert_name(const struct perf_map *map, uint64_t address, const char *expected)
{
	const struct perf_map_entry *entry = perf_map_find(map, address);
	assert_string_equal(entry ? entry->name : "none", expected);
}

static void test_lines(void **state)
{
	struct perf_map map = { 0 };
	put(&map, "w",
	    "\xef\xbb\xbf"
	    "0x00A0 0x10 int Main.run(long)\r\n\nb0 10\nb0 0 empty\nb0 x y\n"
	    "ffffffffffffffff 1000 wraps\n  c0\t8\t tabs \n");
	assert_name(&map, 0xaf, "int Main.run(long)");
	assert_name(&map, 0xb0, "none");
	assert_name(&map, 0xc0, "tabs");
	assert_int_equal(map.entries.count, 2);

	AUTO_FREE char *endless = xasprintf("%0200000d\nd0 8 after\n", 0);
	put(&map, "a", endless);
	assert_name(&map, 0xd0, "after");
	perf_map_free(&map);
}

static void test_growth(void **state)
{
	struct perf_map map = { 0 };
	assert_int_equal(put(&map, "w", "100 100 old\n140 10 ne"), PERF_MAP_GROWN);
	assert_name(&map, 0x140, "old");
	assert_int_equal(put(&map, "a", ""), PERF_MAP_UNCHANGED);
	put(&map, "a", "w\n");
	assert_name(&map, 0x140, "new");
	assert_name(&map, 0x150, "old");
	put(&map, "w", "150 10 from a longer, rewritten file\n");
	assert_name(&map, 0x150, "from a longer, rewritten file");
	perf_map_free(&map);
}

static void test_refusals(void **state)
{
	struct perf_map map = { 0 };
	put(&map, "w", "");
	assert_int_equal(perf_map_read(&map, PATH, geteuid() + 1), PERF_MAP_FOREIGN);
	unlink(PATH);
	assert_int_equal(perf_map_read(&map, PATH, geteuid()), PERF_MAP_ABSENT);
	assert_int_equal(mkfifo(PATH, 0600), 0);
	enum perf_map_status status = perf_map_read(&map, PATH, geteuid());
	unlink(PATH);
	assert_int_equal(status, PERF_MAP_FOREIGN);
	perf_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_lines),
		cmocka_unit_test(test_growth),
		cmocka_unit_test(test_refusals),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
