/* The sections of the text report. Each prints nothing if it has nothing to say. */
#pragma once

#include "report/analysis/results.h"
#include "report/analysis/units.h"
#include "report/formats/short_names.h"
#include "report/formats/terminal.h"

enum {
	MOST_ROWS = 10
};

void put_ranks(const struct terminal *terminal, const struct analysis *analysis);
void put_accelerators(const struct terminal *terminal, const struct analysis *analysis);
void put_functions(const struct terminal *terminal, const struct analysis *analysis);
void put_lines(const struct terminal *terminal, const struct analysis *analysis);
void put_instructions(const struct terminal *terminal, const struct analysis *analysis);
void put_call_paths(const struct terminal *terminal, const struct analysis *analysis);
void put_threads(const struct terminal *terminal, const struct analysis *analysis);
void put_cpus(const struct terminal *terminal, const struct analysis *analysis);
void put_openmp(const struct terminal *terminal, const struct analysis *analysis);
void put_user_regions(const struct terminal *terminal, const struct analysis *analysis);
void put_files(const struct terminal *terminal, const struct analysis *analysis);
void put_syscalls(const struct terminal *terminal, const struct analysis *analysis);
void put_block_devices(const struct terminal *terminal, const struct analysis *analysis);
void put_counters(const struct terminal *terminal, const struct analysis *analysis);
void put_energy(const struct terminal *terminal, const struct analysis *analysis);
void put_metrics(const struct terminal *terminal, const struct analysis *analysis);
void put_comparison(const struct terminal *terminal, const struct analysis *analysis,
		    const struct analysis *baseline);

/** Says how many rows were left out, if any. */
void put_rest(const struct terminal *terminal, size_t count, size_t shown);
/** A source file's name, with as many folders as tell it from the trace's others. */
const char *short_file(const struct analysis *analysis, const char *path);
/** "a.c:7" and @p suffix, or nothing without a line. The caller frees it. */
char *file_and_line(const struct analysis *analysis, struct place place, const char *suffix);

static inline struct label function_label(const char *before, const char *function,
					  const char *after)
{
	return (struct label){ before, function, after, shorten_function };
}
