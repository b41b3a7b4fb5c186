/* Lines that fit a terminal, and in which no text from a trace can drive it. */
#pragma once

#include "base/memory.h"

struct terminal {
	FILE *output;
	size_t width;
	bool has_style;
};

struct terminal terminal_of(FILE *output);

/** Control characters and bytes that are not UTF-8 become \xNN. The caller frees the result. */
char *printable(const char *text);

/** In columns. */
size_t width_of(const char *text);

/** A bold line after an empty one. */
void put_heading(const struct terminal *terminal, const char *text);
/**
 * One line, which @p name ends. A name that is too long gets the next line. If it is too long even
 * for that, it loses its middle. The figures must be printable.
 */
void put_row(const struct terminal *terminal, const char *figures, const char *name);
/** The columns that a row has left for its name. */
size_t room_after(const struct terminal *terminal, const char *figures);
/** Breaks lines between words. */
void put_paragraph(const struct terminal *terminal, size_t indent, const char *format, ...)
	PRINTF_LIKE(3);
/** The same, to the right of a label of at most 30 ASCII characters. */
void put_hanging(const struct terminal *terminal, const char *label, const char *text);
