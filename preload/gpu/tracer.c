#include "preload/gpu/tracer.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

const struct accelerator_api *tracer;
unsigned tracer_library_count;
static enum accelerator own_accelerator;

bool tracer_connect(enum accelerator accelerator)
{
	static const enum accelerator with_library[] = { ACCELERATOR_NVIDIA, ACCELERATOR_AMD };
	accelerator_api_getter *find =
		(accelerator_api_getter *)dlsym(RTLD_DEFAULT, ACCELERATOR_API_SYMBOL);
	/* The program must not find an error of ours there. */
	dlerror();
	own_accelerator = accelerator;
	tracer = find ? find(ACCELERATOR_API_VERSION, accelerator) : NULL;
	for (size_t i = 0; tracer && i < COUNT_OF(with_library); i++) {
		if (find(ACCELERATOR_API_VERSION, with_library[i]))
			tracer_library_count++;
	}
	return tracer;
}

void tracer_note(const char *format, ...)
{
	char sentence[1024];
	va_list values;
	va_start(values, format);
	vsnprintf(sentence, sizeof(sentence), format, values);
	va_end(values);
	tracer->message(own_accelerator, MESSAGE_NOTE, 0, sentence);
}
