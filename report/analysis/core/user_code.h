/* From a context to the line that the user can change. For use once the events have ended. */
#pragma once

#include "report/analysis/core/run.h"

typedef ARRAY(const char *) file_list;

void user_code_create(struct run *run);
/** Equal texts get one address. */
const char *intern(const struct run *run, const char *text);
/** The same for a text that does not last. */
const char *intern_copy(const struct run *run, const char *text);
/** Those of the trace, each once. */
const file_list *source_files(const struct run *run);
/** A construct has the name of the function around it. Empty if unknown. */
const char *function_at(const struct trace *trace, uint32_t context);
bool is_user_code(const struct run *run, uint32_t context);
/** The same, and it is a function rather than a construct or a recorded call. */
bool is_user_function(const struct run *run, uint32_t context);
/** The same, and its line is known. */
bool is_user_line(const struct run *run, uint32_t context);
/** Whether a context lies in the kernel, the C library or a compiler's runtime. */
bool is_in_runtime(const struct run *run, uint32_t context);
/** Whether its binary belongs to the distribution. */
bool is_installed_code(const struct run *run, uint32_t context);
/** The user's innermost line on a context's call path. @param context May be NONE. */
struct source_location user_source(const struct run *run, uint32_t context);

struct line_amount {
	struct source_location source;
	uint64_t amount;
};

typedef ARRAY(struct line_amount) line_amounts;

/** Sums amounts by the user's lines. @return The largest first; the caller frees the array. */
line_amounts sum_by_user_line(struct run *run, const context_amounts *amounts);

static inline uint64_t sum_of_lines(const line_amounts *lines)
{
	uint64_t sum = 0;
	array_for_each (line, lines)
		sum += line->amount;
	return sum;
}

/** The first of those, or an empty one. */
struct line_amount largest_user_line(struct run *run, const context_amounts *amounts);
/** "solve (a.c:7)", or as much of it as is known. The caller frees it. */
char *describe_source(struct source_location source);

/**
 * For a label: "a.c:7" and @p suffix, with as many folders as tell the file from the trace's
 * others. Empty without a line, and for the formats that have no labels.
 */
const char *file_and_line(struct row *row, struct source_location source, const char *suffix);
