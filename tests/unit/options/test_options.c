#include "base/log.h"
#include "collectors/options.h"
#include "collectors/perf/options.h"
#include "options/value.h"
#include "tests/unit/base/capture.h"

#define WORDS(...) ((char *[]){ "lo2s-run", __VA_ARGS__, NULL })
#define NO_WORDS ((char *[]){ "lo2s-run", NULL })

static int forget_variables(void **state)
{
	return clearenv();
}

static bool parse(char **words)
{
	int count = 0;
	while (words[count])
		count++;
	return options_parse(count, words, option_groups);
}

static struct options parsed(char **words)
{
	assert_true(parse(words));
	return run_options;
}

static struct perf_settings perf_parsed(char **words)
{
	assert_true(parse(words));
	return perf_settings;
}

static void assert_refused(char **words, const char *part)
{
	int saved = capture_begin();
	bool accepted = parse(words);
	const char *message = capture_end(saved);
	assert_false(accepted);
	if (!strstr(message, part))
		fail_msg("'%s' is not in %s", part, message);
	assert_ptr_equal(strchr(message, '\n'), message + strlen(message) - 1);
}

static void defaults(void **state)
{
	struct options options = parsed(NO_WORDS);
	assert_int_equal(options.action, ACTION_RECORD);
	assert_null(options.arguments[0]);
	assert_true(options.convert && perf_settings.call_graph && options.dwarf == DWARF_LOCAL);
	assert_true(options.openmp && options.posix_io);
	assert_int_equal(perf_settings.sampling, CHOICE_DEFAULT);
	assert_int_equal(options.clock, CLOCK_MONOTONIC_RAW);
	assert_int_equal(options.ringbuf_pages, 256);
	assert_int_equal(perf_settings.stack_bytes, 65528);
	assert_int_equal(options.log_level, LOG_NORMAL);
}

static void a_value_can_be_attached_in_every_way(void **state)
{
	char **forms[] = { WORDS("-o", "x"),
			   WORDS("-ox"),
			   WORDS("-o=x"),
			   WORDS("-qgo", "x"),
			   WORDS("--output-trace", "x"),
			   WORDS("--output-trace=x") };
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		assert_string_equal(parsed(forms[i]).output_trace, "x");
}

static void options_end_at_the_program(void **state)
{
	struct options options = parsed(WORDS("-q", "ls", "-v", "--help"));
	assert_string_equal(options.arguments[0], "ls");
	assert_string_equal(options.arguments[2], "--help");
	assert_int_equal(options.log_level, LOG_QUIET);
	assert_string_equal(parsed(WORDS("--", "-v")).arguments[0], "-v");
	assert_string_equal(parsed(WORDS("--recover", "a", "b")).arguments[1], "b");
}

static void values_are_converted(void **state)
{
	assert_int_equal(parsed(WORDS("--ringbuf-size", " 100 ")).ringbuf_pages, 128);
	assert_int_equal(parsed(WORDS("-m", "64")).mmap_pages, 64);
	assert_int_equal(perf_parsed(WORDS("--stack-bytes", "4097")).stack_bytes, 4104);
	assert_int_equal(parsed(WORDS("-p", "42")).pid, 42);
	assert_int_equal(parsed(WORDS("--delay", "0.3")).delay_ns, 300 * NS_PER_MS);
	assert_int_equal(parsed(WORDS("--duration", "2 Min")).duration_ns, 120 * NS_PER_S);
	assert_int_equal(parsed(WORDS("-I", "5")).perf_readout_interval_ns, 5 * NS_PER_MS);
	assert_int_equal(parsed(WORDS("--posix-io-read-interval=1s")).ringbuf_read_interval_ns,
			 NS_PER_S);
	assert_int_equal(parsed(WORDS("-k", "BootTime")).clock, CLOCK_BOOTTIME);
	assert_int_equal(parsed(WORDS("--dwarf", "none")).dwarf, DWARF_NONE);
	assert_false(parsed(WORDS("--no-convert")).convert);
	assert_true(parsed(WORDS("--no-convert=0")).convert);
	assert_false(perf_parsed(WORDS("-qg=off")).call_graph);
	assert_int_equal(parsed(WORDS("-v=2")).log_level, LOG_DEBUG);
	assert_string_equal(parsed(WORDS("-o", "=x")).output_trace, "=x");
	assert_int_equal(perf_parsed(WORDS("--kernel", "--no-kernel")).kernel, CHOICE_OFF);
	assert_int_equal(perf_parsed(WORDS("--kernel=yes")).kernel, CHOICE_ON);
	assert_int_equal(parsed(WORDS("-vv", "-q")).log_level, LOG_DEBUG);
}

