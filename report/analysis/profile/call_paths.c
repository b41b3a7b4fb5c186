/* The table of the hottest call paths. The page has the flame graph instead. */
#include "base/strings.h"
#include "report/analysis/core/short_names.h"
#include "report/analysis/profile/cells.h"

#define MOST_ROWS 100
#define MOST_TEXT_ROWS 5
#define MOST_FRAMES 8
#define LONGEST_FRAME 40

static void describe_frame(struct row *row, const void *item)
{
	row_field(row, NULL, AS_STRING((*(const struct call_path *const *)item)->name));
}

/** Leaves out the frames that lie between the user regions and the user's first function. */
static frame_list without_startup(frame_list frames)
{
	frame_list kept = { 0 };
	while (kept.count < frames.count && frames.items[kept.count]->is_user_region) {
		const struct call_path *region = frames.items[kept.count];
		array_append(&kept, region);
	}
	size_t first = kept.count;
	/* The entry point of a stripped program passes for its own code. */
	if (frames.count > first + 2 && starts_with(frames.items[first + 1]->name, "__libc_start"))
		first++;
	while (first < frames.count && !frames.items[first]->is_users)
		first++;
	for (size_t i = first < frames.count ? first : kept.count; i < frames.count; i++)
		array_append(&kept, frames.items[i]);
	return kept;
}

/** Skips the middle of a deep call path. */
static const char *join_frames(struct row *row, frame_list all)
{
	frame_list frames = without_startup(all);
	pool_keep(&row->pool, frames.items);
	size_t last_users = 0;
	for (size_t i = 0; i < frames.count; i++)
		if (frames.items[i]->is_users)
			last_users = i;
	const char *text = "";
	bool is_skipping = false;
	for (size_t i = 0; i < frames.count; i++) {
		bool is_shown = frames.count <= MOST_FRAMES || i < 2 ||
				(i + 3 > last_users && i <= last_users + 1) ||
				i + 2 >= frames.count;
		if (is_shown || !is_skipping) {
			AUTO_FREE char *name = shorten_function(
				is_shown ? frames.items[i]->name : "...", LONGEST_FRAME);
			text = row_text(row, "%s%s%s", text, i ? " > " : "", name);
		}
		is_skipping = !is_shown;
	}
	return text;
}

static void describe(struct row *row, const void *item)
{
	const struct call_path *call_path = *(const struct call_path *const *)item;
	frame_list frames = list_frames(profile_of(row->run), call_path);
	pool_keep(&row->pool, frames.items);
	row->nested = (struct table){
		.key = "path", TABLE_ITEMS(&frames), .describe = describe_frame, .is_list = true
	};
	row_weight(row, call_path->self, call_path->waiting);
	row->label = (struct label){ .part = join_frames(row, frames), .wraps = true };
}

static int compare_call_paths(const void *left, const void *right)
{
	const struct call_path *a = *(const struct call_path *const *)left;
	const struct call_path *b = *(const struct call_path *const *)right;
	return descending(a->self.amount - a->waiting, b->self.amount - b->waiting);
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	frame_list hottest = { 0 };
	array_for_each (call_path, &profile_of(run)->call_paths)
		if (!is_empty(call_path->self))
			array_append(&hottest, call_path);
	array_sort(&hottest, compare_call_paths);
	hottest.count = min_u64(hottest.count, MOST_ROWS);
	struct table *table = add_table(run, "call_paths", "Call paths", &hottest, describe);
	table->skips_page = true;
	table->view = VIEW_LIBRARIES;
	table->text_rows = MOST_TEXT_ROWS;
	table->is_excerpt = table->has_no_header = true;
}

const struct analysis call_paths_analysis = { .add_tables = add_tables };
