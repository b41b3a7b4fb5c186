/*
 * From the causes of waits to findings. For each call that came late, the evidence says in which
 * functions the late rank had spent more time than the waiting ones. Those get its waiting time.
 */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/mpi/state.h"

/** Equal work varies by less than this part, even for the slowest of several ranks. */
#define NOISE_DIVISOR 6
/** A function with less than this part of an excess gets no finding of its own. */
#define MINOR_DIVISOR 4

#define SHARING "Sharing it evenly among N ranks gains all but an Nth of the cost."

static const struct finding_kind kinds[WAIT_KINDS] = {
	[WAIT_FOR_SENDER] = { .name = "late_sender",
			      .title = "Late sender",
			      .advice = "Shorten this work, send before doing it, or give the "
					"receivers other work until the message comes. " SHARING },
	[WAIT_FOR_RECEIVER] = { .name = "late_receiver",
				.title = "Late receiver",
				.advice = "Shorten this work, receive before doing it, or let the "
					  "senders go on with MPI_Isend. " SHARING },
	[WAIT_IN_COLLECTIVE] = { .name = "collective_imbalance",
				 .title = "Imbalance before a collective",
				 .advice = "Shorten this work, or let the others go on with a "
					   "non-blocking collective. " SHARING },
};

/** The time of the late ranks and of the waiting ones, in something that two words name. */
struct tally {
	uint64_t key[2];
	uint64_t late, waiting;
};

struct tallies {
	ARRAY(struct tally) list;
	struct hash_map indices;
};

enum activity_at_fault {
	COMPUTED,
	WAS_BLOCKED,
	DID_SOMETHING, /**< The evidence does not say what, so the source is the late call. */
};

/** A function, or else a line before which something has happened. */
struct culprit {
	enum activity_at_fault activity;
	struct source_location source;
	uint64_t source_excess;
	uint64_t wait_time;
	uint32_t process, rank_count;
	uint64_t process_excess;
	const struct cause *cause; /**< That has given it most. */
	uint64_t from_cause;
};

/** The causes at one context. */
struct late_call {
	const struct cause *largest;
	uint64_t wait_time, seen;
	uint64_t explained, largest_excess,
		major; /**< By culprits that stand out from the noise. */
	int64_t rest;
	uint64_t waiting_work;
};

struct search {
	struct state *mpi;
	ARRAY(struct late_call) calls;
	ARRAY(struct culprit) culprits;
	ARRAY(struct source_location) lines;
	struct hash_map call_indices, culprit_indices, line_indices;
	struct tallies by_call, by_line,
		by_process; /**< Each with the culprit as its second word. */
};

static void add_to_tally(struct tallies *tallies, uint64_t a, uint64_t b, bool is_late,
			 uint64_t time)
{
	size_t index = index_in_map(&tallies->indices, a, b);
	if (index == tallies->list.count)
		array_append(&tallies->list, (struct tally){ .key = { a, b } });
	*(is_late ? &tallies->list.items[index].late : &tallies->list.items[index].waiting) += time;
}

static uint64_t excess_in(const struct tally *tally)
{
	return excess(tally->late, tally->waiting);
}

static size_t culprit_at(struct search *search, struct source_location source,
			 enum activity_at_fault activity)
{
	const struct run *run = search->mpi->run;
	uint64_t place = (uintptr_t)intern(run, source.file) +
			 ((uint64_t)(activity == COMPUTED ? 0 : source.line) << 47);
	size_t index = index_in_map(&search->culprit_indices,
				    (uintptr_t)intern(run, source.function) * 4 + activity, place);
	if (index == search->culprits.count)
		array_append(&search->culprits,
			     (struct culprit){ .activity = activity, .source = source });
	return index;
}

static size_t call_of(struct search *search, const struct cause *cause)
{
	size_t index = index_in_map(&search->call_indices, cause->context, cause->kind);
	array_cover(&search->calls, index);
	return index;
}

