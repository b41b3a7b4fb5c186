
#include "report/analysis/core/units.h"

#include <inttypes.h>
#include <stdio.h>

static struct phrase say_scaled(uint64_t amount, double step, const char *const *units)
{
	double value = (double)amount;
	size_t unit = 0;
	for (; value >= step - 0.5 && units[unit + 1]; unit++)
		value /= step;
	int decimals = 0;
	if (unit && value < 99.95)
		decimals = value < 9.995 ? 2 : 1;
	struct phrase phrase;
	snprintf(phrase.text, sizeof(phrase.text), "%.*f %s", decimals, value, units[unit]);
	return phrase;
}

struct phrase say_time(uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };
	return nanoseconds ? say_scaled(nanoseconds, 1000, units) : (struct phrase){ "0" };
}

struct phrase say_bytes(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL };
	return say_scaled(bytes, 1024, units);
}

struct phrase say_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct phrase phrase = { "" };
	for (int from = 0, to = 0; from < length; from++) {
		if (from && (length - from) % 3 == 0)
			phrase.text[to++] = ',';
		phrase.text[to++] = digits[from];
	}
	return phrase;
}

struct phrase say_share(double share)
{
	struct phrase phrase;
	snprintf(phrase.text, sizeof(phrase.text), "%.1f%%", 100 * share);
	return phrase;
}
