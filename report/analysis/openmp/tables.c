/* The efficiencies, the parallel regions, and the code that threads waited for. */
#include "report/analysis/core/user_code.h"
#include "report/analysis/openmp/state.h"

#define MOST_WAITS 5

struct efficiency {
	const char *name, *meaning;
	double value;
};

static void describe_totals(struct row *row, const void *item)
{
	const struct openmp_results *results = item;
	struct efficiencies all = efficiencies_of(&results->times);
	row_field(row, "threads", AS_COUNT(results->threads));
	row_field(row, "parallel_efficiency", AS_SHARE(all.parallel));
	row_field(row, "serialization", AS_SHARE(all.serialization));
	row_field(row, "load_balance", AS_SHARE(all.load_balance));
	row_field(row, "scheduling", AS_SHARE(all.scheduling));
	row_field(row, "lock_wait", AS_TIME(results->lock_wait));
	row_field(row, "barrier_wait", AS_TIME(results->barrier_wait));
	row_field(row, "preempted", AS_TIME(results->preempted));
	row_field(row, "tasks", AS_COUNT(results->tasks));
}

static void describe_efficiency(struct row *row, const void *item)
{
	const struct efficiency *efficiency = item;
	row_detail(row, NULL, "Meaning", AS_STRING(efficiency->meaning));
	row_text_column(row, "efficiency", -20, AS_STRING(efficiency->name));
	row_text_column(row, "value", 4, AS_FORMATTED(efficiency->value, "%.2f"));
}

/** The page has them in its header. */
static void add_efficiencies(struct run *run, const struct openmp_results *results)
{
	struct efficiencies all = efficiencies_of(&results->times);
	const struct efficiency rows[] = {
		{ "Parallel efficiency", "the share of thread time that is useful", all.parallel },
		{ "= serialization", "lowered by time outside parallel regions",
		  all.serialization },
		{ "x load balance", "lowered by uneven work inside them", all.load_balance },
		{ "x scheduling", "lowered by waits that all threads share", all.scheduling },
	};
	struct table table = {
		.items = xmemdup(rows, sizeof(rows)),
		.count = COUNT_OF(rows),
		.item_size = sizeof(*rows),
		.describe = describe_efficiency,
		.skips_page = true,
		.has_no_header = true,
	};
	AUTO_FREE char *tasks =
		xasprintf(", %s task%s", say_count(results->tasks).text, plural(results->tasks));
	const char *title = xasprintf("OpenMP: %u thread%s%s", results->threads,
				      plural(results->threads), results->tasks ? tasks : "");
	uint64_t preempted = results->preempted / results->threads;
	if (preempted > recorded_time(run) / 100)
		table_add_note(
			&table,
			"These leave out %s in which threads were preempted or held up by lo2s.",
			say_time(preempted).text);
	run_add_table(run, NULL, title, table);
}

static void describe_region(struct row *row, const void *item)
{
	const struct parallel_region *region = item;
	double balance = efficiencies_of(&region->times).load_balance;
	row_detail(row, "name", "Parallel region", AS_STRING(region->name));
	row_source(row, region->source);
	row_field(row, "function", AS_STRING(region->source.function));
	row_detail(row, "load_balance", "Load balance", AS_BAR(balance));
	row_column(row, "time", "Time", 8, AS_TIME(region->time));
	row_column(row, "instances", "Runs", 9, AS_COUNT(region->instances));
	row_column(row, "threads", "Threads", 7, AS_COUNT(region->threads));
	row_detail(row, "barrier_wait", "Barrier wait", AS_TIME(region->barrier_wait));
	row_detail(row, "lock_wait", "Lock wait", AS_TIME(region->lock_wait));
	row_text_column(row, "balance", 7, AS_FORMATTED(balance, "%.2f"));
	row_text_column(row, "barriers", 8, AS_TIME(region->barrier_wait));
	row_text_column(row, "locks", 8, AS_TIME(region->lock_wait));
	const char *at = strchr(region->name, '@');
	if (region->source.line)
		row->label.before = file_and_line(row, region->source, "");
	else
		row->label.part = at ? at + 1 : region->name;
}

static void describe_wait(struct row *row, const void *item)
{
	const struct wait *wait = item;
	row_source(row, wait->source);
	row_detail(row, "function", "Function", AS_STRING(wait->source.function));
	row_column(row, "time", "Waited", 9, AS_TIME(wait->time));
	row_column(row, "kind", "At", -7, AS_STRING(wait->kind));
	row->label.before = file_and_line(row, wait->source, "  ");
	row->label.part = wait->source.function;
	const struct wait *longest = row->table->items;
	row->is_minor = wait->time < longest->time / 100;
}

static void explain_low_efficiency(struct table *table, const struct openmp_results *results)
{
	const struct openmp_times *all = &results->times;
	if (all->outside >= max_u64(all->imbalance, all->least_idle)) {
		table_add_note(
			table,
			"The efficiency is low mostly because all but one thread are idle outside "
			"parallel regions, "
			"for %s each. The wall-clock time and the lines show what goes on then.",
			say_time(all->outside / max_u64(results->threads - 1, 1)).text);
		return;
	}
	bool is_uneven = all->imbalance >= all->least_idle;
	const struct parallel_region *worst = results->regions.items;
	array_for_each (region, &results->regions)
		if (is_uneven ? region->times.imbalance > worst->times.imbalance
			      : region->times.least_idle > worst->times.least_idle)
			worst = region;
	AUTO_FREE char *place = describe_source(worst->source);
	table_add_note(
		table,
		"The efficiency is low mostly because %s. The region in %s has %s of that loss.",
		is_uneven ? "threads wait for others that have more work"
			  : "all threads wait in turn, for locks or at many barriers",
		place,
		say_share(is_uneven ? ratio(worst->times.imbalance, all->imbalance, 0)
				    : ratio(worst->times.least_idle, all->least_idle, 0))
			.text);
}

void openmp_add_tables(struct state *openmp, struct run *run)
{
	const struct openmp_results *results = &openmp->results;
	if (results->threads)
		add_efficiencies(run, results);
	add_record(run, "openmp", results, describe_totals);
	struct table *regions = add_table(run, "openmp.regions", "OpenMP regions",
					  &results->regions, describe_region);
	regions->page_id = "regions";
	regions->line_note = "region";
	if (results->regions.count && efficiencies_of(&results->times).parallel < LOW_EFFICIENCY)
		explain_low_efficiency(regions, results);
	struct table *waits = add_table(run, "openmp.waits", "Code that other threads waited for",
					&results->waits, describe_wait);
	waits->label_heading = "code that the others waited for";
	waits->line_note = "others waited";
	waits->text_rows = MOST_WAITS;
	waits->is_excerpt = true;
	regions->text_title = waits->text_title = "";
	regions->skips_text = waits->skips_text = !results->threads;
}
