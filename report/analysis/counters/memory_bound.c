/* Functions that wait for main memory. */
#include "report/analysis/core/findings.h"
#include "report/analysis/counters/counters.h"
#include "report/analysis/wall_clock.h"

/** Code whose data is in the caches completes at least about this many instructions in a cycle. */
#define FAIR_IPC 1.5
#define LOW_IPC 0.75
/** Of the last cache, for each instruction. Each takes some hundred cycles. */
#define MANY_MISSES 0.005

static const struct finding_kind memory_bound_kind = {
	.name = "memory_bound",
	.title = "Waiting for memory",
	.advice = "Go through the data in the order in which it is stored, or in blocks that fit "
		  "into the cache. Smaller types help too.",
};

static size_t first_column(const struct counter_results *results, const char *const *events)
{
	size_t column = results->columns.count;
	for (; *events && column == results->columns.count; events++)
		column = counter_column_of(results, *events);
	return column;
}

#define FIRST_COLUMN(results, ...) first_column(results, (const char *const[]){ __VA_ARGS__, NULL })

static void judge(struct run *run, const char *function, double ipc, double misses)
{
	const context_amounts *times = wall_times_of(run);
	AUTO_ARRAY context_amounts stalled = { 0 };
	/* A row has the very string of its region. */
	for (uint32_t i = 0; i < times->count; i++)
		if (times->items[i] && name_of(run, i) == function)
			add_to_context(&stalled, i, scale(times->items[i], 1 - ipc / FAIR_IPC));
	AUTO_ARRAY line_amounts lines = sum_by_user_line(run, &stalled);
	AUTO_FREE char *evidence = xasprintf(
		"%.200s completes %.2f instructions in a cycle, and misses the last cache %.0f "
		"times in 1,000 "
		"instructions. The cost is its time beyond that at %.1f instructions in a cycle.",
		function, ipc, 1000 * misses, FAIR_IPC);
	add_finding_of_lines(run, &memory_bound_kind, &lines, evidence);
}

void counters_find_memory_bound(struct run *run, const struct counter_results *results)
{
	size_t ipc = FIRST_COLUMN(results, "IPC"),
	       instructions = FIRST_COLUMN(results, "instructions", "PAPI_TOT_INS");
	size_t misses = FIRST_COLUMN(results, "cache-misses", "LLC-load-misses", "PAPI_L3_TCM");
	if (ipc == results->columns.count || misses == results->columns.count)
		return;
	array_for_each (row, &results->tables[BY_FUNCTION]) {
		double rate = counter_value(results, row, misses) /
			      counter_value(results, row, instructions);
		double own_ipc = counter_value(results, row, ipc);
		if (own_ipc > 0 && own_ipc < LOW_IPC && rate >= MANY_MISSES)
			judge(run, row->name, own_ipc, rate);
	}
}
