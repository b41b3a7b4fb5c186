#include "options/help.h"

#include "base/json_writer.h"
#include "options/option_text.h"

#define TEXT_COLUMN 32
#define LINE_WIDTH 80

static const char introduction[] =
	"Usage: lo2s-run [options] [--] PROGRAM [arguments]\n"
	"       lo2s-run [options] -p PID\n"
	"       lo2s-run [options] -a [-p PID | [--] PROGRAM [arguments]]\n"
	"       lo2s-run --recover DIR...\n"
	"\n"
	"Records call stacks, scheduling, OpenMP and file I/O of a program and its\n"
	"descendants into one OTF2 trace.\n";

static const char closing[] =
	"\n"
	"Each setting is also a variable, for use with LD_PRELOAD=liblo2s_preload.so:\n"
	"--output-trace is LO2S_OUTPUT_TRACE. Flags win over variables.\n"
	"\n"
	"lo2s-run ends as the program did. Its own statuses are 125 for an error before\n"
	"the start, 126 for a program that cannot be run and 127 for one not found.\n";

static void print_wrapped(const char *text, int column)
{
	if (column + 2 > TEXT_COLUMN)
		column = LINE_WIDTH;
	while (*text) {
		int length = (int)strcspn(text, " ");
		if (column + 1 + length > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		int gap = column < TEXT_COLUMN ? TEXT_COLUMN - column : 1;
		column += printf("%*s%.*s", gap, "", length, text);
		text += text[length] ? length + 1 : length;
	}
	putchar('\n');
}

char *option_description(const struct option_row *row)
{
	if (row->unneeded)
		return xasprintf("No effect: %s.", row->unneeded);
	return row->initial ? xasprintf("%s Default: %s.", row->help, row->initial)
			    : xstrdup(row->help);
}

static void print_row(const struct option_row *row)
{
	if (row->section)
		printf("\n%s:\n", row->section);
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
	column += printf("--%s%s", row->shows_no ? "[no-]" : "", row->name);
	if (row->value_name)
		column += printf(" %s", row->value_name);
	AUTO_FREE char *text = option_description(row);
	print_wrapped(text, column);
}

static void print_help(void)
{
	fputs(introduction, stdout);
	array_for_each (row, &option_table)
		print_row(row);
	fputs(closing, stdout);
}

void print_answer(const struct option_row *question)
{
	if (question->action == ACTION_HELP)
		print_help();
	else if (question->action == ACTION_VERSION)
		puts("lo2s " LO2S_VERSION "\nFeatures:" LO2S_FEATURES);
	for (const struct keyword *word = question->keywords; word && word->name; word++)
		puts(word->name);
}

static uint64_t load_integer(const struct option_row *row)
{
	if (row->size == sizeof(bool))
		return *(const bool *)row->field;
	if (row->size == sizeof(uint32_t))
		return *(const uint32_t *)row->field;
	return *(const uint64_t *)row->field;
}

static void dump_list(struct json_writer *json, const char *key, const string_list *list)
{
	json_begin_array(json, key);
	array_for_each (item, list)
		json_string(json, NULL, *item);
	json_end_array(json);
}

static void dump_keywords(struct json_writer *json, const struct option_row *row, uint64_t bits)
{
	json_begin_array(json, row->name);
	for (const struct keyword *keyword = row->keywords; keyword->name; keyword++) {
		if (bits >> keyword->value & 1)
			json_string(json, NULL, keyword->name);
	}
	json_end_array(json);
}

/* Each value reads as the flag would take it. Null is what the run decides when it starts. */
static void dump_row(struct json_writer *json, const struct option_row *row)
{
	if (row->type == OPTION_STRING) {
		json_string(json, row->name, *(const char *const *)row->field);
		return;
	}
	if (row->type == OPTION_LIST) {
		dump_list(json, row->name, row->field);
		return;
	}
	uint64_t value = load_integer(row);
	if (row->type == OPTION_KEYWORD)
		json_string(json, row->name, keyword_name(row->keywords, (int)value));
	else if (row->type == OPTION_KEYWORDS)
		dump_keywords(json, row, value);
	else if (row->type == OPTION_SWITCH)
		json_bool(json, row->name, value);
	else if (row->type == OPTION_CHOICE && value != CHOICE_DEFAULT)
		json_bool(json, row->name, value == CHOICE_ON);
	else if (row->type == OPTION_CHOICE || (!value && row->min))
		json_null(json, row->name);
	else if (row->type == OPTION_DURATION)
		json_number(json, row->name,
			    (double)(int64_t)value / (double)time_unit_ns(row->value_name, 0));
	else
		json_unsigned(json, row->name, value);
}

void print_settings(char *const *command)
{
	struct json_writer json = { .output = stdout };
	json_begin_object(&json, NULL);
	array_for_each (row, &option_table)
		if (option_has_variable(row) && !row->unneeded)
			dump_row(&json, row);
	json_begin_array(&json, "command");
	for (; *command; command++)
		json_string(&json, NULL, *command);
	json_end_array(&json);
	json_end_object(&json);
	putchar('\n');
}
