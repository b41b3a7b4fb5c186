/* How switches, units and lists are written, in options and in files of settings. */
#pragma once

#include "base/memory.h"

/** A copy of @p size bytes without the blanks around them. The caller frees it. */
char *trimmed(const char *text, size_t size);
/** Reads 1/0, yes/no, true/false or on/off, in any case. */
bool is_switch_word(const char *word, bool *ret);
/** @return The nanoseconds in a unit such as "ms"; @p unnamed for ""; 0 for an unknown one. */
uint64_t time_unit_ns(const char *name, uint64_t unnamed);

/** Appends the items between commas, blanks and line ends. Those inside pmu/.../ do not split. */
void split_list(string_list *list, const char *text);
