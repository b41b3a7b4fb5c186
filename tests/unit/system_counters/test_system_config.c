#include <inttypes.h>
#include <sys/mman.h>

#include "collectors/system_counters/config.h"
#include "tests/unit/unit.h"

#define CONFIG "config name=syspapi_sampler "
#define START "start name=syspapi_sampler "

enum kind {
	JSON,
	LDMSD
};

struct example {
	const char *text, *expected;
};

/** @return The error, or the settings in one line. It lasts until the next call. */
static const char *outcome(enum kind kind, const char *bytes, size_t size)
{
	static char line[4 * KIB];
	AUTO_CLOSE int file = memfd_create("config", 0);
	assert_int_equal(write(file, bytes, size), size);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file);
	struct system_counters_settings given = {
		.producer = "p", .instance = "i", .schema = "s", .interval_ns = NS_PER_S
	};
	*(kind == JSON ? &given.config : &given.ldms_config) = path;
	struct system_config config;
	AUTO_FCLOSE FILE *output = fmemopen(line, sizeof(line), "w");
	if (system_config_init(&config, &given)) {
		array_for_each (event, &config.events)
			fprintf(output, "[%s]", event->name);
		fprintf(output, " %s %s %s %" PRIu64 " %" PRIu64 " %" PRId64 " %d %d",
			config.schema, config.producer, config.instance, config.component_id,
			config.interval_ns / 1000, config.offset_ns / 1000, config.cumulative,
			config.auto_pause);
	} else {
		assert_non_null(config.error);
		fputs(config.error, output);
	}
	system_config_deinit(&config);
	return line;
}

static void expect(const char *result, const char *expected)
{
	if (*expected == '[' ? strncmp(result, expected, strlen(expected))
			     : !strstr(result, expected))
		fail_msg("expected <%s>, got <%s>", expected, result);
}

static void expect_all(enum kind kind, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		expect(outcome(kind, examples[i].text, strlen(examples[i].text)),
		       examples[i].expected);
}

