/* Flags and variables, read against the table. */
#include <ctype.h>
#include <getopt.h>

#include "base/log.h"
#include "options/help.h"
#include "options/rank_settings.h"
#include "options/value.h"
#include "protocol/launch.h"

#define VARIABLE_PREFIX "LO2S_"
/* Metric plugins choose their own names under this prefix. */
#define PLUGIN_PREFIX "LO2S_METRIC_"
/** getopt_long returns this plus twice the index of a long option's row, plus 1 for --no-. */
#define FIRST_LONG_CODE 256

enum origin {
	FROM_NOWHERE,
	FROM_VARIABLE,
	FROM_FLAG,
};

typedef char *spelling(const struct option_row *row, bool negated);

static char *flag_name(const struct option_row *row, bool negated)
{
	return xasprintf("--%s%s", negated ? "no-" : "", row->name);
}

static char *variable_name(const struct option_row *row, bool negated)
{
	char *name = xasprintf(VARIABLE_PREFIX "%s%s", negated ? "NO_" : "", row->name);
	for (char *letter = name; *letter; letter++)
		*letter = *letter == '-' ? '_' : (char)toupper((unsigned char)*letter);
	return name;
}

/* The valid name that is nearest to @p word, which may be the word itself, or NULL. */
static char *nearest_spelling(const char *word, spelling *spell)
{
	AUTO_STRINGS string_list names = { 0 };
	array_for_each (row, &option_table) {
		array_append(&names, spell(row, false));
		if (option_is_switch(row))
			array_append(&names, spell(row, true));
	}
	const char *nearest = nearest_in_list(word, &names);
	return nearest ? xstrdup(nearest) : NULL;
}

static const struct option_row *row_named(const char *name)
{
	array_for_each (row, &option_table)
		if (!strcmp(row->name, name))
			return row;
	return NULL;
}

static const struct option_row *row_with_letter(int letter)
{
	array_for_each (row, &option_table)
		if (row->letter == letter)
			return row;
	return NULL;
}

static enum origin *origin_of(enum origin *origins, const struct option_row *row)
{
	return &origins[row - option_table.items];
}

static bool choose_action(const struct option_row *row, const char *flag)
{
	if (run_options.action_name && run_options.action_name != row->name)
		return log_fail(
			"%s cannot be combined with the command before it; run them one by one",
			flag);
	run_options.action = row->action;
	run_options.action_name = row->name;
	return true;
}

/** @param value NULL if the flag came without one. */
static bool apply_flag(enum origin *origins, const struct option_row *row, const char *flag,
		       const char *value)
{
	if (value && !option_has_variable(row))
		return log_fail("%s takes no value; leave out '=%s'", flag, value);
	if (!value && row->value_name)
		return log_fail("%s needs a value: %s %s", flag, flag, row->value_name);
	*origin_of(origins, row) = FROM_FLAG;
	if (row->type == OPTION_ACTION)
		return choose_action(row, flag);
	if (row->type == OPTION_QUESTION) {
		print_answer(row);
		run_options.action = ACTION_DONE;
		return true;
	}
	if (row->type == OPTION_COUNTER && !value) {
		uint64_t *counter = row->field;
		*counter = min_u64(*counter + 1, row->max);
		return true;
	}
	return value_store(row, flag, value ? value : "on");
}

static bool refuse_flag(const char *flag, const char *word)
{
	/* A long option with one hyphen is a slip, too. */
	AUTO_FREE char *nearest = strlen(word) > 2 ? nearest_spelling(word, flag_name) : NULL;
	if (nearest)
		return log_fail("unknown option %s; did you mean %s?", word, nearest);
	return log_fail("unknown option %s; lo2s-run --help lists the options", flag);
}

static bool apply_long_flag(enum origin *origins, int code, const char *word, const char *value)
{
	AUTO_FREE char *flag = xmemdup(word, strcspn(word, "="));
	if (code < FIRST_LONG_CODE)
		return refuse_flag(flag, flag);
	const struct option_row *row = &option_table.items[(code - FIRST_LONG_CODE) / 2];
	bool negated = code % 2;
	/* getopt_long takes abbreviations, which any new option could make ambiguous. */
	AUTO_FREE char *whole = flag_name(row, negated);
	if (strcmp(flag, whole) != 0)
		return refuse_flag(flag, flag);
	if (!negated)
		return apply_flag(origins, row, flag, value);
	bool off = true;
	if (value && !value_parse_switch(flag, value, &off))
		return false;
	return apply_flag(origins, row, flag, off ? "off" : "on");
}

