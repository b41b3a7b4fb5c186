/* Distinct sentences for the user, each with the number of events it explains the loss of. */
#pragma once

#include "base/string_set.h"

struct messages {
	struct string_set sentences;
	ARRAY(uint64_t) counts;
	uint64_t total;
};

void messages_add(struct messages *messages, uint64_t count, const char *text, size_t size);
void messages_printf(struct messages *messages, uint64_t count, const char *format, ...)
	PRINTF_LIKE(3);
/** The sentence with its count, if it has one; allocated. */
char *messages_line(const struct messages *messages, size_t index);
void messages_free(struct messages *messages);
