#include "preload/gpu/port.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

const struct accelerator_api *tracer;
unsigned port_library_count;
static enum accelerator own_source;

bool port_open(enum accelerator source)
{
	static const enum accelerator with_library[] = { ACCELERATOR_NVIDIA, ACCELERATOR_AMD };
	accelerator_api_getter *find =
		(accelerator_api_getter *)dlsym(RTLD_DEFAULT, ACCELERATOR_API_SYMBOL);
	/* The program must not find an error of ours there. */
	dlerror();
	own_source = source;
	tracer = find ? find(ACCELERATOR_API_VERSION, source) : NULL;
	for (size_t i = 0; tracer && i < COUNT_OF(with_library); i++)
		port_library_count += find(ACCELERATOR_API_VERSION, with_library[i]) != NULL;
	return tracer;
}

void note(const char *format, ...)
{
	char sentence[1024];
	va_list values;
	va_start(values, format);
	vsnprintf(sentence, sizeof(sentence), format, values);
	va_end(values);
	tracer->message(own_source, MESSAGE_NOTE, 0, sentence);
}
