/* The counters of threads, by thread, region and function. */
#pragma once

#include "report/analysis/core/run.h"

enum column_kind {
	COLUMN_TOTAL,
	COLUMN_QUOTIENT, /**< Of two totals, as IPC is. */
	COLUMN_SHARE,	 /**< The same, from 0 to 1. */
};

struct counter_column {
	char *name;
	const char *unit;
	enum column_kind kind;
	size_t dividend, divisor; /**< Columns. */
};

struct counter_row {
	const char *name;
	struct source_location source;
	ARRAY(double) totals; /**< By column; use counter_value(). */
};

typedef ARRAY(struct counter_row) counter_rows;

enum counter_table {
	BY_THREAD,
	BY_REGION, /**< With all that runs inside it. An estimate, like the next. */
	BY_FUNCTION,
	COUNTER_TABLES,
};

struct counter_results {
	ARRAY(struct counter_column) columns; /**< The totals come first. */
	counter_rows tables[COUNTER_TABLES];  /**< Sorted by the first column. */
};

/** Adds the columns that the totals allow. */
void counters_add_quotients(struct counter_results *results);
/** By the name of its event without PMU and modifiers. @return The number of columns for none. */
size_t counter_column_of(const struct counter_results *results, const char *event);
/** NAN where nothing was counted, or a divisor is 0. */
double counter_value(const struct counter_results *results, const struct counter_row *row,
		     size_t column);
void counters_find_memory_bound(struct run *run, const struct counter_results *results);
void counters_add_tables(struct run *run, const struct counter_results *results);
