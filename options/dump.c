#include "options/dump.h"

#include "base/json_writer.h"
#include "options/table.h"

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
		json_number(json, row->name, (double)(int64_t)value / (double)row->unit_ns);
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
