/* Flags and variables, read against the table. */
#include <ctype.h>

#include "base/log.h"
#include "options/kernel_metrics.h"
#include "options/value.h"
#include "protocol/launch.h"

#define VARIABLE_PREFIX "LO2S_"
/* Metric plugins choose their own names under this prefix. */
#define PLUGIN_PREFIX "LO2S_METRIC_"

enum origin {
	FROM_NOWHERE,
	FROM_VARIABLE,
	FROM_FLAG,
};

struct parser {
	struct options *options;
	char **words;	      /**< Those not yet read. */
	enum origin *origins; /**< One for each row. */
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
	struct option_list names = { 0 };
	array_for_each (row, &option_table) {
		array_append(&names, spell(row, false));
		if (option_is_switch(row))
			array_append(&names, spell(row, true));
	}
	const char *nearest = nearest_name(word, (const char *const *)names.items, names.count);
	char *copy = nearest ? xstrdup(nearest) : NULL;
	option_list_free(&names);
	return copy;
}

static const struct option_row *row_named(const char *name)
{
	array_for_each (row, &option_table)
		if (!strcmp(row->name, name))
			return row;
	return NULL;
}

static void *field_of(const struct options *options, const struct option_row *row)
{
	return (char *)options + row->offset;
}

static enum origin *origin_of(const struct parser *parser, const struct option_row *row)
{
	return &parser->origins[row - option_table.items];
}

static bool store(struct parser *parser, const struct option_row *row, enum origin origin,
		  const char *source, const char *text)
{
	*origin_of(parser, row) = origin;
	return value_store(row, source, text, field_of(parser->options, row));
}

/** @param value What was attached to the flag, or NULL. */
static bool apply_flag(struct parser *parser, const struct option_row *row, const char *flag,
		       const char *value)
{
	struct options *options = parser->options;
	if (value && !option_has_variable(row)) {
		log_error("%s takes no value; leave out '=%s'", flag, value);
		return false;
	}
	if (row->type == OPTION_QUESTION) {
		row->answer();
		options->action = ACTION_DONE;
		return true;
	}
	if (row->type == OPTION_ACTION && options->action && options->action != row->action) {
		log_error("%s cannot be combined with the command before it; run them one by one",
			  flag);
		return false;
	}
	if (row->type == OPTION_COUNTER && !value) {
		uint64_t *counter = field_of(options, row);
		*counter = min_u64(*counter + 1, row->max);
		*origin_of(parser, row) = FROM_FLAG;
		return true;
	}
	if (row->value_name && !value) {
		if (!*parser->words || !strcmp(*parser->words, "--")) {
			log_error("%s needs a value: %s %s", flag, flag, row->value_name);
			return false;
		}
		value = *parser->words++;
	}
	return store(parser, row, FROM_FLAG, flag, value ? value : "on");
}

static bool refuse_flag(const char *flag, const char *word)
{
	/* A long option with one hyphen is a slip, too. */
	AUTO_FREE char *nearest = strlen(word) > 2 ? nearest_spelling(word, flag_name) : NULL;
	if (nearest)
		log_error("unknown option %s; did you mean %s?", word, nearest);
	else
		log_error("unknown option %s; lo2s-run --help lists the options", flag);
	return false;
}

static bool read_long_flag(struct parser *parser, const char *word)
{
	const char *equals = strchrnul(word, '=');
	const char *value = *equals ? equals + 1 : NULL;
	AUTO_FREE char *flag = xmemdup(word, (size_t)(equals - word));
	const struct option_row *row = row_named(flag + strlen("--"));
	if (row)
		return apply_flag(parser, row, flag, value);
	if (!strncmp(flag, "--no-", strlen("--no-")))
		row = row_named(flag + strlen("--no-"));
	if (!row || !option_is_switch(row))
		return refuse_flag(flag, flag);
	bool off = true;
	return (!value || value_parse_switch(flag, value, &off)) &&
	       apply_flag(parser, row, flag, off ? "off" : "on");
}

static bool read_short_flags(struct parser *parser, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char flag[] = { '-', *letter, '\0' };
		const struct option_row *found = NULL;
		array_for_each (row, &option_table)
			if (row->letter == *letter)
				found = row;
		if (!found)
			return refuse_flag(isalnum((unsigned char)*letter) ? flag : word, word);
		if (letter[1] == '=')
			return apply_flag(parser, found, flag, letter + 2);
		if (found->value_name)
			return apply_flag(parser, found, flag, letter[1] ? letter + 1 : NULL);
		if (!apply_flag(parser, found, flag, NULL))
			return false;
		if (parser->options->action == ACTION_DONE)
			break;
	}
	return true;
}

static bool read_flags(struct parser *parser)
{
	while (parser->options->action != ACTION_DONE) {
		const char *word = *parser->words;
		if (!word || word[0] != '-' || !word[1])
			break;
		parser->words++;
		if (!strcmp(word, "--"))
			break;
		if (!(word[1] == '-' ? read_long_flag : read_short_flags)(parser, word))
			return false;
	}
	parser->options->arguments = parser->words;
	return true;
}

static bool is_decided_by_flag(const struct parser *parser, const struct option_row *row)
{
	array_for_each (other, &option_table) {
		bool same_field = other->size && other->offset == row->offset;
		bool rival = row->rival && !strcmp(row->rival, other->name);
		if ((same_field || rival) && *origin_of(parser, other) == FROM_FLAG)
			return true;
	}
	return false;
}

