/* The analysis as JSON. docs/report.md describes the keys. */
#pragma once

#include "common/json_writer.h"
#include "report/analysis/analysis.h"

/** Writes one object. @param key As for any value. @param baseline NULL without one. */
void json_analysis(struct json_writer *json, const char *key, const struct analysis *analysis,
		   const struct analysis *baseline);