static bool apply_short_flag(enum origin *origins, int letter, const char *word, const char *value)
{
	const char flag[] = { '-', (char)letter, '\0' };
	const struct option_row *row = row_with_letter(letter);
	if (!row)
		return refuse_flag(isalnum((unsigned char)letter) ? flag : word, word);
	return apply_flag(origins, row, flag, value);
}

/** The table as getopt_long takes it. */
struct getopt_table {
	char *letters;
	ARRAY(struct option) long_options;
	string_list negated_names;
};

static struct getopt_table make_getopt_table(void)
{
	/* Stop at the program's name, and return ':' for a missing value. '=' serves -g=off. */
	struct getopt_table table = { .letters = xstrdup("+:=::") };
	array_for_each (row, &option_table) {
		if (row->letter)
			append_text(&table.letters, (char[]){ row->letter, '\0' },
				    row->value_name ? ":" : "");
		struct option option = {
			.name = row->name,
			.has_arg = row->value_name ? required_argument : optional_argument,
			.val = FIRST_LONG_CODE + 2 * (int)(row - option_table.items),
		};
		array_append(&table.long_options, option);
		if (!option_is_switch(row))
			continue;
		char *negated_name = xasprintf("no-%s", row->name);
		array_append(&table.negated_names, negated_name);
		option.name = negated_name;
		option.val++;
		array_append(&table.long_options, option);
	}
	array_append(&table.long_options, (struct option){ 0 });
	return table;
}

/** @param code What getopt_long has returned for @p word. */
static bool apply_getopt_result(enum origin *origins, int code, const char *word, char **argv)
{
	if (code == '?' || code == ':')
		code = optopt;
	const char *value = optarg;
	bool is_attached = value && value != argv[optind - 1];
	if (value && !is_attached && !strcmp(value, "--"))
		value = NULL;
	if (word[1] == '-')
		return apply_long_flag(origins, code, word, value);
	if (code == '=') {
		const char *equals = strchr(word, '=');
		return apply_short_flag(origins, equals[-1], word, equals + 1);
	}
	if (is_attached && *value == '=')
		value++;
	return apply_short_flag(origins, code, word, value);
}

static bool read_flags(enum origin *origins, int argc, char **argv)
{
	struct getopt_table table = make_getopt_table();
	bool valid = true;
	optind = 0;
	for (int word = 1; valid && run_options.action != ACTION_DONE; word = optind) {
		int code = getopt_long(argc, argv, table.letters, table.long_options.items, NULL);
		if (code == -1)
			break;
		valid = apply_getopt_result(origins, code, argv[word], argv);
	}
	run_options.arguments = argv + optind;
	free(table.letters);
	array_free(&table.long_options);
	string_list_free(&table.negated_names);
	return valid;
}

/** See options/rank_settings.h. */
static bool read_job_flags(enum origin *origins, char **argv)
{
	/* The settings point into it. */
	static string_list words;
	string_list_free(&words);
	words = rank_settings_unpack(argv[2]);
	if (!words.count)
		return log_fail(JOB_RANK_FLAG " is for lo2s-run's own use; record a job with: "
					      "lo2s-run mpirun [options] PROGRAM");
	array_append(&words, NULL);
	bool valid = read_flags(origins, (int)words.count - 1, words.items);
	run_options.job_folder = words.items[0];
	run_options.arguments = argv + 3;
	return valid;
}

static bool is_decided_by_flag(enum origin *origins, const struct option_row *row)
{
	array_for_each (other, &option_table) {
		bool is_alternative = row->alternative && !strcmp(row->alternative, other->name);
		if ((other->field == row->field || is_alternative) &&
		    *origin_of(origins, other) == FROM_FLAG)
			return true;
	}
	return false;
}

/** @return NULL for one that is unset or blank. */
static const char *variable_text(const char *name)
{
	const char *text = getenv(name);
	return text && !value_is_blank(text) ? text : NULL;
}

static bool read_variable(enum origin *origins, const struct option_row *row, bool negated)
{
	AUTO_FREE char *name = variable_name(row, negated);
	if (!variable_text(name) && starts_with(name, PLUGIN_PREFIX)) {
		AUTO_FREE char *ours = name;
		name = xasprintf("SCOREP_%s", ours + strlen(VARIABLE_PREFIX));
	}
	const char *text = variable_text(name);
	if (!text)
		return true;
	bool off = false;
	if (negated && !value_parse_switch(name, text, &off))
		return false;
	/* Declining to switch a feature off does not ask for it by name. */
	if (negated && !off)
		return true;
	*origin_of(origins, row) = FROM_VARIABLE;
	return value_store(row, name, negated ? "off" : text);
}

static bool read_variables(enum origin *origins)
{
	array_for_each (row, &option_table) {
		if (!option_has_variable(row) || is_decided_by_flag(origins, row))
			continue;
		if (!read_variable(origins, row, false))
			return false;
		if (option_is_switch(row) && !read_variable(origins, row, true))
			return false;
	}
	return true;
}

