#include "report/output/terminal.h"

#include <locale.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/utf8.h"

#define ELLIPSIS "..."
enum {
	DEFAULT_WIDTH = 80,
	LEAST_WIDTH = 40,
	LEAST_NAME_WIDTH = 12,
	NAME_INDENT = 4,
	TEXT_SIZE = 4096,
};

struct terminal terminal_of(FILE *output)
{
	struct terminal terminal = { .output = output, .width = DEFAULT_WIDTH };
	struct winsize size;
	if (ioctl(fileno(output), TIOCGWINSZ, &size))
		return terminal;
	if (size.ws_col)
		terminal.width = max_u64(size.ws_col, LEAST_WIDTH);
	const char *type = getenv("TERM"), *no_color = getenv("NO_COLOR");
	terminal.has_style = type && strcmp(type, "dumb") != 0 && !(no_color && *no_color);
	return terminal;
}

static bool is_control(uint32_t code)
{
	bool changes_direction =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return code < ' ' || (code >= 0x7f && code < 0xa0) || changes_direction;
}

char *printable(const char *text)
{
	char *result = xcalloc(strlen(text) + 1, sizeof("\\xNN") - 1), *end = result;
	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);
		if (length && !is_control(code)) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += snprintf(end, sizeof("\\xNN"), "\\x%02x", (unsigned char)*text++);
		}
	}
	return result;
}

static size_t columns_of(uint32_t code)
{
	if (code < 0x80)
		return 1;
	/* The report is UTF-8 whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	int columns = wcwidth((wchar_t)code);
	return columns < 0 ? 1 : (size_t)columns;
}

size_t width_of(const char *text)
{
	size_t width = 0;
	for (uint32_t code; *text; width += columns_of(code))
		text += max_u64(utf8_decode(text, &code), 1);
	return width;
}

/** @return The end of the longest beginning that fits. */
static const char *advance(const char *text, size_t width)
{
	while (*text) {
		uint32_t code;
		size_t length = max_u64(utf8_decode(text, &code), 1);
		if (columns_of(code) > width)
			break;
		width -= columns_of(code);
		text += length;
	}
	return text;
}

static void put_shortened(FILE *output, const char *text, size_t room)
{
	AUTO_FREE char *safe = printable(text);
	size_t width = width_of(safe);
	if (width <= room) {
		fputs(safe, output);
		return;
	}
	size_t kept = room - strlen(ELLIPSIS), head = kept * 2 / 5;
	const char *tail = advance(safe, width - (kept - head));
	if (width_of(tail) > kept - head)
		tail = advance(tail, 2);
	fprintf(output, "%.*s" ELLIPSIS "%s", (int)(advance(safe, head) - safe), safe, tail);
}

void put_heading(const struct terminal *terminal, const char *text)
{
	fputs(terminal->has_style ? "\n\033[1m" : "\n", terminal->output);
	put_shortened(terminal->output, text, terminal->width);
	fputs(terminal->has_style ? "\033[0m\n" : "\n", terminal->output);
}

size_t room_after(const struct terminal *terminal, const char *figures)
{
	size_t used = width_of(figures);
	return max_u64(terminal->width, used + LEAST_NAME_WIDTH) - used;
}

void put_row(const struct terminal *terminal, const char *figures, const char *name)
{
	AUTO_FREE char *safe = printable(name);
	size_t width = width_of(safe), room = room_after(terminal, figures);
	if (width > room && width + NAME_INDENT <= terminal->width) {
		size_t length = strlen(figures);
		while (length && figures[length - 1] == ' ')
			length--;
		fprintf(terminal->output, "%.*s\n%*s%s\n", (int)length, figures,
			(int)(terminal->width - width), "", safe);
		return;
	}
	fputs(figures, terminal->output);
	put_shortened(terminal->output, name, room);
	fputc('\n', terminal->output);
}

void put_hanging(const struct terminal *terminal, const char *label, const char *text)
{
	AUTO_FREE char *safe = printable(text);
	size_t indent = strlen(label);
	for (const char *line = safe; *line; line += strspn(line, " ")) {
		const char *end = advance(line, terminal->width - indent);
		const char *space = *end ? memrchr(line, ' ', (size_t)(end - line) + 1) : NULL;
		if (space && space > line)
			end = space;
		fprintf(terminal->output, "%*s%.*s\n", (int)indent, line == safe ? label : "",
			(int)(end - line), line);
		line = end;
	}
}

void put_paragraph(const struct terminal *terminal, size_t indent, const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	AUTO_FREE char *label = xasprintf("%*s", (int)indent, "");
	put_hanging(terminal, label, text);
}
