/*
 * Messages for the user: one line each on standard error, starting with "lo2s: ". Control
 * characters are escaped, so a file name cannot drive the terminal. All keep errno.
 */
#pragma once

#include "base/util.h"

enum log_level {
	LOG_QUIET = -1, /**< Errors and warnings only. */
	LOG_NORMAL,
	LOG_VERBOSE,
	LOG_DEBUG,
};

void log_set_level(int level);
bool log_enabled(enum log_level level);
/** All but errors go to this descriptor from now on, for as long as it takes them. */
void log_divert(int fd);

/** Something failed. Name the cause and the remedy. */
void log_error(const char *format, ...) PRINTF_LIKE(1);
/** The same, for a function that returns whether it has succeeded. @return false. */
#define log_fail(...) (log_error(__VA_ARGS__), false)
/** The trace lacks something that the user would expect. */
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_verbose(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);
