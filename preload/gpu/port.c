#include "preload/gpu/port.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

const struct accelerator_port *port;
unsigned port_library_count;
static enum accelerator own_source;

bool port_open(enum accelerator source)
{
	static const enum accelerator with_library[] = { ACCELERATOR_NVIDIA, ACCELERATOR_AMD };
	port_function *find = (port_function *)dlsym(RTLD_DEFAULT, PORT_FUNCTION);
	/* The program must not find an error of ours there. */
	dlerror();
	own_source = source;
	port = find ? find(PORT_VERSION, source) : NULL;
	for (size_t i = 0; port && i < COUNT_OF(with_library); i++)
		port_library_count += find(PORT_VERSION, with_library[i]) != NULL;
	return port;
}

void note(const char *format, ...)
{
	char sentence[1024];
	va_list values;
	va_start(values, format);
	vsnprintf(sentence, sizeof(sentence), format, values);
	va_end(values);
	port->tell(own_source, MESSAGE_NOTE, 0, sentence);
}
