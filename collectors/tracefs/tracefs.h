/* Finds tracefs, wherever it is mounted, and the tracepoints that it lists. Not thread-safe. */
#pragma once

#include "base/memory.h"

/** Call it before the others. @return NULL, or the cause and the remedy, which the caller frees. */
char *tracefs_load(void);

/** Takes "group/name" too, in any case. @return The name as it is listed, or NULL. */
const char *tracefs_find(const char *word);
/** What a word that was not found may have meant, or NULL. */
const char *tracefs_suggest(const char *word);

/** For --list-tracepoints. @return false after printing an error. */
bool tracefs_print_list(void);

/* Where a tracepoint's records hold their fields, from libtraceevent. */

struct trace_field {
	char *name;
	size_t offset, size;
	bool is_integer, is_signed;
};

struct trace_format {
	uint16_t id;
	ARRAY(struct trace_field) fields; /**< Without those that all tracepoints have. */
};

/** One hit of a tracepoint. */
struct trace_record {
	uint64_t time;
	int pid, tid, cpu;
	uint16_t id; /**< Of its format. */
	const char *bytes;
	size_t size;
	bool is_32_bit; /**< Of the task's code, if the request wants the ABI. */
};

/** @param name "group:name". @return NULL, or the cause and the remedy, which the caller frees. */
char *trace_format_init(struct trace_format *format, const char *name);
void trace_format_deinit(struct trace_format *format);
/** @return NULL if there is none. */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

/** A signed one is extended. @return 0 for a NULL field, or one that the record lacks. */
uint64_t trace_record_integer(const struct trace_record *record, const struct trace_field *field);
/** Copies an array of characters, and ends it with a zero. */
void trace_record_text(const struct trace_record *record, const struct trace_field *field,
		       char *ret, size_t size);
