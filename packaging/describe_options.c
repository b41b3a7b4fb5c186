/* Run by the build: copies a template, with the table of options in place of one marked line. */
#include "collectors/options.h"
#include "options/help.h"

static void print_roff(const char *text)
{
	fputs("\\&", stdout);
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
}

static void print_paragraph(const struct option_row *row)
{
	if (row->section)
		printf(".SS %s\n", row->section);
	fputs(".TP\n\\fB", stdout);
	if (row->letter)
		printf("\\-%c\\fR, \\fB", row->letter);
	print_roff(row->shows_no ? "--[no-]" : "--");
	print_roff(row->name);
	if (row->value_name) {
		fputs(" \\fI", stdout);
		print_roff(row->value_name);
	}
	puts("\\fR");
	AUTO_FREE char *text = option_description(row);
	print_roff(text);
	putchar('\n');
}

/** One pattern of a bash `case` for each option that is followed by a value. */
static void print_value_case(const struct option_row *row)
{
	if (!row->value_name)
		return;
	printf("\t--%s", row->name);
	if (row->letter)
		printf(" | -%c", row->letter);
	printf(") echo '%s'", row->value_name);
	for (const struct keyword *keyword = row->keywords; keyword && keyword->name; keyword++)
		printf(" %s", keyword->name);
	puts(" ;;");
}

static void print_flags(const struct option_row *row)
{
	printf("\t\t--%s\n", row->name);
	if (row->shows_no)
		printf("\t\t--no-%s\n", row->name);
}

static const struct {
	const char *mark;
	void (*print)(const struct option_row *row);
} parts[] = {
	{ "@PARAGRAPHS@", print_paragraph },
	{ "@VALUE_CASES@", print_value_case },
	{ "@FLAGS@", print_flags },
};

static void print_line(const char *line)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (!strstr(line, parts[i].mark))
			continue;
		array_for_each (row, &option_table)
			parts[i].print(row);
		return;
	}
	fputs(line, stdout);
}

int main(void)
{
	option_table_build(option_groups);
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	while (getline(&line, &size, stdin) > 0)
		print_line(line);
	return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
