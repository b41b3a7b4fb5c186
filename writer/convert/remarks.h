/* Distinct sentences for the user, each with the number of events it explains the loss of. */
#pragma once

#include "base/string_set.h"

struct remarks {
	struct string_set sentences;
	ARRAY(uint64_t) counts;
	uint64_t total;
};

void remarks_add(struct remarks *remarks, uint64_t count, const char *text, size_t size);
void remarks_printf(struct remarks *remarks, uint64_t count, const char *format, ...)
	PRINTF_LIKE(3);
/** The sentence with its count, if it has one; allocated. */
char *remarks_line(const struct remarks *remarks, size_t index);
void remarks_free(struct remarks *remarks);
