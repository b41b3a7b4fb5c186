/* Undoes what editors and other systems do to a text file. */
#include <errno.h>
#include <iconv.h>

#include "collectors/system_counters/config.h"

#define MAX_CONFIG_MIB 1
#define MAX_CONFIG_BYTES (MAX_CONFIG_MIB * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

size_t config_line_at(const char *text, const char *position)
{
	size_t line = 1;
	for (; text < position; text++)
		if (*text == '\n')
			line++;
	return line;
}

/** What cannot be converted ends the result with a zero that counts towards its size. */
static char *from_utf16(char *bytes, size_t *size)
{
	size_t room = 2 * *size;
	char *text = xcalloc(room + 2, 1), *end = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter != -1) {
		iconv(converter, &bytes, size, &end, &room);
		iconv_close(converter);
	}
	bool has_rest = *size;
	*size = (size_t)(end - text) + (has_rest ? 1 : 0);
	return text;
}

/** @return The length of what is left. It ends at the first zero. */
static size_t simplify(char *text)
{
	static const struct {
		const char *from, *to;
	} changes[] = { { "\r\r\n", "\n" },	 { "\r\n", "\n" },    { "\r", "\n" },
			{ BYTE_ORDER_MARK, "" }, { "\xc2\xa0", " " }, { "\xe2\x80\x8b", "" },
			{ "\x1a", "" } };
	char *to = text;
	for (const char *from = text; *from;) {
		size_t i = 0;
		while (i < COUNT_OF(changes) &&
		       strncmp(from, changes[i].from, strlen(changes[i].from)))
			i++;
		if (i == COUNT_OF(changes)) {
			*to++ = *from++;
			continue;
		}
		from += strlen(changes[i].from);
		to = mempcpy(to, changes[i].to, strlen(changes[i].to));
	}
	*to = '\0';
	return (size_t)(to - text);
}

char *config_read_text(struct system_config *config, const char *path)
{
	struct config_place place = { path, 0 };
	AUTO_FREE char *bytes = xcalloc(MAX_CONFIG_BYTES + 1, 1);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	size_t size = file ? fread(bytes, 1, MAX_CONFIG_BYTES + 1, file) : 0;
	if (!file || ferror(file)) {
		config_fail(config, place, "cannot read it: %s; check its name and permissions",
			    strerror(errno));
		return NULL;
	}
	if (size > MAX_CONFIG_BYTES) {
		config_fail(config, place, "it is larger than %d MiB; is it the right file?",
			    MAX_CONFIG_MIB);
		return NULL;
	}
	bool is_utf16 = !memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2);
	char *text = is_utf16 ? from_utf16(bytes, &size) : xmemdup(bytes, size);
	bool is_text = strlen(text) == size;
	size = simplify(text);
	if (is_text)
		return text;
	place.line = config_line_at(text, text + size);
	config_fail(config, place,
		    "this is not text in UTF-8, or in UTF-16 with a byte order mark; save the file "
		    "as UTF-8");
	free(text);
	return NULL;
}
