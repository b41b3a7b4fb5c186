/* Tells the other analyses what lies in folded regions, and lists those regions. */
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/user_code.h"

#define MOST_TEXT_ROWS 5

struct folded_thread {
	ARRAY(uint32_t) entered;
	uint64_t off_since;
};

/** The totals of one region at one line. */
struct folded_row {
	const char *name;
	struct source_location source;
	uint64_t count;
	struct fold_totals totals;
};

struct bucket {
	uint64_t start, count;
};

struct state {
	struct run *run;
	struct folded_thread *threads; /**< By location. */
	struct hash_map numbers;       /**< Of contexts. */
	ARRAY(struct fold_totals) totals;
	ARRAY(struct folded_row) rows;
};

static bool init(struct state *folding, struct run *run)
{
	folding->run = run;
	if (run->trace->has_totals)
		folding->threads = RUN_ARRAY(run, locations, struct folded_thread);
	return run->trace->has_totals;
}

static uint32_t innermost_scope(const struct state *folding, uint32_t location)
{
	const uint32_t *last = array_last(&folding->threads[location].entered);
	return last ? scope_at(folding->run, *last) : NONE;
}

static void on_enter(struct state *folding, const struct event *event)
{
	struct folded_thread *thread = &folding->threads[event->location];
	if (is_off_cpu(kind_of(folding->run, event->id)))
		thread->off_since = event->time;
	else
		array_append(&thread->entered, event->id);
}

static void on_leave(struct state *folding, const struct event *event)
{
	struct run *run = folding->run;
	struct folded_thread *thread = &folding->threads[event->location];
	enum region_kind kind = kind_of(run, event->id);
	if (!is_off_cpu(kind)) {
		thread->entered.count = excess(thread->entered.count, 1);
		return;
	}
	uint32_t scope = scope_at(run, event->id),
		 entered = innermost_scope(folding, event->location);
	if (scope != entered && entered != NONE)
		run->hidden = (struct hidden_off_cpu){ .time = event->time - thread->off_since,
						       .scope = scope,
						       .seen_by = entered,
						       .is_preempted = kind == REGION_PREEMPTED };
}

static void on_sample(struct state *folding, const struct event *event)
{
	struct run *run = folding->run;
	uint32_t scope = scope_at(run, event->id);
	bool is_entered = scope == NONE || is_thread_root(run, scope) ||
			  scope == innermost_scope(folding, event->location);
	run->folded_scope = is_entered ? NONE : scope;
	run->is_in_quick_lock = !is_entered && kind_of(run, scope) == REGION_LOCK_WAIT;
	uint64_t number = run->is_in_quick_lock ? hash_map_get(&folding->numbers, scope, 0) : 0;
	if (number) {
		const uint64_t *values = folding->totals.items[number - 1].values;
		run->is_in_quick_lock = values[TOTAL_WAITING] < values[TOTAL_TIME] / 4;
	}
}

static void add_totals(struct fold_totals *sum, const uint64_t *more)
{
	for (size_t i = 0; i < TOTALS_SIZE; i++)
		sum->values[i] = total_is_sum(i) ? sum->values[i] + more[i]
						 : max_u64(sum->values[i], more[i]);
}

/** A filter, as that of the accelerators hides the totals of devices. */
static bool count_totals(struct state *folding, struct event *event)
{
	if (event->kind != EVENT_TOTALS)
		return true;
	size_t index = index_in_map(&folding->numbers, event->id, 0);
	array_cover(&folding->totals, index);
	add_totals(&folding->totals.items[index], event->totals->values);
	folding->run->folded_instances += event->totals->values[TOTAL_COUNT];
	return true;
}

static void on_totals(struct state *folding, const struct event *event)
{
	struct run *run = folding->run;
	enum region_kind kind = kind_of(run, event->id);
	if (is_off_cpu(kind))
		run->hidden = (struct hidden_off_cpu){ .time = event->totals->values[TOTAL_TIME],
						       .scope = scope_at(run, event->id),
						       .seen_by = NONE,
						       .is_preempted = kind == REGION_PREEMPTED };
}

static void finish(struct state *folding)
{
	struct run *run = folding->run;
	struct string_set keys = { 0 };
	hash_map_for_each (entry, &folding->numbers) {
		uint32_t context = (uint32_t)entry->key[0];
		struct source_location source = user_source(run, context);
		AUTO_FREE char *key = xasprintf("%u %s\n%s", source.line, name_of(run, context),
						source.line ? source.file : source.function);
		uint32_t index = string_set_add(&keys, key, strlen(key));
		array_cover(&folding->rows, index);
		struct folded_row *row = &folding->rows.items[index];
		add_totals(&row->totals, folding->totals.items[entry->value - 1].values);
		row->name = name_of(run, context);
		row->source = source;
		row->count = row->totals.values[TOTAL_COUNT];
	}
	string_set_free(&keys);
	array_sort_by(&folding->rows, count);
}

static void describe_bucket(struct row *row, const void *item)
{
	const struct bucket *bucket = item;
	row_field(row, "from", AS_TIME(bucket->start));
	row_field(row, "count", AS_COUNT(bucket->count));
}

static void describe(struct row *row, const void *item)
{
	const struct folded_row *folded = item;
	const uint64_t *values = folded->totals.values;
	row_detail(row, "name", "Region", AS_STRING(folded->name));
	row_source(row, folded->source);
	row_column(row, "count", "Instances", 13, AS_COUNT(folded->count));
	row_column(row, "time", "Time", 9, AS_TIME(values[TOTAL_TIME]));
	row_column(row, NULL, "Mean", 9, AS_TIME(values[TOTAL_TIME] / max_u64(folded->count, 1)));
	row_column(row, "longest", "Longest", 9, AS_TIME(values[TOTAL_LONGEST]));
	row_detail(row, "bytes", "Bytes", AS_BYTES(values[TOTAL_BYTES]));
	row->label.part = folded->name;
	if (!strchr(folded->name, '@'))
		row->label.after = row_text(row, "  %s", file_and_line(row, folded->source, ""));
	struct bucket *buckets = pool_calloc(&row->pool, HISTOGRAM_BUCKETS, sizeof(*buckets));
	row->nested = (struct table){ .key = "histogram",
				      .items = buckets,
				      .item_size = sizeof(*buckets),
				      .describe = describe_bucket };
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		if (values[TOTAL_HISTOGRAM + i])
			buckets[row->nested.count++] =
				(struct bucket){ bucket_start(i), values[TOTAL_HISTOGRAM + i] };
	}
}

const struct analysis folded_scopes_analysis = {
	.state_size = sizeof(struct state),
	.init = init,
	.filter = count_totals,
	.on = { [EVENT_ENTER] = on_enter,
		[EVENT_LEAVE] = on_leave,
		[EVENT_SAMPLE] = on_sample,
		[EVENT_TOTALS] = on_totals },
	.finish = finish,
};

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	const struct state *folding = run_state(run, &folded_scopes_analysis);
	struct table *table =
		add_table(run, "folded", "Folded into totals, which the tables above include",
			  &folding->rows, describe);
	table->line_note = "folded";
	table->text_rows = MOST_TEXT_ROWS;
}

/** Apart from the first, so that the table comes last. */
const struct analysis folded_table_analysis = { .add_tables = add_tables };