static void bad_flags_get_one_line(void **state)
{
	assert_refused(WORDS("--ouptut-trace=x"), "did you mean --output-trace?");
	assert_refused(WORDS("--freq", "9"), "did you mean --frequency?");
	assert_refused(WORDS("--no-opnmp"), "did you mean --no-openmp?");
	assert_refused(WORDS("-wait-children"), "did you mean --wait-children?");
	assert_refused(WORDS("--wait"), "unknown option --wait;");
	assert_refused(WORDS("--output-tr"), "did you mean --output-trace?");
	assert_refused(WORDS("--no-output-trace", "x"), "unknown option");
	assert_refused(WORDS("--output-trace"), "--output-trace needs a value");
	assert_refused(WORDS("--list-events", "--list-knobs"), "cannot be combined");
	assert_refused(WORDS("--zebra"), "--help");
	assert_refused(WORDS("-qZ"), "unknown option -Z");
	assert_refused(WORDS("-o"), "-o needs a value");
	assert_refused(WORDS("-o", "--", "ls"), "-o needs a value");
	assert_refused(WORDS("--check=1"), "takes no value");
	assert_refused(WORDS("--openmp=maybe"), "yes or no");
	assert_refused(WORDS("-k", "monotnic"), "did you mean monotonic?");
	assert_refused(WORDS("--dwarf", "x"), "none, local");
	assert_refused(WORDS("-c", "1", "-F", "1"), "--count and --frequency exclude");
	assert_refused(WORDS("--recover"), "needs the folder");
	assert_refused(WORDS("--check", "--recover", "x"), "cannot be combined");
	assert_refused(WORDS("-p", "1", "ls"), "'ls'");
	char *numbers[] = { "", "0", "-1", "1.5", "12x", "65529", "99999999999999999999999" };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		assert_refused(WORDS("--stack-bytes", numbers[i]), "from 1 to 65528");
	char *times[] = { "", "0", "-1", ".", "nan", "inf", "1e99", "1e999", "5 weeks" };
	for (size_t i = 0; i < COUNT_OF(times); i++)
		assert_refused(WORDS("--duration", times[i]), "give a time");
}

static void switches_take_every_spelling(void **state)
{
	const char *spellings[] = { "0", "1", "No", "YES", "false", " True\r", "OFF", "on" };
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		setenv("LO2S_KERNEL", spellings[i], true);
		setenv("LO2S_NO_CONVERT", spellings[i], true);
		struct options options = parsed(NO_WORDS);
		assert_int_equal(perf_settings.kernel, i % 2 ? CHOICE_ON : CHOICE_OFF);
		assert_int_equal(options.convert, !(i % 2));
	}
	setenv("LO2S_KERNEL", "", true);
	setenv("LO2S_NO_KERNEL", "0", true);
	assert_int_equal(perf_parsed(NO_WORDS).kernel, CHOICE_DEFAULT);
	setenv("LO2S_KERNEL", "2", true);
	assert_refused(NO_WORDS, "LO2S_KERNEL cannot be '2'");
}

