#include "writer/convert/core/text.h"

#include "base/utf8.h"

#define ESCAPE_SIZE 4

/** @return The size of the character that starts the text, or 0 if it is no valid one. */
static size_t character_size(const unsigned char *text, size_t size)
{
	if (text[0] < 0x80)
		return text[0] != 0;
	char padded[UTF8_MAX_SIZE] = "";
	memcpy(padded, text, min_u64(size, sizeof(padded)));
	return utf8_decode(padded, &(uint32_t){ 0 });
}

char *text_escape(const char *text, size_t size, size_t limit)
{
	char *result = xreallocarray(NULL, min_u64(ESCAPE_SIZE * size, limit) + sizeof("..."), 1);
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 0, done = 0;
	while (done < size) {
		size_t valid = character_size(bytes + done, size - done);
		if (length + (valid ? valid : ESCAPE_SIZE) > limit)
			break;
		if (!valid)
			length += (size_t)sprintf(result + length, "\\x%02x", bytes[done++]);
		while (valid--)
			result[length++] = text[done++];
	}
	const char *ending = done < size ? "..." : "";
	memcpy(result + length, ending, strlen(ending) + 1);
	return result;
}

char *text_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	if (bytes < KIB)
		return xasprintf(COUNTED_FORMAT, COUNTED(bytes, "byte", "bytes"));
	double value = (double)bytes / KIB;
	size_t unit = 0;
	for (; value >= KIB; unit++)
		value /= KIB;
	return xasprintf("%.1f %s", value, units[unit]);
}