static bool read_variable(struct parser *parser, const struct option_row *row, bool negated)
{
	AUTO_FREE char *name = variable_name(row, negated);
	const char *text = getenv(name);
	if ((!text || value_is_blank(text)) &&
	    !strncmp(name, PLUGIN_PREFIX, strlen(PLUGIN_PREFIX))) {
		AUTO_FREE char *ours = name;
		name = xasprintf("SCOREP_%s", ours + strlen(VARIABLE_PREFIX));
		text = getenv(name);
	}
	if (!text || value_is_blank(text))
		return true;
	if (!negated)
		return store(parser, row, FROM_VARIABLE, name, text);
	/* Declining to switch a feature off does not ask for it by name. */
	bool off;
	return value_parse_switch(name, text, &off) &&
	       (!off || store(parser, row, FROM_VARIABLE, name, "off"));
}

static bool read_variables(struct parser *parser)
{
	array_for_each (row, &option_table) {
		if (!option_has_variable(row) || is_decided_by_flag(parser, row))
			continue;
		if (!read_variable(parser, row, false) ||
		    (option_is_switch(row) && !read_variable(parser, row, true)))
			return false;
	}
	return true;
}

static bool check_rivals(const struct parser *parser)
{
	array_for_each (row, &option_table) {
		enum origin origin = *origin_of(parser, row);
		const struct option_row *rival = row->excludes_rival ? row_named(row->rival) : NULL;
		if (!origin || !rival || !*origin_of(parser, rival))
			continue;
		spelling *spell = origin == FROM_FLAG ? flag_name : variable_name;
		AUTO_FREE char *first = spell(row, false);
		AUTO_FREE char *second = spell(rival, false);
		log_error("%s and %s exclude each other; give one of them", first, second);
		return false;
	}
	return true;
}

static bool check_arguments(const struct options *options)
{
	const char *first = options->arguments[0];
	if (options->action == ACTION_RECOVER && !first)
		log_error("--recover needs the folder of a trace: lo2s-run --recover DIR...");
	else if (options->action == ACTION_CHECK && first)
		log_error("--check runs no program; leave out '%s'", first);
	else if (options->action == ACTION_LIST_KNOBS && first)
		log_error("--list-knobs takes no argument; search its output with grep -i");
	else if (options->action == ACTION_LIST_TRACEPOINTS && first)
		log_error("--list-tracepoints takes no argument; search its output with grep -i");
	else if (options->action == ACTION_LIST_EVENTS && first)
		log_error("--list-events takes no argument; search its output with grep -i");
	else if (options->action == ACTION_RECORD && options->pid && first)
		log_error("--pid attaches to a running process; leave out either it or '%s'",
			  first);
	else
		return true;
	return false;
}

static bool check_ranks(struct options *options)
{
	if (options->ranks && value_is_blank(options->ranks))
		options->ranks = NULL;
	if (!options->ranks || rank_list_next(options->ranks, 0) != NO_RANK)
		return true;
	log_error("--ranks cannot be '%s'; give numbers and rising ranges, like 0,4-7",
		  options->ranks);
	return false;
}

static void imply_system_mode(struct options *options)
{
	struct collector_settings *system = &options->collectors;
	system->all_cpus |= options->all_cpus_sampling || system->cgroup;
	bool asked = options->all_cpus_sampling || options->event || options->count ||
		     options->frequency;
	if (system->all_cpus && options->sampling == CHOICE_DEFAULT)
		options->sampling = asked ? CHOICE_ON : CHOICE_OFF;
}

bool options_parse(char **arguments, struct options *ret)
{
	*ret = (struct options){ 0 };
	AUTO_FREE enum origin *origins = xcalloc(option_table.count, sizeof(*origins));
	struct parser parser = { ret, arguments, origins };
	array_for_each (row, &option_table)
		if (row->initial && !store(&parser, row, FROM_NOWHERE, row->name, row->initial))
			return false;
	if (!read_flags(&parser))
		return false;
	if (ret->action == ACTION_DONE)
		return true;
	if (!read_variables(&parser) || !check_rivals(&parser) || !check_arguments(ret) ||
	    !check_ranks(ret))
		return false;
	if (ret->action != ACTION_RECOVER && !choose_kernel_metrics(ret))
		return false;
	imply_system_mode(ret);
	ret->log_level = ret->quiet && !ret->verbosity ? LOG_QUIET : (int)ret->verbosity;
	log_set_level(ret->log_level);
	ret->clock = ret->clock_choice == CLOCK_FOR_PEBS ? CLOCK_MONOTONIC_RAW : ret->clock_choice;
	if (ret->dwarf == DWARF_AS_RECORDED && ret->action != ACTION_RECOVER)
		ret->dwarf = DWARF_LOCAL;
	if (ret->action == ACTION_DUMP_CONFIG) {
		print_settings(ret);
		ret->action = ACTION_DONE;
	}
	return true;
}

void options_free(struct options *options)
{
	array_for_each (row, &option_table)
		if (row->type == OPTION_LIST)
			option_list_free(field_of(options, row));
}

/* Module systems set names like LO2S_ROOT, so only one that is close to ours gets a warning. */
static void warn_if_mistyped(const char *assignment)
{
	if (strncmp(assignment, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) ||
	    !strncmp(assignment, PLUGIN_PREFIX, strlen(PLUGIN_PREFIX)))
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

void options_print_notes(const struct options *options)
{
	static const struct options unset;
	array_for_each (row, &option_table)
		if (row->unneeded &&
		    memcmp(field_of(options, row), field_of(&unset, row), row->size))
			log_info("--%s is not needed: %s", row->name, row->unneeded);
	for (char **assignment = environ; assignment && *assignment; assignment++)
		warn_if_mistyped(*assignment);
}
