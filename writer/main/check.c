#include "writer/main/check.h"

#include "collectors/collector.h"

static void print_row(const char *subject, const char *remedy)
{
	printf("%-4s%-30s%s\n", remedy ? "no" : "yes", subject, remedy ? remedy : "");
}

void check_print(void)
{
	print_row("file I/O", NULL);
	print_row("OpenMP through OMPT",
		  HAVE_OMPT ? NULL : "install libomp-dev, then build lo2s again");
	for (const struct collector *const *each = collector_table; *each; each++)
		if ((*each)->check)
			(*each)->check(print_row);
}
