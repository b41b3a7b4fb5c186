/* How the report spells strings and quantities. */
#include "tests/unit/unit.h"

#include <math.h>

#include "base/json_writer.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/core/units.h"
#include "report/output/json.h"
#include "report/output/text_table.h"

struct capture {
	char *text;
	size_t size;
};

static void expect_output(FILE *output, struct capture *capture, const char *expected)
{
	fclose(output);
	assert_string_equal(capture->text, expected);
	free(capture->text);
}

static void json_nests_and_keeps_numbers_exact(void **state)
{
	struct capture capture;
	struct json_writer json = { .output = open_memstream(&capture.text, &capture.size) };
	json_begin_object(&json, NULL);
	json_begin_array(&json, "empty");
	json_end_array(&json);
	json_begin_array(&json, "numbers");
	json_unsigned(&json, NULL, UINT64_MAX);
	json_integer(&json, NULL, INT64_MIN);
	json_seconds(&json, NULL, 2000000010);
	json_number(&json, NULL, 0.1);
	json_number(&json, NULL, NAN);
	json_end_array(&json);
	json_end_object(&json);
	expect_output(json.output, &capture,
		      "{\"empty\":[],\"numbers\":[18446744073709551615,-9223372036854775808,"
		      "2.00000001,0.1,null]}");
}

static void json_strings_are_safe_in_a_script(void **state)
{
	struct capture capture;
	struct json_writer json = { .output = open_memstream(&capture.text, &capture.size) };
	json_string(&json, NULL, "</&\"\\\n\u2028\u00e9\xc0\x80\xed\xa0\x80\xe2");
	expect_output(json.output, &capture,
		      "\"\\u003c/\\u0026\\\"\\\\\\u000a\\u2028\u00e9"
		      "\\\\xc0\\\\x80\\\\xed\\\\xa0\\\\x80\\\\xe2\"");
}

static void lines_fit_and_keep_characters_whole(void **state)
{
	struct capture capture;
	struct terminal terminal = { open_memstream(&capture.text, &capture.size), 16, false };
	put_row(&terminal, "7  ", "\u00e9\u00e9\u00e9\u00e9\u00e9/a/long/way/file.c");
	put_paragraph(&terminal, 2, "%s", "some words and \033[2J\xc2\x9b");
	expect_output(terminal.output, &capture,
		      "7  \u00e9\u00e9\u00e9\u00e9...file.c\n"
		      "  some words and\n  \\x1b[2J\\xc2\\x9\n  b\n");
}

static void wide_characters_take_two_columns_and_accents_none(void **state)
{
	assert_int_equal(width_of("a\u6f22e\u0301"), 4);
}

static void describe_time(struct row *row, const void *item)
{
	uint64_t time = *(const uint64_t *)item;
	row_detail(row, "name", "Step", AS_STRING(time == NS_PER_S ? "long" : "short"));
	row_column(row, "time", "Time", 8, AS_TIME(time));
	row_column(row, "rate", "Rate", 5, value_if(time, AS_FORMATTED(1.5, "%.2f")));
	row_field(row, "hidden", AS_COUNT(7));
}

static void one_table_serves_text_and_json(void **state)
{
	static uint64_t times[] = { NS_PER_S, 0, 5 };
	static const struct trace trace = { .description = "" };
	static struct run run = { .trace = &trace };
	ARRAY(uint64_t) steps = { times, COUNT_OF(times), 0 };
	struct table *table = add_table(&run, "solver.steps", "Steps", &steps, describe_time);
	table->text_rows = 2;
	table_add_note(table, "A %s.", "note");

	struct capture capture;
	struct terminal terminal = { open_memstream(&capture.text, &capture.size), 80, false };
	put_table(&terminal, &run, table);
	expect_output(terminal.output, &capture,
		      "\nSteps\n"
		      "    time  rate  step\n"
		      "  1.00 s  1.50  long\n"
		      "       0        short\n"
		      "  and 1 more, which --format json lists\n"
		      "  A note.\n");

	struct json_writer json = { .output = open_memstream(&capture.text, &capture.size) };
	json_run(&json, NULL, &run, true);
	fclose(json.output);
	assert_non_null(strstr(capture.text,
			       "\"solver\":{\"steps\":["
			       "{\"name\":\"long\",\"time\":1,\"rate\":1.5,\"hidden\":7},"
			       "{\"name\":\"short\",\"time\":0,\"rate\":null,\"hidden\":7},"));
	free(capture.text);
}

static void expect_short(const char *name, size_t room, const char *expected)
{
	AUTO_FREE char *shortened = shorten_function(name, room);
	assert_string_equal(shortened, expected);
}

static void functions_lose_their_least_parts_first(void **state)
{
	const char *name = "double ns::Grid<float, 3>::sum<int>(std::pair<int, int> const&) const";
	expect_short(name, 80, name);
	expect_short(name, 40, "double ns::Grid<float, 3>::sum<int>");
	expect_short(name, 20, "ns::Grid::sum");
	expect_short(name, 5, "Grid::sum");
	expect_short("bool ns::operator< <int>(A<int> const&, A<int> const&)", 15,
		     "ns::operator< ");
	expect_short("std::ostream::operator<<(int)", 25, "std::ostream::operator<<");
	expect_short("(anonymous namespace)::step(int)", 30, "(anonymous namespace)::step");
	expect_short("ns::push(int)::{lambda(double, int)#1}::operator()(double, int) const", 10,
		     "push::{lambda#1}::operator()");
	expect_short("<waiting for writer>", 5, "<waiting for writer>");
}

static void paths_keep_what_tells_them_apart(void **state)
{
	const char *paths[] = { "/run/a/out/x.dat", "/run/b/out/x.dat", "/run/b/out/ax.dat",
				"x.dat" };
	assert_string_equal(distinct_ending(paths[0], paths, 3), "a/out/x.dat");
	assert_string_equal(distinct_ending(paths[2], paths, 4), "ax.dat");
	assert_string_equal(distinct_ending(paths[3], paths, 4), "x.dat");
	AUTO_FREE char *folders = shorten_folders("/scratch/project/run/", 10);
	assert_string_equal(folders, ".../run/");
}

static void quantities_have_three_digits(void **state)
{
	assert_string_equal(say_time(999).text, "999 ns");
	assert_string_equal(say_time(999600).text, "1.00 ms");
	assert_string_equal(say_time(7200 * NS_PER_S).text, "7200 s");
	assert_string_equal(say_bytes(15 * KIB + 512).text, "15.5 KiB");
	assert_string_equal(say_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_nests_and_keeps_numbers_exact),
		cmocka_unit_test(json_strings_are_safe_in_a_script),
		cmocka_unit_test(lines_fit_and_keep_characters_whole),
		cmocka_unit_test(wide_characters_take_two_columns_and_accents_none),
		cmocka_unit_test(one_table_serves_text_and_json),
		cmocka_unit_test(functions_lose_their_least_parts_first),
		cmocka_unit_test(paths_keep_what_tells_them_apart),
		cmocka_unit_test(quantities_have_three_digits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
