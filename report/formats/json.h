/* The analysis as JSON. docs/report.md describes the keys. */
#pragma once

#include "base/json_writer.h"
#include "report/analysis/results.h"

static inline void json_place(struct json_writer *json, struct place place)
{
	json_string(json, "file", place.file);
	json_unsigned(json, "line", place.line);
	json_string(json, "function", place.function);
}

static inline void json_cpu_time(struct json_writer *json, const struct analysis *analysis)
{
	if (analysis->cpu_time)
		json_seconds(json, "cpu_time", analysis->cpu_time);
	else
		json_null(json, "cpu_time");
}

/* These write members of the analysis's object. */
void json_profile(struct json_writer *json, const struct analysis *analysis);
void json_ranks(struct json_writer *json, const struct rank_results *results);
void json_accelerators(struct json_writer *json, const struct accelerator_results *results);
void json_cpus(struct json_writer *json, const struct cpu_results *results);
void json_baseline(struct json_writer *json, const struct analysis *analysis,
		   const struct analysis *baseline);

/** Writes one object. @param key As for any value. @param baseline NULL without one. */
void json_analysis(struct json_writer *json, const char *key, const struct analysis *analysis,
		   const struct analysis *baseline);
