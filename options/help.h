/* What is printed from the table of options. */
#pragma once

#include "options/table.h"

/** @return What --help and the man page say about the option. The caller frees it. */
char *option_description(const struct option_row *row);
void print_help(void);
void print_version(void);
