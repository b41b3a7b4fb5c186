/* A run beside its baseline. Functions and regions are matched by name. */
#include "report/analysis/core/short_names.h"
#include "report/analysis/openmp/openmp.h"
#include "report/analysis/profile/cells.h"

enum side {
	CURRENT,
	BASELINE,
	SIDES,
};

struct function_pair {
	const char *name, *file;
	uint64_t self[SIDES], total[SIDES];
	uint64_t work[SIDES]; /**< The first without waiting. */
	uint64_t change;
};

struct region_pair {
	const char *name;
	const struct parallel_region *region[SIDES]; /**< NULL on a side that lacks it. */
	uint64_t time[SIDES], change;
};

typedef ARRAY(struct function_pair) function_pairs;
typedef ARRAY(struct region_pair) region_pairs;

static uint64_t distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

static bool measures_agree(const struct run *current, const struct run *baseline)
{
	if (is_time(current->measure) && is_time(baseline->measure))
		return true;
	return current->measure == baseline->measure &&
	       !strcmp(current->trace->sample_event, baseline->trace->sample_event);
}

static function_pairs match_functions(const struct run *const *runs)
{
	function_pairs pairs = { 0 };
	if (!measures_agree(runs[CURRENT], runs[BASELINE]))
		return pairs;
	struct string_set keys = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (function, &profile_of(runs[side])->functions) {
			/* An edit moves lines, and another build has another folder. */
			AUTO_FREE char *key =
				xasprintf("%s\n%s", function->name, base_name(function->file));
			uint32_t i = string_set_add(&keys, key, strlen(key));
			array_cover(&pairs, i);
			struct function_pair *pair = &pairs.items[i];
			pair->name = function->name;
			pair->file = pair->file ? pair->file : function->file;
			pair->self[side] += function->self.amount;
			pair->total[side] += function->total.amount;
			pair->work[side] += function->self.amount - function->waiting;
			pair->change = distance(pair->work[CURRENT], pair->work[BASELINE]);
		}
	}
	string_set_free(&keys);
	array_sort_by(&pairs, change);
	return pairs;
}

static region_pairs match_regions(const struct run *const *runs)
{
	region_pairs pairs = { 0 };
	struct string_set names = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (region, &openmp_of(runs[side])->regions) {
			uint32_t i = string_set_add(&names, region->name, strlen(region->name));
			array_cover(&pairs, i);
			struct region_pair *pair = &pairs.items[i];
			pair->name = region->name;
			if (!pair->region[side])
				pair->region[side] = region;
			pair->time[side] = pair->region[side]->time;
			pair->change = distance(pair->time[CURRENT], pair->time[BASELINE]);
		}
	}
	string_set_free(&names);
	array_sort_by(&pairs, change);
	return pairs;
}

static void describe_baseline(struct row *row, const void *item)
{
	const struct run *baseline = item;
	double speedup = ratio(recorded_time(baseline), recorded_time(row->run), 1);
	row_field(row, "command", AS_STRING(baseline->trace->description));
	row_field(row, "duration", AS_TIME(baseline->duration));
	row_field(row, "lost_events", AS_COUNT(baseline->trace->lost_events));
	row_field(row, "cpu_time", value_if(baseline->cpu_time, AS_TIME(baseline->cpu_time)));
	row_field(row, "other_work", AS_TIME(baseline->other_work));
	row_field(row, "threads", AS_COUNT(baseline->listed_threads));
	row_field(row, "speedup", AS_NUMBER(speedup));
}

static void add_summary(struct run *run, const struct run *baseline)
{
	add_record(run, "baseline", baseline, describe_baseline);
	struct table *table = run_add_table(run, NULL, "Against the baseline", (struct table){ 0 });
	size_t threads = run->listed_threads, threads_before = baseline->listed_threads;
	uint64_t time = recorded_time(run), time_before = recorded_time(baseline);
	table_add_note(table, "Speedup %.2f: from %s with %zu thread%s to %s with %zu.",
		       ratio(time_before, time, 1), say_time(time_before).text, threads_before,
		       plural(threads_before), say_time(time).text, threads);
	if (baseline->other_work)
		table_add_note(
			table,
			"Other work on the node cost the baseline %s, which raises the speedup.",
			say_time(baseline->other_work).text);
	if (run->other_work)
		table_add_note(table,
			       "Other work on the node cost this run %s, which lowers the speedup.",
			       say_time(run->other_work).text);
	if (!measures_agree(run, baseline))
		table_add_note(
			table,
			"Functions are not compared, as the runs have sampled different events.");
	if (baseline->trace->lost_events)
		table_add_note(table, "Lost events in the baseline: %s.",
			       say_count(baseline->trace->lost_events).text);
}

