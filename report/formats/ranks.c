/* The table of ranks, as text and as JSON. */
#include "report/formats/json.h"
#include "report/formats/text.h"

enum {
	MOST_RANKS = 16
};

static int compare_loads(const void *a, const void *b)
{
	return descending(((const struct rank_use *)a)->load, ((const struct rank_use *)b)->load);
}

void put_ranks(const struct terminal *terminal, const struct analysis *analysis)
{
	if (!analysis->mpi.ranks.count)
		return;
	ARRAY(struct rank_use) ranks = { 0 };
	array_for_each (use, &analysis->mpi.ranks)
		array_append(&ranks, *use);
	if (ranks.count > MOST_RANKS)
		array_sort(&ranks, compare_loads);
	put_heading(terminal, "Ranks%s", ranks.count > MOST_RANKS ? ", the slowest first" : "");
	put_row(terminal, "rank", "%9s %9s %9s %9s %9s  ", "load", "work", "in MPI", "blocked",
		"preempted");
	for (size_t i = 0; i < min_u64(ranks.count, MOST_RANKS); i++) {
		const struct rank_use *use = &ranks.items[i];
		AUTO_FREE char *name =
			xasprintf("%d%s%s", use->rank, *use->host ? " on " : "", use->host);
		put_row(terminal, name, "%9s %9s %9s %9s %9s  ", say_time(use->load).text,
			say_time(use->work).text, say_time(use->communication).text,
			say_time(use->blocked).text, say_time(use->preempted).text);
	}
	put_rest(terminal, ranks.count, MOST_RANKS);
	put_paragraph(
		terminal, 2,
		"Load is the busiest thread's time outside MPI; the rest are sums over threads.");
	array_free(&ranks);
}

void json_ranks(struct json_writer *json, const struct rank_results *results)
{
	json_seconds(json, "mpi_time", results->mpi_time);
	json_begin_array(json, "ranks");
	array_for_each (use, &results->ranks) {
		json_begin_object(json, NULL);
		json_integer(json, "rank", use->rank);
		json_string(json, "host", use->host);
		json_unsigned(json, "threads", use->threads);
		json_seconds(json, "time", use->time);
		json_seconds(json, "load", use->load);
		json_seconds(json, "work", use->work);
		json_seconds(json, "communication", use->communication);
		json_seconds(json, "blocked", use->blocked);
		json_seconds(json, "preempted", use->preempted);
		json_end_object(json);
	}
	json_end_array(json);
}
