/* Prints without stdio, unless the program has replaced its standard error. */
#pragma once

#include "base/util.h"

bool stderr_is_original(void);
void print_text(const char *text, size_t size);
/** @param error An errno, or 0. */
void print_error(const char *cause, int error);
