/* A run beside its baseline. An edit moves lines, so nothing is matched by its line alone. */
#include "report/analysis/core/short_names.h"
#include "report/analysis/openmp/openmp.h"
#include "report/analysis/profile/cells.h"
#include "report/analysis/profile/own_code.h"

enum side {
	CURRENT,
	BASELINE,
	SIDES,
};

struct function_pair {
	uint32_t line; /**< 0 if only the baseline has it. */
	const char *name, *file;
	uint64_t self[SIDES], total[SIDES];
	uint64_t work[SIDES]; /**< What the text compares, without waiting. */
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

/** Another build has another folder. */
static uint32_t number_of_function(struct string_set *keys, const char *name, const char *file)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", name, base_name(file));
	return string_set_add(keys, key, strlen(key));
}

static void add_to_pair(function_pairs *pairs, struct string_set *keys, enum side side,
			const struct function *function, uint64_t work)
{
	uint32_t i = number_of_function(keys, function->name, function->file);
	array_cover(pairs, i);
	struct function_pair *pair = &pairs->items[i];
	pair->name = function->name;
	pair->file = pair->file ? pair->file : function->file;
	if (side == CURRENT && !strcmp(pair->file, function->file))
		pair->line = function->line;
	pair->self[side] += function->self.amount;
	pair->total[side] += function->total.amount;
	pair->work[side] += work;
	pair->change = distance(pair->work[CURRENT], pair->work[BASELINE]);
}

static function_pairs match_functions(const struct run *const *runs)
{
	function_pairs pairs = { 0 };
	struct string_set keys = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++)
		array_for_each (function, &profile_of(runs[side])->functions)
			add_to_pair(&pairs, &keys, side, function,
				    function->self.amount - function->waiting);
	string_set_free(&keys);
	array_sort_by(&pairs, change);
	return pairs;
}

static function_pairs match_own_functions(const struct run *const *runs)
{
	function_pairs pairs = { 0 };
	struct string_set keys = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (own, &own_code_of(runs[side])->functions) {
			struct function function = { .name = own->source.function,
						     .file = own->source.file,
						     .line = own->source.line,
						     .self = own->self.weight,
						     .total.amount = own->total };
			if (own->total)
				add_to_pair(&pairs, &keys, side, &function, own->total_work);
		}
	}
	string_set_free(&keys);
	array_sort_by(&pairs, change);
	return pairs;
}

struct placed_region {
	const struct parallel_region *region;
	uint32_t function;
	enum side side;
};

static int compare_places(const void *left, const void *right)
{
	const struct placed_region *a = left, *b = right;
	int order = descending(b->function, a->function);
	order = order ? order : descending(b->side, a->side);
	order = order ? order : descending(b->region->source.line, a->region->source.line);
	return order ? order : strcmp(a->region->name, b->region->name);
}

static void add_region_pair(region_pairs *pairs, const char *name,
			    const struct parallel_region *now, const struct parallel_region *before)
{
	struct region_pair pair = {
		.name = name,
		.region = { [CURRENT] = now, [BASELINE] = before },
		.time = { [CURRENT] = now ? now->time : 0, [BASELINE] = before ? before->time : 0 }
	};
	pair.change = distance(pair.time[CURRENT], pair.time[BASELINE]);
	array_append(pairs, pair);
}

/**
 * Pairs the regions of one function, in the order of their lines. If one has come or gone, that
 * order is no guide, and only those that have kept their name are the same.
 */
static void match_in_function(region_pairs *pairs, struct placed_region *now, size_t count)
{
	struct placed_region *before = now, *end = now + count;
	while (before < end && before->side == CURRENT)
		before++;
	bool is_by_order = before - now == end - before;
	for (const struct placed_region *at = now; at < before; at++) {
		struct placed_region *other = is_by_order ? before + (at - now) : before;
		while (!is_by_order && other < end &&
		       (!other->region || strcmp(other->region->name, at->region->name) != 0))
			other++;
		add_region_pair(pairs, at->region->name, at->region,
				other < end ? other->region : NULL);
		if (other < end)
			other->region = NULL;
	}
	for (; before < end; before++)
		if (before->region)
			add_region_pair(pairs, before->region->name, NULL, before->region);
}

static region_pairs match_regions(const struct run *const *runs)
{
	AUTO_ARRAY ARRAY(struct placed_region) placed = { 0 };
	struct string_set keys = { 0 };
	for (enum side side = CURRENT; side < SIDES; side++) {
		array_for_each (region, &openmp_of(runs[side])->regions) {
			struct source_location source = region->source;
			const char *function = *source.function ? source.function : region->name;
			array_append(&placed,
				     (struct placed_region){
					     region,
					     number_of_function(&keys, function, source.file),
					     side });
		}
	}
	string_set_free(&keys);
	array_sort(&placed, compare_places);
	region_pairs pairs = { 0 };
	for (size_t first = 0, end = 0; first < placed.count; first = end) {
		while (end < placed.count &&
		       placed.items[end].function == placed.items[first].function)
			end++;
		match_in_function(&pairs, &placed.items[first], end - first);
	}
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
	if (baseline->cpu_time && run->cpu_time)
		table_add_note(table, "That is wall-clock time. CPU time went from %s to %s.",
			       say_time(baseline->cpu_time).text, say_time(run->cpu_time).text);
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
	const uint64_t *compared = row->table->view == VIEW_OWN_CODE ? pair->total : pair->self;
	struct value change = as_change(compared[CURRENT], compared[BASELINE]);
	row_detail(row, "name", "Function", AS_STRING(pair->name));
	row_field(row, "file", AS_STRING(pair->file));
	row_link(row, pair->line ? (struct source_location){ pair->file, pair->name, pair->line }
				 : UNKNOWN_SOURCE);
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
	row_link(row, is_now ? now->source : UNKNOWN_SOURCE);
	row_field(row, "baseline_name",
		  value_if(is_before, AS_STRING(is_before ? before->name : "")));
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
	row_column(row, "speedup", "Speedup", 8, value_if(now->time && before->time, speedup));
}

static void add_functions(struct run *run, enum code_view view, function_pairs pairs)
{
	bool is_own = view == VIEW_OWN_CODE;
	const char *title = title_with_measure(run, is_own ? "Your functions against the baseline"
							   : "Functions against the baseline");
	struct table *table =
		add_table(run, is_own ? "baseline.own_functions" : "baseline.functions", title,
			  &pairs, describe_function);
	const char *time = run->measure == MEASURE_CPU_TIME ? "CPU time" : "time";
	table->label_heading =
		xasprintf("function, by %s %s of all threads", is_own ? "total" : "self",
			  is_time(run->measure) ? time : "count");
	table->view = view;
	table->is_excerpt = true;
	table->text_title = "";
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	if (!run->baseline)
		return;
	const struct run *runs[SIDES] = { [CURRENT] = run, [BASELINE] = run->baseline };
	add_summary(run, run->baseline);
	bool agree = measures_agree(run, run->baseline);
	add_functions(run, VIEW_OWN_CODE,
		      agree && run->samples && run->baseline->samples ? match_own_functions(runs)
								      : (function_pairs){ 0 });
	add_functions(run, VIEW_LIBRARIES, agree ? match_functions(runs) : (function_pairs){ 0 });
	region_pairs by_region = match_regions(runs);
	struct table *regions = add_table(run, "baseline.regions", "Regions against the baseline",
					  &by_region, describe_region);
	regions->label_heading = "parallel region, by wall-clock time";
	regions->text_title = "";
}

const struct analysis comparison_analysis = { .add_tables = add_tables };
