#include "base/json_writer.h"

#include <math.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/utf8.h"

static bool needs_escape(uint32_t code)
{
	return code < ' ' || code == '<' || code == '>' || code == '&' ||
	       (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029;
}

static void put_string(FILE *output, const char *text)
{
	putc_unlocked('"', output);
	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);
		if (!length)
			fprintf(output, "\\\\x%02x", code);
		else if (needs_escape(code))
			fprintf(output, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(output, "\\%c", (int)code);
		else
			for (size_t i = 0; i < length; i++)
				putc_unlocked(text[i], output);
		text += length ? length : 1;
	}
	putc_unlocked('"', output);
}

static void put_digits(FILE *output, uint64_t value)
{
	char digits[21];
	size_t length = (size_t)(append_number(digits, value) - digits);
	fwrite_unlocked(digits, 1, length, output);
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->output);
	json->needs_comma = true;
	if (key) {
		put_string(json->output, key);
		putc_unlocked(':', json->output);
	}
}

static void put_bracket(struct json_writer *json, char bracket)
{
	putc_unlocked(bracket, json->output);
	json->needs_comma = bracket == '}' || bracket == ']';
}

void json_begin_object(struct json_writer *json, const char *key)
{
	begin_value(json, key);
	put_bracket(json, '{');
}

void json_end_object(struct json_writer *json)
{
	put_bracket(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	begin_value(json, key);
	put_bracket(json, '[');
}

void json_end_array(struct json_writer *json)
{
	put_bracket(json, ']');
}

void json_string(struct json_writer *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		put_string(json->output, text);
	else
		fputs("null", json->output);
}

void json_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	put_digits(json->output, value);
}

void json_integer(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		putc_unlocked('-', json->output);
	put_digits(json->output, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_number(struct json_writer *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	char text[32];
	snprintf(text, sizeof(text), "%.15g", value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.17g", value);
	begin_value(json, key);
	fputs(text, json->output);
}

void json_seconds(struct json_writer *json, const char *key, uint64_t nanoseconds)
{
	json_unsigned(json, key, nanoseconds / 1000000000);
	uint64_t rest = nanoseconds % 1000000000;
	if (rest)
		putc_unlocked('.', json->output);
	for (uint64_t place = 100000000; rest; rest %= place, place /= 10)
		putc_unlocked((int)('0' + rest / place), json->output);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->output);
}

void json_null(struct json_writer *json, const char *key)
{
	json_string(json, key, NULL);
}