/** Short times off the CPU are folded, so no history has them. They may explain the lateness. */
static void gather_causes(struct search *search)
{
	struct state *mpi = search->mpi;
	array_for_each (cause, &mpi->causes)
		mpi->processes[cause->process].caused += cause->wait_time;
	array_for_each (cause, &mpi->causes) {
		const struct mpi_process *process = &mpi->processes[cause->process];
		uint64_t own =
			excess(process->caused, process->folded_preempted * (mpi->rank_count - 1));
		cause->wait_time = scale(cause->wait_time, ratio(own, process->caused, 0));
		size_t index = call_of(search, cause);
		struct late_call *call = &search->calls.items[index];
		call->wait_time += cause->wait_time;
		call->seen += cause->seen;
		if (!call->largest || cause->wait_time > call->largest->wait_time)
			call->largest = cause;
	}
}

static void gather_evidence(struct search *search, const struct hash_map_entry *entry)
{
	const struct run *run = search->mpi->run;
	const struct cause *cause = &search->mpi->causes.items[entry->key[0] >> EVIDENCE_FLAG_BITS];
	size_t call = call_of(search, cause);
	bool is_late = entry->key[0] & OF_LATE_RANK;
	search->calls.items[call].waiting_work += is_late ? 0 : entry->value;
	if (entry->key[1] == NONE) {
		search->calls.items[call].rest +=
			is_late ? (int64_t)entry->value : -(int64_t)entry->value;
		return;
	}
	struct source_location source = user_source(run, (uint32_t)entry->key[1]);
	size_t culprit =
		culprit_at(search, source, entry->key[0] & IS_BLOCKED ? WAS_BLOCKED : COMPUTED);
	size_t line = index_in_map(&search->line_indices, culprit, source.line);
	if (line == search->lines.count)
		array_append(&search->lines, source);
	add_to_tally(&search->by_call, call, culprit, is_late, entry->value);
	add_to_tally(&search->by_line, line, culprit, is_late, entry->value);
	add_to_tally(&search->by_process, cause->process, culprit, is_late, entry->value);
}

/** @return By culprit, whether its line alone shows it to be real. The caller frees it. */
static bool *choose_lines(struct search *search)
{
	bool *has_clear_line = xcalloc(search->culprits.count + 1, sizeof(bool));
	array_for_each (tally, &search->by_line.list) {
		struct culprit *culprit = &search->culprits.items[tally->key[1]];
		if (excess_in(tally) <= culprit->source_excess)
			continue;
		culprit->source = search->lines.items[tally->key[0]];
		culprit->source_excess = excess_in(tally);
		has_clear_line[tally->key[1]] = excess_in(tally) > 2 * tally->waiting;
	}
	return has_clear_line;
}

static bool stands_out(const struct search *search, const struct tally *tally,
		       const bool *has_clear_line)
{
	const struct culprit *culprit = &search->culprits.items[tally->key[1]];
	return excess_in(tally) > tally->waiting / NOISE_DIVISOR ||
	       (excess_in(tally) && has_clear_line[tally->key[1]] &&
		culprit->source_excess >= excess_in(tally) / 2);
}

static bool is_major(const struct late_call *call, const struct tally *tally)
{
	return excess_in(tally) == call->largest_excess ||
	       excess_in(tally) >= call->explained / MINOR_DIVISOR;
}

static void give_to_culprit(struct culprit *culprit, const struct late_call *call, uint64_t time)
{
	culprit->wait_time += time;
	if (time >= culprit->from_cause) {
		culprit->from_cause = time;
		culprit->cause = call->largest;
	}
}

static uint64_t evidence_for(const struct late_call *call)
{
	return call->explained + (call->rest > 0 ? (uint64_t)call->rest : 0);
}

/** Samples miss time in the kernel, and may be too few. */
static bool lacks_evidence(const struct late_call *call)
{
	return evidence_for(call) < call->seen / MINOR_DIVISOR;
}

static void share_among_culprits(struct search *search)
{
	AUTO_FREE bool *has_clear_line = choose_lines(search);
	array_for_each (tally, &search->by_call.list) {
		struct late_call *call = &search->calls.items[tally->key[0]];
		if (stands_out(search, tally, has_clear_line)) {
			call->explained += excess_in(tally);
			call->largest_excess = max_u64(call->largest_excess, excess_in(tally));
		} else {
			call->rest += (int64_t)(tally->late - tally->waiting);
			tally->late = 0;
		}
	}
	array_keep_if(tally, &search->by_call.list,
		      tally->late && is_major(&search->calls.items[tally->key[0]], tally));
	array_for_each (tally, &search->by_call.list)
		search->calls.items[tally->key[0]].major += excess_in(tally);
	array_for_each (tally, &search->by_call.list) {
		const struct late_call *call = &search->calls.items[tally->key[0]];
		double share = ratio(call->explained, evidence_for(call), 0) *
			       ratio(excess_in(tally), call->major, 0);
		if (!lacks_evidence(call))
			give_to_culprit(&search->culprits.items[tally->key[1]], call,
					scale(call->wait_time, share));
	}
}

