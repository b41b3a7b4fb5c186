/* A run as JSON. The manual describes the keys. */
#pragma once

#include "base/json_writer.h"
#include "report/analysis/core/run.h"

/** @param key As for any value. Times are written as seconds. */
void json_value(struct json_writer *json, const char *key, struct value value);
/** Writes one object. @param has_rows false leaves out all tables but records. */
void json_run(struct json_writer *json, const char *key, const struct run *run, bool has_rows);
