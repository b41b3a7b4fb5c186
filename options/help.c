#include "options/help.h"

#define TEXT_COLUMN 32
#define LINE_WIDTH 80

static const char introduction[] =
	"Usage: lo2s-run [options] [--] PROGRAM [arguments]\n"
	"       lo2s-run [options] -p PID\n"
	"       lo2s-run [options] -a [-p PID | [--] PROGRAM [arguments]]\n"
	"       lo2s-run --recover DIR...\n"
	"\n"
	"Records call stacks, scheduling, OpenMP and file I/O of a program and its\n"
	"descendants into one OTF2 trace.\n";

static const char closing[] =
	"\n"
	"Each setting is also a variable, for use with LD_PRELOAD=liblo2s_preload.so:\n"
	"--output-trace is LO2S_OUTPUT_TRACE. Flags win over variables.\n"
	"\n"
	"lo2s-run ends as the program did. Its own statuses are 125 for an error before\n"
	"the start, 126 for a program that cannot be run and 127 for one not found.\n";

static void print_wrapped(const char *text, int column)
{
	if (column + 2 > TEXT_COLUMN)
		column = LINE_WIDTH;
	while (*text) {
		int length = (int)strcspn(text, " ");
		if (column + 1 + length > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		int gap = column < TEXT_COLUMN ? TEXT_COLUMN - column : 1;
		column += printf("%*s%.*s", gap, "", length, text);
		text += text[length] ? length + 1 : length;
	}
	putchar('\n');
}

char *option_description(const struct option_row *row)
{
	if (row->unneeded)
		return xasprintf("No effect: %s.", row->unneeded);
	return row->initial ? xasprintf("%s Default: %s.", row->help, row->initial)
			    : xstrdup(row->help);
}

static void print_row(const struct option_row *row)
{
	if (row->section)
		printf("\n%s:\n", row->section);
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
	column += printf("--%s%s", row->shows_no ? "[no-]" : "", row->name);
	if (row->value_name)
		column += printf(" %s", row->value_name);
	AUTO_FREE char *text = option_description(row);
	print_wrapped(text, column);
}

void print_help(void)
{
	fputs(introduction, stdout);
	array_for_each (row, &option_table)
		print_row(row);
	fputs(closing, stdout);
}

void print_version(void)
{
	puts("lo2s " LO2S_VERSION "\nFeatures:" LO2S_FEATURES);
}
