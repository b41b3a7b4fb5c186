#include "report/analysis/core/findings.h"

#include <stdarg.h>

#define LEAST_COST (10 * NS_PER_MS)
#define LEAST_SHARE 0.05
/* Few samples give no reliable share either. */
#define LEAST_COST_OF_LINES (50 * NS_PER_MS)
#define LEAST_SHARE_OF_LINES 0.1

bool is_worth_finding(const struct run *run, uint64_t cost)
{
	return cost >= LEAST_COST && ratio(cost, run->undisturbed_duration, 0) >= LEAST_SHARE;
}

static void add_small_finding(struct run *run, struct finding finding)
{
	size_t index = 0;
	while (index < run->small_findings.count &&
	       run->small_findings.items[index].largest.kind != finding.kind)
		index++;
	array_cover(&run->small_findings, index);
	struct small_findings *sum = &run->small_findings.items[index];
	sum->count++;
	sum->cost += finding.cost;
	if (finding.cost > sum->largest.cost) {
		free(sum->evidence);
		sum->largest = finding;
		sum->largest.evidence = sum->evidence = xstrdup(finding.evidence);
	}
}

struct finding *add_finding(struct run *run, const struct finding_kind *kind, uint64_t cost,
			    struct source_location source, const char *format, ...)
{
	bool is_large = is_worth_finding(run, cost);
	if (!is_large && (!kind->adds_up || !cost))
		return NULL;
	char evidence[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(evidence, sizeof(evidence), format, arguments);
	va_end(arguments);
	struct finding finding = { .kind = kind,
				   .evidence = is_large ? xstrdup(evidence) : evidence,
				   .source = source,
				   .cost = min_u64(cost, recorded_time(run)),
				   .rank = NO_RANK,
				   .places = 1 };
	if (!is_large) {
		add_small_finding(run, finding);
		return NULL;
	}
	array_append(&run->findings, finding);
	return &run->findings.items[run->findings.count - 1];
}

void add_finding_of_lines(struct run *run, const struct finding_kind *kind,
			  const line_amounts *lines, const char *evidence)
{
	uint64_t cost = sum_of_lines(lines);
	if (cost < LEAST_COST_OF_LINES ||
	    ratio(cost, run->undisturbed_duration, 0) < LEAST_SHARE_OF_LINES)
		return;
	double share = ratio(lines->items[0].amount, cost, 0);
	AUTO_FREE char *others =
		xasprintf(" There are %s such places, and this one has %s of the time.",
			  say_count(lines->count).text, say_share(share).text);
	struct finding *added = add_finding(run, kind, cost, lines->items[0].source, "%s%s",
					    evidence, lines->count > 1 ? others : "");
	added->places = lines->count;
}

/** A sum must cost twice as much as one place, since it takes more work to cure. */
static void add_sums(struct run *run)
{
	array_for_each (sum, &run->small_findings) {
		if (!is_worth_finding(run, sum->cost / 2))
			continue;
		struct finding *finding = add_finding(
			run, sum->largest.kind, sum->cost, sum->largest.source,
			"This is the sum of %s places that each cost little. The one above is "
			"the largest, with %s. %s",
			say_count(sum->count).text, say_time(sum->largest.cost).text,
			sum->evidence);
		if (finding)
			finding->places = sum->count;
	}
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

/** Nothing tells when a virtual machine's host took a CPU, so it may have caused any one cost. */
static void drop_those_of_host(struct run *run)
{
	size_t kept = 0;
	array_for_each (finding, &run->findings) {
		if (!run->stolen_time || finding->kind->is_outside_program ||
		    is_worth_finding(run, excess(finding->cost, run->stolen_time)))
			run->findings.items[kept++] = *finding;
		else
			free((char *)finding->evidence);
	}
	run->findings.count = kept;
}

void finish_findings(struct run *run)
{
	add_sums(run);
	drop_those_of_host(run);
	array_sort(&run->findings, compare_findings);
}