static void flags_win_over_variables(void **state)
{
	setenv("LO2S_FREQUENCY", "99", true);
	setenv("LO2S_VERBOSE", "2", true);
	setenv("LO2S_POSIX_IO_READ_INTERVAL", "7", true);
	assert_int_equal(perf_parsed(NO_WORDS).frequency, 99);
	assert_int_equal(parsed(NO_WORDS).log_level, LOG_DEBUG);

	setenv("LO2S_MMAP_PAGES", "nonsense", true);
	struct options options = parsed(WORDS("-c5", "-q", "-m8", "--ringbuf-read-interval=1"));
	assert_int_equal(perf_settings.frequency, 0);
	assert_int_equal(perf_settings.count, 5);
	assert_int_equal(options.log_level, LOG_QUIET);
	assert_int_equal(options.mmap_pages, 8);
	assert_int_equal(options.ringbuf_read_interval_ns, NS_PER_MS);

	setenv("LO2S_COUNT", "5", true);
	assert_refused(WORDS("-m8"), "LO2S_COUNT and LO2S_FREQUENCY exclude");
}

static void notes_name_slips_and_unneeded_options(void **state)
{
	const char *harmless[] = { "LO2S_SESSION", "LO2S_METRIC_FOO", "LO2S_VERSION", "LO2S_HOME",
				   "LO2S_NO_OPENMP" };
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		setenv(harmless[i], "1", true);
	setenv("LO2S_FREQENCY", "1", true);
	parsed(WORDS("--socket", "x"));
	int saved = capture_begin();
	options_print_notes();
	assert_string_equal(capture_end(saved),
			    "lo2s: --socket is not needed: each run makes its own socket\n"
			    "lo2s: warning: LO2S_FREQENCY is not a setting and has no effect; did "
			    "you mean LO2S_FREQUENCY?\n");
}

static void lists_split_outside_pmu_terms(void **state)
{
	string_list list = { 0 };
	const struct option_row row = { OPTION(LIST, list) };
	assert_true(value_store(&row, "-E", "a, cpu/event=1,umask=2/u,,cpu/edge,inv/"));
	assert_true(value_store(&row, "-E", "sched/x,irq/y,cpu/cycles/"));
	const char *expected[] = {
		"a", "cpu/event=1,umask=2/u", "cpu/edge,inv/", "sched/x", "irq/y", "cpu/cycles/"
	};
	assert_int_equal(list.count, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		assert_string_equal(list.items[i], expected[i]);
	string_list_free(&list);
}

static void rows_join_the_section_of_their_heading(void **state)
{
	static const struct option_row first[] = { { .section = "A", .name = "a1" },
						   { .section = "B", .name = "b1" },
						   { 0 } };
	static const struct option_row second[] = { { .section = "A", .name = "a2" },
						    { .name = "a3" },
						    { .section = "C", .name = "c1" },
						    { 0 } };
	option_table_build((const struct option_row *[]){ first, second, NULL });
	AUTO_FREE char *all = NULL;
	array_for_each (row, &option_table)
		append_text(&all, row->section ? "|" : " ", row->name);
	assert_string_equal(all, "a1 a2 a3|b1|c1");
}

static void the_table_is_consistent(void **state)
{
	option_table_build(option_groups);
	array_for_each (row, &option_table) {
		assert_true(row->help || row->unneeded);
		assert_int_equal(row->value_name != NULL, row->type >= OPTION_NUMBER);
		bool is_mutual = !row->alternative;
		array_for_each (other, &option_table) {
			if (other == row)
				continue;
			assert_string_not_equal(row->name, other->name);
			assert_true(!row->letter || row->letter != other->letter);
			if (row->alternative && other->alternative &&
			    !strcmp(row->alternative, other->name))
				is_mutual = !strcmp(other->alternative, row->name);
		}
		assert_true(is_mutual);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(defaults, forget_variables),
		cmocka_unit_test_setup(a_value_can_be_attached_in_every_way, forget_variables),
		cmocka_unit_test_setup(options_end_at_the_program, forget_variables),
		cmocka_unit_test_setup(values_are_converted, forget_variables),
		cmocka_unit_test_setup(bad_flags_get_one_line, forget_variables),
		cmocka_unit_test_setup(switches_take_every_spelling, forget_variables),
		cmocka_unit_test_setup(flags_win_over_variables, forget_variables),
		cmocka_unit_test_setup(notes_name_slips_and_unneeded_options, forget_variables),
		cmocka_unit_test(lists_split_outside_pmu_terms),
		cmocka_unit_test(rows_join_the_section_of_their_heading),
		cmocka_unit_test(the_table_is_consistent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
