#include "launcher/job/finish.h"

#include "base/folders.h"
#include "base/log.h"
#include "base/shell_word.h"
#include "launcher/job/messages.h"
#include "launcher/job/tools.h"
#include "options/options.h"
#include "protocol/output_folder.h"

#define AUTO_RANKS __attribute__((cleanup(ranks_free)))
#define IF_NOT_SHARED                                                                              \
	"if ranks ran on nodes that do not share '%s', copy that folder from each to here, and "   \
	"run: "                                                                                    \
	"lo2s-run --recover %s"

static bool report_no_ranks(struct job_folder *folder)
{
	AUTO_FREE char *word = shell_word(folder->name);
	log_warning("no rank was recorded; " IF_NOT_SHARED, folder->name, word);
	if (run_options.action != ACTION_RECOVER)
		job_folder_discard(folder);
	return false;
}

/** @return Whether there are any. */
static bool report_missing(const struct job_folder *folder, const rank_list *ranks)
{
	AUTO_FREE char *chosen = job_folder_ranks(folder);
	AUTO_ARRAY id_list missing = ranks_missing(ranks, chosen);
	if (!missing.count)
		return false;
	AUTO_FREE char *who = ranks_text(&missing);
	AUTO_FREE char *word = shell_word(folder->name);
	log_warning("%s %s missing; " IF_NOT_SHARED, who, missing.count == 1 ? "is" : "are",
		    folder->name, word);
	return true;
}

static void report_unfinished(const struct job_folder *folder, const id_list *unfinished)
{
	AUTO_FREE char *who = ranks_text(unfinished);
	AUTO_FREE char *word = shell_word(folder->name);
	log_error("%s left no trace; remedy the cause above, and run: lo2s-run --recover %s", who,
		  word);
}

static bool merge(const struct job_folder *folder, const string_list *traces)
{
	if (merge_ranks(folder, traces) && job_folder_publish(folder))
		return true;
	AUTO_FREE char *word = shell_word(folder->name);
	return log_fail("the ranks are not merged, but their traces are kept; try again with: "
			"lo2s-run --recover %s",
			word);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static bool finish_ranks(struct job_folder *folder, const rank_list *ranks)
{
	recover_ranks(folder, ranks);
	AUTO_STRINGS string_list traces = { 0 };
	AUTO_ARRAY id_list unfinished = { 0 };
	const struct rank *first = NULL;
	array_for_each (rank, ranks) {
		if (!folder_has(rank->folder, ANCHOR_NAME)) {
			array_append(&unfinished, rank->number);
			continue;
		}
		array_append(&traces, xstrdup(rank->folder));
		first = first ? first : rank;
	}
	bool is_merged = first && merge(folder, &traces);
	if (is_merged) {
		log_info("trace of %zu rank%s written to %s", traces.count, plural(traces.count),
			 folder->name);
		messages_print_summary(first);
	}
	messages_print_warnings(ranks);
	if (unfinished.count)
		report_unfinished(folder, &unfinished);
	bool lacks_ranks = report_missing(folder, ranks) || unfinished.count;
	if (!is_merged)
		return false;
	if (lacks_ranks)
		log_info("for a later merge, the ranks' own traces stay in %s", folder->unmerged);
	else
		job_folder_remove_ranks(folder);
	AUTO_FREE char *word = shell_word(folder->name);
	log_info("view it in Vampir, or with: lo2s-report %s", word);
	return !unfinished.count;
}

bool job_finish(struct job_folder *folder)
{
	/* Whoever held the lock has merged them, or a kill came while they were removed. */
	if (access(folder->unmerged, F_OK) && folder_has(folder->name, ANCHOR_NAME)) {
		job_folder_remove_ranks(folder);
		log_info("the trace in %s is already complete", folder->name);
		return true;
	}
	AUTO_RANKS rank_list ranks = ranks_read(folder->unmerged);
	return ranks.count ? finish_ranks(folder, &ranks) : report_no_ranks(folder);
}

bool job_leave_spooled(struct job_folder *folder)
{
	AUTO_RANKS rank_list ranks = ranks_read(folder->unmerged);
	if (!ranks.count)
		return report_no_ranks(folder);
	array_for_each (rank, &ranks)
		cleanup_close(&(int){ messages_await(rank) });
	messages_print_warnings(&ranks);
	report_missing(folder, &ranks);
	AUTO_FREE char *word = shell_word(folder->name);
	log_info("the job's %zu rank%s spooled; make it one trace with: lo2s-run --recover %s",
		 ranks.count, ranks.count == 1 ? " is" : "s are", word);
	return true;
}
