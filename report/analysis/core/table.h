/*
 * The tables that analyses produce, and that the text, JSON and the page all draw.
 *
 * A table points to an analysis's own array. When a format wants a row, it has the table describe
 * that item as cells, so no table is held twice and the text works out only the rows that it shows.
 */
#pragma once

#include "report/analysis/core/pool.h"
#include "report/analysis/core/units.h"

#define DEFAULT_TEXT_ROWS 10

/** No text is NULL; an unknown one is empty. */
struct source_location {
	const char *file, *function;
	uint32_t line;
};

#define UNKNOWN_SOURCE ((struct source_location){ .file = "", .function = "" })

enum value_type {
	VALUE_STRING,
	VALUE_SOURCE, /**< A link on the page. Use row_source(). */
	VALUE_COUNT,
	VALUE_BYTES,
	VALUE_TIME, /**< In nanoseconds; JSON gives seconds. */
	VALUE_NUMBER,
	VALUE_SHARE,	   /**< From 0 to 1. */
	VALUE_BAR,	   /**< A share that the page draws as a bar. */
	VALUE_TIME_CHANGE, /**< In nanoseconds, with a sign. */
};

struct value {
	enum value_type type;
	bool is_missing;    /**< Null in JSON, and blank elsewhere. */
	const char *format; /**< How the text prints a VALUE_NUMBER. */
	union {
		const char *string;
		struct source_location source;
		uint64_t whole; /**< A count, bytes or a time. */
		double number;	/**< All others. */
	};
};

#define AS_STRING(text) ((struct value){ .type = VALUE_STRING, .string = (text) })
#define AS_COUNT(count) ((struct value){ .type = VALUE_COUNT, .whole = (count) })
#define AS_BYTES(bytes) ((struct value){ .type = VALUE_BYTES, .whole = (bytes) })
#define AS_TIME(time) ((struct value){ .type = VALUE_TIME, .whole = (time) })
#define AS_SHARE(share) ((struct value){ .type = VALUE_SHARE, .number = (share) })
#define AS_BAR(share) ((struct value){ .type = VALUE_BAR, .number = (share) })
#define AS_FORMATTED(x, how)                                                                       \
	((struct value){ .type = VALUE_NUMBER, .number = (x), .format = (how) })
#define AS_NUMBER(x) AS_FORMATTED(x, "%.4g")
/** For the text, where a figure does not apply. */
#define DASH AS_STRING("-")

static inline struct value value_if(bool is_known, struct value value)
{
	value.is_missing = !is_known;
	return value;
}

/** A figure as the text spells it. Empty for any other value. */
struct phrase say_value(struct value value);

struct cell {
	const char *key;     /**< NULL if JSON leaves it out. */
	const char *heading; /**< Capitalised. The text prints it in lower case. */
	int width;	     /**< In the text; 0 if that leaves it out, negative to align left. */
	bool is_on_page;
	struct value value;
};

/** The name that ends a row of the text. If it is too long, @p part is shortened. */
struct label {
	/** Each may be NULL. Without the first two, the row's first cell takes their place. */
	const char *before, *part, *after;
	char *(*shorten)(const char *part, size_t room); /**< By default as a function's name. */
	bool wraps;					 /**< Breaks @p part into lines instead. */
	int indent;					 /**< Of those lines. */
};

struct row;

/** Adds the same cells for every item. The first one names the row. */
typedef void row_describer(struct row *row, const void *item);

/** The text shows time either in the user's own code, or where it was sampled. */
enum code_view {
	VIEW_EITHER,
	VIEW_OWN_CODE,
	VIEW_LIBRARIES,
};

/** A table without rows and notes appears only in JSON. */
struct table {
	const char *key; /**< In JSON. NULL leaves the table out of that. */
	const char *title;
	const void *items;
	size_t count, item_size;
	row_describer *describe;

	/* All that follows is optional. */
	const void *context; /**< For describe. */
	const void *total;   /**< An item that sums up the others. JSON leaves it out. */
	ARRAY(char *) notes;

	const char *group; /**< The JSON object that holds it. Add a group's tables in a row. */
	/** Only for JSON: one item, whose cells become members of its key, or else of its group. */
	bool is_record;
	bool is_list; /**< Only for JSON: an array of each item's one value. */

	bool skips_page, notes_skip_page;
	const char *page_id;
	/** The page shows a row's time beside its line of source, after these words. */
	const char *line_note;

	bool skips_text;
	enum code_view view;
	bool opens_report;	   /**< It precedes the findings. */
	const char *text_title;	   /**< By default the title. Empty continues the table before. */
	const char *label_heading; /**< By default that of the first cell. */
	bool has_no_header;
	bool splits_columns; /**< Into several blocks, if they are wider than the terminal. */
	size_t text_rows;    /**< The most that are shown; by default DEFAULT_TEXT_ROWS. */
	bool is_excerpt;     /**< It does not mention the rows that it leaves out. */
	/** If not all rows fit, the offset in an item of the uint64_t to choose by. 0 for none. */
	size_t text_order;
};

/* Initialisers for a table's items. */
#define TABLE_ITEMS(array)                                                                         \
	.items = (array)->items, .count = (array)->count,                                          \
	.item_size = sizeof(__typeof__(*(array)->items))
#define TABLE_RECORD(item) .items = (item), .count = 1, .is_record = true

struct run;

struct row {
	const struct run *run;
	const struct table *table;
	bool is_text;
	const void *item;
	ARRAY(struct cell) cells;
	struct label label;
	bool is_minor; /**< The text ends the table before this row. */
	/** JSON shows it if it has a key. Otherwise the text prints its rows below this one. */
	struct table nested;
	memory_pool pool; /**< For what the cells point to. It lasts until the next row. */
};

/** A cell for all three formats. @param key NULL for a figure that JSON's readers can derive. */
void row_column(struct row *row, const char *key, const char *heading, int width,
		struct value value);
/** A cell for JSON and the page. */
void row_detail(struct row *row, const char *key, const char *heading, struct value value);
/** A cell for JSON alone. */
void row_field(struct row *row, const char *key, struct value value);
/** A cell for the text alone. */
void row_text_column(struct row *row, const char *heading, int width, struct value value);
/** A link on the page. */
void row_link(struct row *row, struct source_location source);
/** That, and the keys "file" and "line". */
void row_source(struct row *row, struct source_location source);

/** A string for a label or a cell of the text. The other formats are spared the work. */
#define row_text(row, ...) ((row)->is_text ? pool_printf(&(row)->pool, __VA_ARGS__) : "")
#define table_add_note(table, ...) array_append(&(table)->notes, xasprintf(__VA_ARGS__))

/* For the formats. A row starts with its run and its table set. */

static inline const void *table_item(const struct table *table, size_t index)
{
	return (const char *)table->items + index * table->item_size;
}

/** Replaces the row's cells with those of an item. */
void row_load(struct row *row, const void *item);
void row_deinit(struct row *row);
