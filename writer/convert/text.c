#include "writer/convert/text.h"

#define ESCAPE_SIZE 4

/** @return The size of the character that starts the text, or 0 if it is no valid one. */
static size_t character_size(const unsigned char *text, size_t size)
{
	if (text[0] < 0x80)
		return text[0] != 0;
	size_t needed = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	if (text[0] < 0xc0 || text[0] > 0xf4 || size < needed)
		return 0;
	uint32_t code = text[0] & (0x7fU >> needed);
	for (size_t i = 1; i < needed; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < smallest[needed] || code > 0x10ffff || surrogate ? 0 : needed;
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