static struct value as_change(uint64_t now, uint64_t before)
{
	return (struct value){ .type = VALUE_TIME_CHANGE, .number = (double)now - (double)before };
}

static void add_change_to_text(struct row *row, uint64_t now, uint64_t before,
			       struct value difference)
{
	const char *text =
		row_text(row, "%c%s", now > before ? '+' : '-', say_value(difference).text);
	row_text_column(row, "change", 9, value_if(now != before, AS_STRING(text)));
}

static void describe_function(struct row *row, const void *item)
{
	const struct function_pair *pair = item;
	const struct run *run = row->run;
	struct value change = as_change(pair->self[CURRENT], pair->self[BASELINE]);
	row_detail(row, "name", "Function", AS_STRING(pair->name));
	row_field(row, "file", AS_STRING(pair->file));
	row_amount(row, "self_time", "self_count", "Self", pair->self[CURRENT]);
	row_amount(row, "baseline_self_time", "baseline_self_count", "Baseline self",
		   pair->self[BASELINE]);
	row_detail(row, NULL, "Change", is_time(run->measure) ? change : AS_NUMBER(change.number));
	row_amount(row, "total_time", "total_count", "Total", pair->total[CURRENT]);
	row_amount(row, "baseline_total_time", "baseline_total_count", "Baseline total",
		   pair->total[BASELINE]);

	uint64_t now = pair->work[CURRENT], before = pair->work[BASELINE];
	row_text_column(row, "baseline", 9, as_short_amount(run, before));
	row_text_column(row, "now", 9, as_short_amount(run, now));
	add_change_to_text(row, now, before, as_short_amount(run, pair->change));
	row->label.part = pair->name;
	row->is_minor = now == before;
}

static void describe_region(struct row *row, const void *item)
{
	static const struct parallel_region absent;
	const struct region_pair *pair = item;
	bool is_now = pair->region[CURRENT], is_before = pair->region[BASELINE];
	const struct parallel_region *now = is_now ? pair->region[CURRENT] : &absent;
	const struct parallel_region *before = is_before ? pair->region[BASELINE] : &absent;
	struct value balance = AS_SHARE(efficiencies_of(&now->times).load_balance);
	struct value balance_before = AS_SHARE(efficiencies_of(&before->times).load_balance);
	row_detail(row, "name", "Parallel region", AS_STRING(pair->name));
	row_detail(row, "time", "Time", value_if(is_now, AS_TIME(now->time)));
	row_detail(row, "baseline_time", "Baseline time",
		   value_if(is_before, AS_TIME(before->time)));
	row_detail(row, NULL, "Change", as_change(now->time, before->time));
	row_detail(row, "load_balance", "Load balance", value_if(is_now, balance));
	row_detail(row, "baseline_load_balance", "Baseline balance",
		   value_if(is_before, balance_before));
	row_field(row, "instances", value_if(is_now, AS_COUNT(now->instances)));
	row_field(row, "baseline_instances", value_if(is_before, AS_COUNT(before->instances)));

	struct value speedup = AS_FORMATTED(ratio(before->time, now->time, 1), "%.2f");
	row_text_column(row, "baseline", 9, AS_TIME(before->time));
	row_text_column(row, "now", 9, AS_TIME(now->time));
	add_change_to_text(row, now->time, before->time, AS_TIME(pair->change));
	row_text_column(row, "speedup", 8, value_if(now->time && before->time, speedup));
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	if (!run->baseline)
		return;
	const struct run *runs[SIDES] = { [CURRENT] = run, [BASELINE] = run->baseline };
	function_pairs by_function = match_functions(runs);
	region_pairs by_region = match_regions(runs);
	add_summary(run, run->baseline);
	const char *title = title_with_measure(run, "Functions against the baseline");
	struct table *functions =
		add_table(run, "baseline.functions", title, &by_function, describe_function);
	functions->label_heading = xasprintf("function, by self %s of all threads",
					     is_time(run->measure) ? "time" : "count");
	functions->is_excerpt = true;
	struct table *regions = add_table(run, "baseline.regions", "Regions against the baseline",
					  &by_region, describe_region);
	functions->text_title = regions->text_title = "";
}

const struct analysis comparison_analysis = { .add_tables = add_tables };
