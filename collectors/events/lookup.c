#include "collectors/events/lookup.h"

#include <stdarg.h>

bool lookup_fail(struct lookup *lookup, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!lookup->error)
		lookup->error = xstrdup(text);
	return true;
}