static void blame_unexplained(struct search *search)
{
	array_for_each (call, &search->calls) {
		if (!lacks_evidence(call) || call->seen <= call->waiting_work / NOISE_DIVISOR)
			continue;
		size_t culprit =
			culprit_at(search, user_source(search->mpi->run, call->largest->context),
				   DID_SOMETHING);
		give_to_culprit(&search->culprits.items[culprit], call, call->wait_time);
		add_to_tally(&search->by_process, call->largest->process, culprit, true,
			     call->seen);
	}
}

static void choose_ranks(struct search *search)
{
	array_for_each (tally, &search->by_process.list) {
		struct culprit *culprit = &search->culprits.items[tally->key[1]];
		if (excess_in(tally) > culprit->process_excess) {
			culprit->process_excess = excess_in(tally);
			culprit->process = (uint32_t)tally->key[0];
		}
	}
	array_for_each (tally, &search->by_process.list) {
		struct culprit *culprit = &search->culprits.items[tally->key[1]];
		culprit->rank_count += excess_in(tally) >= culprit->process_excess / MINOR_DIVISOR;
	}
}

static char *describe_call(const struct run *run, uint32_t context)
{
	struct source_location source = user_source(run, context);
	if (!source.line && !*source.function)
		return xstrdup(name_of(run, context));
	AUTO_FREE char *place = describe_source(source);
	return xasprintf("%s in %s", name_of(run, context), place);
}

static void report(struct state *mpi, const struct culprit *culprit)
{
	static const char *const activities[] = {
		[COMPUTED] = "spent more time here than the ranks that waited",
		[WAS_BLOCKED] = "slept or was blocked on the way to this line",
		[DID_SOMETHING] = "took longer on the way to this line",
	};
	struct run *run = mpi->run;
	uint64_t cost = culprit->wait_time / max_u64(mpi->rank_count - 1, 1);
	if (!culprit->cause || !culprit->process_excess || !is_worth_finding(run, cost))
		return;
	const struct process *process = &run->trace->processes.items[culprit->process];
	AUTO_FREE char *late = describe_call(run, culprit->cause->context);
	AUTO_FREE char *waiting = describe_call(run, culprit->cause->waiting_context);
	AUTO_FREE char *turns =
		xasprintf(" At times, so did %s other rank%s.",
			  say_count(culprit->rank_count - 1).text, plural(culprit->rank_count - 1));
	bool is_same_call = !strcmp(late, waiting);
	struct finding *added = add_finding(
		run, &kinds[culprit->cause->kind], cost, culprit->source,
		"Rank %d%s%s %s, and so came late to %s.%s That made the others wait for %s in "
		"all, directly or through further ranks%s%s.",
		process->rank, *process->host ? " on " : "", process->host,
		activities[culprit->activity], late, culprit->rank_count > 1 ? turns : "",
		say_time(culprit->wait_time).text, is_same_call ? "" : ", first in ",
		is_same_call ? "" : waiting);
	added->rank = process->rank;
}

static void free_tallies(struct tallies *tallies)
{
	array_free(&tallies->list);
	hash_map_free(&tallies->indices);
}

void find_late_ranks(struct state *mpi)
{
	struct search search = { .mpi = mpi };
	gather_causes(&search);
	hash_map_for_each (entry, &mpi->evidence)
		gather_evidence(&search, entry);
	share_among_culprits(&search);
	blame_unexplained(&search);
	choose_ranks(&search);
	array_for_each (culprit, &search.culprits)
		report(mpi, culprit);
	free_tallies(&search.by_call);
	free_tallies(&search.by_line);
	free_tallies(&search.by_process);
	hash_map_free(&search.call_indices);
	hash_map_free(&search.culprit_indices);
	hash_map_free(&search.line_indices);
	array_free(&search.calls);
	array_free(&search.culprits);
	array_free(&search.lines);
}
