/* MPI's efficiencies, and the tables of its calls and of the pairs of ranks. */
#include "base/strings.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/mpi/state.h"
#include "report/analysis/openmp/openmp.h"

#include <math.h>

#define MOST_TEXT_PAIRS 5

/** The calls of one function at one line, on all ranks. */
struct call_row {
	const char *name;
	struct source_location source;
	uint64_t count, bytes, time, wait_time;
};

/** POP's efficiencies, for the time between MPI_Init and MPI_Finalize. */
struct summary {
	uint64_t ranks, startup, time, wait_time, messages, bytes;
	double parallel, load_balance, communication, serialization, transfer;
	double openmp; /**< Negative without parallel regions. */
};

static struct summary *summarise(const struct run *run)
{
	const struct mpi_results *results = mpi_of(run);
	struct summary *summary = xcalloc(1, sizeof(*summary));
	uint64_t useful = 0, most_useful = 0, without_transfer = 0, longest = 0;
	for (size_t i = 0; results->processes && i < run->trace->processes.count; i++) {
		const struct mpi_process_times *times = &results->processes[i];
		if (!times->has_calls)
			continue;
		uint64_t span = excess(times->between, run->paused),
			 own = excess(span, times->in_mpi);
		summary->ranks++;
		summary->startup += times->startup;
		summary->time += times->in_mpi;
		summary->wait_time += times->waiting;
		useful += own;
		most_useful = max_u64(most_useful, own);
		without_transfer = max_u64(without_transfer, min_u64(own + times->waiting, span));
		longest = max_u64(longest, span);
	}
	array_for_each (pair, &results->pairs) {
		summary->messages += pair->messages;
		summary->bytes += pair->bytes;
	}
	summary->parallel = ratio(useful, longest * summary->ranks, 1);
	summary->load_balance = ratio(useful, most_useful * summary->ranks, 1);
	summary->communication = ratio(most_useful, longest, 1);
	summary->serialization = ratio(most_useful, without_transfer, 1);
	summary->transfer = ratio(without_transfer, longest, 1);
	summary->openmp =
		openmp_of(run)->threads ? efficiencies_of(&openmp_of(run)->times).parallel : -1;
	return summary;
}

static void describe_mpi_time(struct row *row, const void *item)
{
	row_field(row, "mpi_time", AS_TIME(((const struct summary *)item)->time));
}

static void describe_summary(struct row *row, const void *item)
{
	const struct summary *summary = item;
	bool has_calls = summary->ranks, knows_waits = mpi_of(row->run)->knows_waits;
	bool is_hybrid = has_calls && summary->openmp >= 0;
	row_field(row, "ranks", AS_COUNT(summary->ranks));
	row_field(row, "startup", AS_TIME(summary->startup));
	row_field(row, "time", AS_TIME(summary->time));
	row_field(row, "wait_time", value_if(knows_waits, AS_TIME(summary->wait_time)));
	row_field(row, "messages", AS_COUNT(summary->messages));
	row_field(row, "bytes", AS_BYTES(summary->bytes));
	row_field(row, "parallel_efficiency", value_if(has_calls, AS_SHARE(summary->parallel)));
	row_field(row, "load_balance", value_if(has_calls, AS_SHARE(summary->load_balance)));
	row_field(row, "communication_efficiency",
		  value_if(has_calls, AS_SHARE(summary->communication)));
	row_field(row, "serialization_efficiency",
		  value_if(knows_waits, AS_SHARE(summary->serialization)));
	row_field(row, "transfer_efficiency", value_if(knows_waits, AS_SHARE(summary->transfer)));
	row_field(row, "hybrid_efficiency",
		  value_if(is_hybrid, AS_SHARE(summary->parallel * summary->openmp)));
}

static void describe_call(struct row *row, const void *item)
{
	const struct call_row *call = item;
	row_detail(row, "name", "Call", AS_STRING(call->name));
	row_source(row, call->source);
	row_detail(row, "function", "Function", AS_STRING(call->source.function));
	row_column(row, "time", "Time", 9, AS_TIME(call->time));
	row_column(row, "wait_time", "Waiting", 9,
		   value_if(mpi_of(row->run)->knows_waits, AS_TIME(call->wait_time)));
	row_column(row, "count", "Calls", 13, AS_COUNT(call->count));
	row_column(row, "bytes", "Bytes", 10, AS_BYTES(call->bytes));
	row->label.before =
		row_text(row, "%s  %s", call->name, file_and_line(row, call->source, ""));
	row->label.part = call->source.line ? "" : call->source.function;
}

