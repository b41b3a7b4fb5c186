#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ERROR_LABEL "error: "

static int current_level = LOG_NORMAL;
static int diversion = -1;

void log_set_level(int level)
{
	current_level = level;
}

void log_divert(int fd)
{
	diversion = fd;
}

bool log_enabled(enum log_level level)
{
	return current_level >= (int)level;
}

__attribute__((format(printf, 3, 0))) static void print(enum log_level level, const char *label,
							const char *format, va_list arguments)
{
	if (!log_enabled(level))
		return;
	int saved_errno = errno;
	char text[4096], line[4 * sizeof(text) + 32];
	vsnprintf(text, sizeof(text), format, arguments);
	size_t length = (size_t)sprintf(line, "lo2s: %s", label);
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
		if (*byte < ' ' || *byte == 0x7f)
			length += (size_t)sprintf(line + length, "\\x%02x", *byte);
		else
			line[length++] = (char)*byte;
	}
	line[length++] = '\n';
	bool is_diverted = diversion >= 0 && strcmp(label, ERROR_LABEL) != 0 &&
			   write(diversion, line, length) == (ssize_t)length;
	/* One write, so that the lines of several ranks do not mix. */
	while (!is_diverted && write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
		;
	errno = saved_errno;
}

#define DEFINE_LOG_FUNCTION(name, level, label)                                                    \
	void name(const char *format, ...)                                                         \
	{                                                                                          \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		print(level, label, format, arguments);                                            \
		va_end(arguments);                                                                 \
	}

DEFINE_LOG_FUNCTION(log_error, LOG_QUIET, ERROR_LABEL)
DEFINE_LOG_FUNCTION(log_warning, LOG_QUIET, "warning: ")
DEFINE_LOG_FUNCTION(log_info, LOG_NORMAL, "")
DEFINE_LOG_FUNCTION(log_verbose, LOG_VERBOSE, "")
DEFINE_LOG_FUNCTION(log_debug, LOG_DEBUG, "")
