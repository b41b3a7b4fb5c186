#pragma once

#include <stdint.h>

/** No text is NULL; an unknown one is empty. */
struct source_location {
	const char *file, *function;
	uint32_t line;
};

#define UNKNOWN_SOURCE ((struct source_location){ .file = "", .function = "" })
