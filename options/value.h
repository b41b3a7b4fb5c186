/* From an option's text to its field. */
#pragma once

#include "options/option_text.h"
#include "options/table.h"

/**
 * Stores what @p text means in the row's field, or adds it there for a list. Strings point into @p
 * text.
 *
 * @param spelling The flag or variable as the user spelt it, for the message.
 * @return false after printing an error.
 */
bool value_store(const struct option_row *row, const char *spelling, const char *text);

/** Reads 1/0, yes/no, true/false or on/off. @return false after printing an error. */
bool value_parse_switch(const char *spelling, const char *text, bool *ret);

bool value_is_blank(const char *text);