static bool check_alternatives(enum origin *origins)
{
	array_for_each (row, &option_table) {
		enum origin origin = *origin_of(origins, row);
		if (!origin || !row->excludes_alternative)
			continue;
		const struct option_row *other = row_named(row->alternative);
		if (!*origin_of(origins, other))
			continue;
		spelling *spell = origin == FROM_FLAG ? flag_name : variable_name;
		AUTO_FREE char *first = spell(row, false);
		AUTO_FREE char *second = spell(other, false);
		return log_fail("%s and %s exclude each other; give one of them", first, second);
	}
	return true;
}

static bool check_arguments(void)
{
	const char *first = run_options.arguments[0];
	if (run_options.action == ACTION_RECOVER && !first)
		return log_fail("--recover needs the folder of a trace: lo2s-run --recover DIR...");
	if (run_options.action == ACTION_CHECK && first)
		return log_fail("--check runs no program; leave out '%s'", first);
	if (run_options.action == ACTION_LIST && first)
		return log_fail("--%s takes no argument; search its output with grep -i",
				run_options.action_name);
	if (run_options.action == ACTION_RECORD && run_options.pid && first)
		return log_fail("--pid attaches to a running process; leave out either it or '%s'",
				first);
	return true;
}

static void set_defaults(void)
{
	array_for_each (row, &option_table) {
		if (row->type == OPTION_LIST)
			string_list_free(row->field);
		else if (row->field)
			memset(row->field, 0, row->size);
	}
	run_options = (struct options){ 0 };
	array_for_each (row, &option_table)
		if (row->initial)
			value_store(row, row->name, row->initial);
}

static bool derive_settings(void)
{
	if (run_options.ranks && value_is_blank(run_options.ranks))
		run_options.ranks = NULL;
	if (run_options.ranks && rank_list_next(run_options.ranks, 0) == NO_RANK)
		return log_fail(
			"--ranks cannot be '%s'; give numbers and rising ranges, like 0,4-7",
			run_options.ranks);
	run_options.log_level = run_options.quiet && !run_options.verbosity
					? LOG_QUIET
					: (int)run_options.verbosity;
	run_options.clock = run_options.clock_choice == CLOCK_FOR_PEBS ? CLOCK_MONOTONIC_RAW
								       : run_options.clock_choice;
	if (run_options.action == ACTION_RECOVER)
		return true;
	if (run_options.dwarf == DWARF_AS_RECORDED)
		run_options.dwarf = DWARF_LOCAL;
	return choose_kernel_metrics();
}

bool options_parse(int argc, char **argv, const struct option_row *const *groups)
{
	option_table_build(groups);
	set_defaults();
	AUTO_FREE enum origin *origins = xcalloc(option_table.count, sizeof(*origins));
	bool is_job_rank = argc > 2 && !strcmp(argv[1], JOB_RANK_FLAG);
	if (is_job_rank ? !read_job_flags(origins, argv) : !read_flags(origins, argc, argv))
		return false;
	if (run_options.action == ACTION_DONE)
		return true;
	if (!read_variables(origins))
		return false;
	if (!check_alternatives(origins) || !check_arguments())
		return false;
	array_for_each (row, &option_table)
		if (row->finish)
			row->finish();
	if (!derive_settings())
		return false;
	log_set_level(run_options.log_level);
	if (run_options.action == ACTION_DUMP_CONFIG) {
		print_settings(run_options.arguments);
		run_options.action = ACTION_DONE;
	}
	return true;
}

/* Module systems set names like LO2S_ROOT, so only one that is close to ours gets a warning. */
static void warn_if_mistyped(const char *assignment)
{
	if (!starts_with(assignment, VARIABLE_PREFIX) || starts_with(assignment, PLUGIN_PREFIX))
		return;
	AUTO_FREE char *name = xmemdup(assignment, strcspn(assignment, "="));
	if (!strcmp(name, SESSION_VARIABLE))
		return;
	AUTO_FREE char *nearest = nearest_spelling(name, variable_name);
	if (!nearest)
		log_verbose("%s is not a setting and has no effect", name);
	else if (strcmp(name, nearest))
		log_warning("%s is not a setting and has no effect; did you mean %s?", name,
			    nearest);
}

void options_print_notes(void)
{
	static const char unset[sizeof(uint64_t)];
	array_for_each (row, &option_table)
		if (row->unneeded && memcmp(row->field, unset, row->size))
			log_info("--%s is not needed: %s", row->name, row->unneeded);
	for (char **assignment = environ; assignment && *assignment; assignment++)
		warn_if_mistyped(*assignment);
}