static void describe_pair(struct row *row, const void *item)
{
	const struct mpi_pair *pair = item;
	row_detail(row, "from", "From rank", AS_COUNT((uint64_t)pair->from));
	row_detail(row, "to", "To rank", AS_COUNT((uint64_t)pair->to));
	row_column(row, "messages", "Messages", 13, AS_COUNT(pair->messages));
	row_column(row, "bytes", "Bytes", 10, AS_BYTES(pair->bytes));
	row->label.before = row_text(row, "%d to %d", pair->from, pair->to);
}

static struct table *add_calls(const struct state *mpi, struct run *run)
{
	ARRAY(struct call_row) rows = { 0 };
	struct hash_map places = { 0 }, indices = { 0 };
	array_for_each (site, &mpi->sites) {
		struct source_location source = user_source(run, site->context);
		const char *name = intern(run, name_of(run, site->context));
		size_t place = index_in_map(
			&places,
			(uintptr_t)intern(run, source.line ? source.file : source.function),
			source.line);
		size_t index = index_in_map(&indices, (uintptr_t)name, place);
		if (index == rows.count)
			array_append(&rows, (struct call_row){ .name = name, .source = source });
		struct call_row *row = &rows.items[index];
		row->count += site->count;
		row->bytes += site->bytes;
		row->time += site->time;
		row->wait_time += min_u64(site->wait_time, site->time);
	}
	hash_map_free(&places);
	hash_map_free(&indices);
	array_sort_by(&rows, time);
	return add_table(run, "mpi.calls", "MPI calls, summed over ranks", &rows, describe_call);
}

/** Findings name only single causes, and only large ones. */
static void explain_low_efficiency(struct table *table, const struct summary *summary)
{
	const char *cause = "the transfers themselves";
	if (summary->load_balance < fmin(summary->serialization, summary->transfer))
		cause = "ranks that have more work than others over the whole run";
	else if (summary->serialization < summary->transfer)
		cause = "ranks that take turns at waiting for each other";
	const struct call_row *longest = table->items, *last = table_item(table, table->count - 1);
	while (longest < last && (starts_with(longest->name, "MPI_Init") ||
				  starts_with(longest->name, "MPI_Finalize")))
		longest++;
	AUTO_FREE char *place = describe_source(longest->source);
	table_add_note(
		table,
		"The efficiency is low mostly because of %s. %s of the time in MPI is in %s in %s.",
		cause, say_share(fmin(ratio(longest->time, summary->time, 0), 1)).text,
		longest->name, place);
}

static void note_efficiencies(struct table *table, const struct state *mpi,
			      const struct summary *summary)
{
	table_add_note(
		table,
		"Between MPI_Init and MPI_Finalize, the ranks were outside MPI for %s of the time "
		"(parallel efficiency): load balance %s, communication efficiency %s.",
		say_share(summary->parallel).text, say_share(summary->load_balance).text,
		say_share(summary->communication).text);
	if (mpi->results.knows_waits)
		table_add_note(table,
			       "The last is the product of serialization efficiency %s and "
			       "transfer efficiency %s. For each, 100%% is best.",
			       say_share(summary->serialization).text,
			       say_share(summary->transfer).text);
	if (summary->openmp >= 0)
		table_add_note(
			table,
			"With OpenMP's parallel efficiency of %s, the hybrid efficiency is %s.",
			say_share(summary->openmp).text,
			say_share(summary->parallel * summary->openmp).text);
	if (summary->parallel < LOW_EFFICIENCY && mpi->results.knows_waits && table->count)
		explain_low_efficiency(table, summary);
	size_t absent = mpi->run->trace->ranks.count - mpi->rank_count;
	if (!mpi->results.knows_waits)
		table_add_note(table, "Waiting is known only in a report of several ranks.");
	else if (absent)
		table_add_note(table,
			       "The trace lacks %zu rank%s. Waiting for those counts as transfer.",
			       absent, plural(absent));
}

static void add_tables(struct state *state, struct run *run)
{
	(void)state;
	const struct state *mpi = run_state(run, &mpi_analysis);
	const struct summary *summary = summarise(run);
	add_record(run, NULL, summary, describe_mpi_time);
	add_record(run, "mpi", summary, describe_summary);
	struct table *calls = add_calls(mpi, run);
	calls->label_heading = "Call";
	calls->line_note = "in MPI";
	if (summary->ranks)
		note_efficiencies(calls, mpi, summary);
	struct table *pairs = add_table(run, "mpi.pairs", "Messages between ranks",
					&mpi->results.pairs, describe_pair);
	pairs->label_heading = "Ranks";
	pairs->text_rows = MOST_TEXT_PAIRS;
}

/** Apart from the analysis, so that these follow the table of ranks. */
const struct analysis mpi_tables_analysis = { .add_tables = add_tables };
