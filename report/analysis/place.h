#pragma once

#include <stdint.h>

/** No text is NULL; an unknown one is empty. */
struct place {
	const char *file, *function;
	uint32_t line;
};