static void json_is_read_as_saved(void **state)
{
	static const struct example examples[] = {
		{ "{\"schema\": \"x\", \"events\": [\"a\", \" b \"]}", "[a][b] x " },
		{ "\xef\xbb\xbf{\r\n\"Events\":\xc2\xa0[\"a\",],\r\n}\r\n", "[a] s " },
		{ "# one\n{/* \" */\"events\": [\"p//#,]\"] // two\n, \"note\": 1}",
		  "[p//#,]] s " },
		{ "{\n\"events\": [\"a\"\n\"b\"]}", "line 3: ']' expected" },
		{ "{\n\"event\": [\"a\"]}",
		  "line 2: unknown key \"event\"; did you mean \"events\"" },
		{ "{\"events\": [\"a\",\r\"A\"]}", "line 2: the event 'A' is named twice" },
		{ "{\"events\": [],\n\"events\": []}", "line 2: duplicate" },
		{ "{\"events\": \"a\"}", "line 1: \"events\" must be a list" },
		{ "{\"events\": [1]}", "line 1: \"events\" must be a list" },
		{ "{\"schema\": 1}", "line 1: \"schema\" must be" },
		{ "\n[\"a\"]", "line 2: this is a list" },
		{ "{}\n/* a", "line 2: this comment never ends" },
		{ "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "line 1: it nests deeper than 32" },
		{ "{}", "names no event" },
		{ "", "line 1: " },
	};
	if (!HAVE_JANSSON)
		skip();
	expect_all(JSON, examples, COUNT_OF(examples));
}

static void ldmsd_files_are_read_as_saved(void **state)
{
	static const struct example examples[] = {
		{ CONFIG
		  "events=a,b producer=n instance=n/x schema=y component_id=007 cumulative=1 "
		  "auto_pause=TRUE uid=0\n" START "interval=2s offset=-500",
		  "[a][b] y n n/x 7 2000000 -500 1 1" },
		{ "\xef\xbb\xbf  CONFIG\tname = syspapi_sampler \\ \r\n# gone \\\r\n events= a, b "
		  ",\\\r\n"
		  "  c # d\r\n",
		  "[a][b][c] s " },
		{ CONFIG
		  "events=\"a, p/x=1,y=2/\" schema='it\"s #1' producer=\xe2\x80\x9cn 1\xe2\x80\x9d",
		  "[a][p/x=1,y=2/] it\"s #1 n 1 i " },
		{ "config name=meminfo schema=\"open ${UNSET}\nevents=z\n" CONFIG "events=a\n"
		  "start name=meminfo interval=5 # caf\xe9",
		  "[a] s p i 0 1000000 " },
		{ "env N=mine E=${F} F=a X=$(rm x)\nload name=${N} plugin=syspapi_sampler\n"
		  "config name=${N} events=${E},b",
		  "[a][b] s " },
		{ "\n" CONFIG "\\\nevnts=a", "line 3: unknown key 'evnts'; did you mean events?" },
		{ CONFIG "events=a\n  cumulative=1",
		  "line 2: 'cumulative=' belongs to no command" },
		{ CONFIG "events=a b", "line 1: 'b' is not of the form" },
		{ CONFIG "events=\"a", "line 1: a quote is not closed" },
		{ CONFIG "events= schema=x", "line 1: events has no value" },
		{ CONFIG "events=a cumulative=2", "line 1: cumulative cannot be '2'" },
		{ CONFIG "events=a component_id=-1", "line 1: component_id cannot be" },
		{ CONFIG "events=a\n" START "interval=1,5s", "line 2: interval cannot be '1,5s'" },
		{ CONFIG "events=a\nstrat name=syspapi_sampler",
		  "line 2: unknown command 'strat'" },
		{ CONFIG "events=${UNSET}", "line 1: the variable UNSET is not set" },
		{ CONFIG "events=$(cat x)", "line 1: lo2s runs no command" },
		{ "env A=${A}${A}\n" CONFIG "events=${A}", "line 2: a value is longer" },
		{ CONFIG "events=a schema=caf\xe9", "line 1: the value of schema is not UTF-8" },
		{ "config name=meminfo", "it has no line 'config name=syspapi_sampler" },
	};
	expect_all(LDMSD, examples, COUNT_OF(examples));
}

static void utf16_is_read_in_both_orders(void **state)
{
	static const char text[] = CONFIG "events=a\r\n";
	for (size_t big = 0; big < 2; big++) {
		char wide[2 * sizeof(text)] = { big ? '\xfe' : '\xff', big ? '\xff' : '\xfe' };
		for (size_t i = 0; text[i]; i++)
			wide[2 + 2 * i + big] = text[i];
		expect(outcome(LDMSD, wide, sizeof(wide)), "[a] s ");
		expect(outcome(LDMSD, wide + 2, sizeof(wide) - 2), "with a byte order mark");
		expect(outcome(LDMSD, wide, sizeof(wide) - 1), "this is not text");
	}
}

/** For the sanitizers: every outcome is either settings or a cause. */
static void damaged_files_get_an_answer(void **state)
{
	static const char *const samples[] = {
		"{\"schema\": \"x\\\"\", /* a */ \"events\": [\"a\", \"b\",]} // c\n",
		"env A=$(hostname)\n" CONFIG "events='a', b \\\n producer=${A}\n" START
		"interval=1s"
	};
	static const char damage[] = "\\\"'$(){}[]=,#/* \n\r\xe2\x80\xff";
	uint64_t seed = 1;
	for (unsigned round = 0; round < 1000; round++) {
		AUTO_FREE char *text = xstrdup(samples[round % 2]);
		uint32_t size = (uint32_t)strlen(text);
		for (int i = 0; i < 3; i++)
			text[random_below(&seed, size)] =
				damage[random_below(&seed, sizeof(damage))];
		assert_true(*outcome(round % 2, text, size - random_below(&seed, size / 2)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_is_read_as_saved),
		cmocka_unit_test(ldmsd_files_are_read_as_saved),
		cmocka_unit_test(utf16_is_read_in_both_orders),
		cmocka_unit_test(damaged_files_get_an_answer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
