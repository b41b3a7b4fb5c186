#include "base/shell_word.h"

#include "base/memory.h"

#define ESCAPE_SIZE 4

static bool is_control(char letter)
{
	return (unsigned char)letter < ' ' || letter == 0x7f;
}

char *shell_word(const char *path)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.,:/@%=";
	const char *prefix = path[0] == '-' ? "./" : "";
	if (*path && !path[strspn(path, plain)])
		return xasprintf("%s%s", prefix, path);

	/* Only $'...' can spell a control character. */
	bool has_controls = false;
	for (const char *letter = path; *letter; letter++)
		has_controls |= is_control(*letter);
	AUTO_FREE char *inner = xcalloc(strlen(path) + 1, ESCAPE_SIZE);
	for (char *end = inner; *path; path++) {
		if (is_control(*path))
			end += sprintf(end, "\\%03o", (unsigned char)*path);
		else if (*path == '\'')
			end = stpcpy(end, has_controls ? "\\'" : "'\\''");
		else if (*path == '\\' && has_controls)
			end = stpcpy(end, "\\\\");
		else
			*end++ = *path;
	}
	return xasprintf("%s'%s%s'", has_controls ? "$" : "", prefix, inner);
}
