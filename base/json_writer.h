/*
 * Writes compact JSON as it goes. Whatever bytes a string holds, the result is valid UTF-8 and safe
 * inside an HTML script element.
 *
 * A key is NULL at the top and inside an array.
 */
#pragma once

#include <stdio.h>

#include "base/util.h"

/** Start with { .output = FILE }. */
struct json_writer {
	FILE *output;
	bool needs_comma;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/** A byte that is not UTF-8 becomes the text \xNN. NULL becomes null. */
void json_string(struct json_writer *json, const char *key, const char *text);
void json_unsigned(struct json_writer *json, const char *key, uint64_t value);
void json_integer(struct json_writer *json, const char *key, int64_t value);
/** Reads back as the same double. One that is not finite becomes null. */
void json_number(struct json_writer *json, const char *key, double value);
void json_seconds(struct json_writer *json, const char *key, uint64_t nanoseconds);
void json_bool(struct json_writer *json, const char *key, bool value);
void json_null(struct json_writer *json, const char *key);
