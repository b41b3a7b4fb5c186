/* The top-down tree of the user's functions. The page has the flame graph instead. */
#include "report/analysis/core/short_names.h"
#include "report/analysis/profile/cells.h"
#include "report/analysis/profile/own_code.h"

#define LEAST_SHARE 0.001
#define LEAST_SHARE_IN_TEXT 0.02
#define MOST_TEXT_ROWS 16
/** In the text, a function shares its caller's row if it has this much of its time. */
#define NEARLY_ALL 0.98
#define MOST_NAMES_IN_ROW 4
#define LONGEST_NAME 32
#define DEEPEST_INDENT 10

struct tree_row {
	uint32_t first, last; /**< Calls. Each one between them is the parent of the next. */
	uint32_t depth;
	uint64_t total_work;
};

typedef ARRAY(struct tree_row) tree_rows;

struct branch {
	uint32_t first_child, next_sibling;
};

/** Links the calls with enough work, the largest of siblings first. The last item is the root. */
static struct branch *link_calls(const struct own_code *code, uint64_t least)
{
	AUTO_ARRAY tree_rows calls = { 0 };
	for (uint32_t i = 0; i < code->calls.count; i++)
		if (code->calls.items[i].total_work >= max_u64(least, 1))
			array_append(&calls,
				     (struct tree_row){
					     i, .total_work = code->calls.items[i].total_work });
	array_sort_by(&calls, total_work);
	struct branch *branches = xcalloc(code->calls.count + 1, sizeof(*branches));
	for (size_t i = 0; i <= code->calls.count; i++)
		branches[i] = (struct branch){ NONE, NONE };
	for (size_t i = calls.count; i--;) {
		uint32_t call = calls.items[i].first, parent = code->calls.items[call].parent;
		struct branch *above = &branches[parent == NONE ? code->calls.count : parent];
		branches[call].next_sibling = above->first_child;
		above->first_child = call;
	}
	return branches;
}

/** @param joined A call shares a row whose time it has more than this share of. */
static tree_rows list_rows(const struct own_code *code, uint64_t least, double joined)
{
	AUTO_FREE struct branch *branches = link_calls(code, least);
	tree_rows rows = { 0 };
	AUTO_ARRAY tree_rows pending = { 0 };
	array_append(&pending,
		     (struct tree_row){ .first = branches[code->calls.count].first_child });
	while (pending.count) {
		struct tree_row row = pending.items[--pending.count];
		if (row.first == NONE)
			continue;
		row.total_work = code->calls.items[row.first].total_work;
		uint32_t child;
		for (row.last = row.first; (child = branches[row.last].first_child) != NONE;
		     row.last = child)
			if (ratio(code->calls.items[child].total_work, row.total_work, 0) <= joined)
				break;
		array_append(&rows, row);
		array_append(&pending, (struct tree_row){ branches[row.first].next_sibling,
							  .depth = row.depth });
		array_append(&pending, (struct tree_row){ child, .depth = row.depth + 1 });
	}
	return rows;
}

static void describe_call(struct row *row, const void *item)
{
	const struct tree_row *at = item;
	const struct own_code *code = own_code_of(row->run);
	const struct own_call *call = &code->calls.items[at->first];
	struct source_location source = code->functions.items[call->function].source;
	row_field(row, "depth", AS_COUNT(at->depth));
	row_field(row, "name", AS_STRING(source.function));
	row_source(row, source);
	row_amount(row, "self_time", "self_count", NULL, call->self_work);
	row_amount(row, "total_time", "total_count", NULL, call->total_work);
}

/** "a > ... > x > y > z" */
static const char *join_names(struct row *row, const struct tree_row *at)
{
	const struct own_code *code = own_code_of(row->run);
	const char *text = "";
	for (uint32_t call = at->last, count = 1;; call = code->calls.items[call].parent, count++) {
		if (count <= MOST_NAMES_IN_ROW || call == at->first) {
			uint32_t function = code->calls.items[call].function;
			bool is_left_out = count == MOST_NAMES_IN_ROW && call != at->first;
			AUTO_FREE char *name = shorten_function(
				is_left_out ? "..."
					    : code->functions.items[function].source.function,
				LONGEST_NAME);
			text = row_text(row, "%s%s%s", name, *text ? " > " : "", text);
		}
		if (call == at->first)
			return text;
	}
}

static void describe_for_text(struct row *row, const void *item)
{
	const struct tree_row *at = item;
	const struct profile *profile = profile_of(row->run);
	row_text_column(row, "total", 9, as_short_amount(row->run, at->total_work));
	row_text_column(
		row, "share", 6,
		AS_SHARE(ratio(at->total_work, profile->whole.amount - profile->waiting, 0)));
	row->label = (struct label){ .part = join_names(row, at),
				     .wraps = true,
				     .indent = 2 * (int)min_u64(at->depth, DEEPEST_INDENT) };
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	const struct own_code *code = own_code_of(run);
	uint64_t work = profile_of(run)->whole.amount - profile_of(run)->waiting;
	tree_rows rows = list_rows(code, scale(work, LEAST_SHARE), 1);
	struct table *table = add_table(run, "call_tree", NULL, &rows, describe_call);
	table->skips_page = table->skips_text = true;

	uint64_t least = scale(work, LEAST_SHARE_IN_TEXT);
	while ((rows = list_rows(code, least, NEARLY_ALL)).count > MOST_TEXT_ROWS) {
		array_free(&rows);
		least += least / 4 + 1;
	}
	table = add_table(run, NULL, "Call tree, by total", &rows, describe_for_text);
	table->skips_page = table->has_no_header = true;
	table->view = VIEW_OWN_CODE;
	table->text_rows = MOST_TEXT_ROWS;
}

const struct analysis call_tree_analysis = { .add_tables = add_tables };
