/* Instructions per cycle and miss rates, from the names of the events. */
#include <math.h>

#include "report/analysis/counters/counters.h"

static const struct {
	const char *name, *dividend, *divisor;
	enum column_kind kind;
} known_quotients[] = {
	{ "IPC", "instructions", "cycles", COLUMN_QUOTIENT },
	{ "IPC", "instructions", "cpu-cycles", COLUMN_QUOTIENT },
	{ "IPC", "PAPI_TOT_INS", "PAPI_TOT_CYC", COLUMN_QUOTIENT },
	{ "cache miss rate", "cache-misses", "cache-references", COLUMN_SHARE },
	{ "branch miss rate", "branch-misses", "branches", COLUMN_SHARE },
	{ "branch miss rate", "branch-misses", "branch-instructions", COLUMN_SHARE },
	{ "branch miss rate", "PAPI_BR_MSP", "PAPI_BR_CN", COLUMN_SHARE },
	{ "branch miss rate", "PAPI_BR_MSP", "PAPI_BR_INS", COLUMN_SHARE },
	{ "L1 miss rate", "PAPI_L1_DCM", "PAPI_L1_DCA", COLUMN_SHARE },
	{ "L2 miss rate", "PAPI_L2_TCM", "PAPI_L2_TCA", COLUMN_SHARE },
	{ "L3 miss rate", "PAPI_L3_TCM", "PAPI_L3_TCA", COLUMN_SHARE },
};

/** "cpu/cycles/u" has the core "cycles". Two events compare only if the rest is the same. */
struct spelling {
	const char *text;
	size_t start, length;
};

static struct spelling spelling_of(const char *name)
{
	const char *slash = strchr(name, '/');
	size_t start = slash ? (size_t)(slash - name) + 1 : 0;
	return (struct spelling){ name, start, strcspn(name + start, ":/") };
}

static size_t find_column(const struct counter_results *results, const char *name)
{
	size_t i = 0;
	while (i < results->columns.count && strcasecmp(results->columns.items[i].name, name) != 0)
		i++;
	return i;
}

size_t counter_column_of(const struct counter_results *results, const char *event)
{
	size_t i = 0;
	for (; i < results->columns.count; i++) {
		struct spelling spelt = spelling_of(results->columns.items[i].name);
		if (spelt.length == strlen(event) &&
		    !strncasecmp(spelt.text + spelt.start, event, spelt.length))
			break;
	}
	return i;
}

static void add_quotient(struct counter_results *results, size_t dividend, const char *divisor_core,
			 const char *name, enum column_kind kind)
{
	struct spelling spelt = spelling_of(results->columns.items[dividend].name);
	AUTO_FREE char *wanted = xasprintf("%.*s%s%s", (int)spelt.start, spelt.text, divisor_core,
					   spelt.text + spelt.start + spelt.length);
	size_t divisor = find_column(results, wanted), count = results->columns.count;
	if (divisor < count && find_column(results, name) == count)
		array_append(&results->columns, (struct counter_column){ .name = xstrdup(name),
									 .unit = "",
									 .kind = kind,
									 .dividend = dividend,
									 .divisor = divisor });
}

void counters_add_quotients(struct counter_results *results)
{
	for (size_t i = 0, totals = results->columns.count; i < totals; i++) {
		struct spelling spelt = spelling_of(results->columns.items[i].name);
		AUTO_FREE char *core = xmemdup(spelt.text + spelt.start, spelt.length);
		for (size_t j = 0; j < COUNT_OF(known_quotients); j++) {
			if (!strcasecmp(core, known_quotients[j].dividend))
				add_quotient(results, i, known_quotients[j].divisor,
					     known_quotients[j].name, known_quotients[j].kind);
		}
		/* LLC-load-misses goes with LLC-loads, and so for every cache. */
		char *ending = strrchr(core, '-');
		if (!ending || strcasecmp(ending, "-misses") != 0)
			continue;
		*ending = '\0';
		AUTO_FREE char *accesses =
			xasprintf("%s%s", core, strcasestr(core, "prefetch") ? "es" : "s");
		AUTO_FREE char *name = xasprintf("%s miss rate", core);
		add_quotient(results, i, accesses, name, COLUMN_SHARE);
	}
}

static double total(const struct counter_row *row, size_t column)
{
	return column < row->totals.count ? row->totals.items[column] : NAN;
}

double counter_value(const struct counter_results *results, const struct counter_row *row,
		     size_t column)
{
	const struct counter_column *about = &results->columns.items[column];
	if (about->kind == COLUMN_TOTAL)
		return total(row, column);
	double divisor = total(row, about->divisor);
	return divisor > 0 ? total(row, about->dividend) / divisor : NAN;
}
