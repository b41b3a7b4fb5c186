/* Formats and reads numbers without stdio. Safe in the preloaded library. */
#pragma once

#include "base/util.h"

/** Like stpcpy, for a number in decimal. */
static inline char *append_number(char *end, uint64_t number)
{
	size_t digits = 1;
	for (uint64_t rest = number; rest >= 10; rest /= 10)
		digits++;
	end[digits] = '\0';
	for (size_t i = digits; i-- > 0; number /= 10)
		end[i] = (char)('0' + number % 10);
	return end + digits;
}

/** The number that a text starts with, or 0. Unlike strtoul, it leaves errno alone. */
static inline uint64_t leading_number(const char *text)
{
	uint64_t number = 0;
	for (; *text >= '0' && *text <= '9'; text++)
		number = 10 * number + (uint64_t)(*text - '0');
	return number;
}
