/* What is printed from the table of options. */
#pragma once

#include "options/table.h"

/** @return What --help and the man page say about the option. The caller frees it. */
char *option_description(const struct option_row *row);
void print_answer(const struct option_row *question);

/** --dump-config. */
void print_settings(char *const *command);
