#include "report/analysis/core/findings.h"

#include <stdarg.h>

#define LEAST_COST (10 * NS_PER_MS)
#define LEAST_SHARE 0.05

bool is_worth_finding(const struct run *run, uint64_t cost)
{
	return cost >= LEAST_COST && ratio(cost, run->undisturbed_duration, 0) >= LEAST_SHARE;
}

void add_finding(struct run *run, const struct finding_kind *kind, uint64_t cost,
		 struct source_location source, const char *format, ...)
{
	if (!is_worth_finding(run, cost))
		return;
	char evidence[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(evidence, sizeof(evidence), format, arguments);
	va_end(arguments);
	array_append(&run->findings, (struct finding){ .kind = kind,
						       .evidence = xstrdup(evidence),
						       .source = source,
						       .cost = min_u64(cost, recorded_time(run)),
						       .rank = NO_RANK });
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (a->kind->is_outside_program != b->kind->is_outside_program)
		return a->kind->is_outside_program ? 1 : -1;
	if (a->is_summary != b->is_summary)
		return a->is_summary ? 1 : -1;
	return descending(a->cost, b->cost);
}

void sort_findings(struct run *run)
{
	array_sort(&run->findings, compare_findings);
}
