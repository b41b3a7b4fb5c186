/*
 * The line rows of one unit. libdw sorts all rows by address, which mixes those of discarded code
 * with the live ones that they overlap, so the line program is run here.
 */
#pragma once

#include "writer/symbols/cursor.h"
#include "writer/symbols/ranges.h"

struct line_row {
	uint64_t start, end; /**< Equal where another row follows at the same address. */
	uint32_t file;	     /**< An index into the unit's files. */
	uint32_t line;	     /**< 0 for code that belongs to no line. */
	bool is_statement;
};

/** All zeros is the empty table. */
struct line_table {
	ARRAY(struct line_row) rows;
	/** Each sequence's first row and the row after its last, both inverted, in two halves. */
	range_index sequences;
	uint64_t discarded_end; /**< Discarded code seems to lie from 0 up to here. */
};

/** Linkers give discarded code the address 0, 1, -1 or -2. */
static inline bool is_discarded_address(uint64_t address)
{
	return address <= 1 || address >= UINT64_MAX - 1;
}

void line_table_read(struct line_table *table, struct cursor program);
void line_table_free(struct line_table *table);
/** @return NULL without a row. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
/** The row that opens the function which starts at @p entry, or NULL. */
const struct line_row *line_table_find_entry(const struct line_table *table, uint64_t entry);
