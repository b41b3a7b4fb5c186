/* Finds lines that send so many small messages that their fixed costs matter. */
#include "report/analysis/core/findings.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/mpi/state.h"

#define MANY_MESSAGES 1000
/** A rank's messages that take longer on average owe that to the large ones among them. */
#define MOST_COST_OF_MESSAGE (5 * NS_PER_US)

static const struct finding_kind tiny_messages_kind = {
	.name = "tiny_messages",
	.title = "Many tiny messages",
	.advice = "Pack what goes to one rank into one buffer, and send that once.",
};

struct sender {
	uint64_t transfer, messages;
};

/** What one process has sent from one line. */
struct sending_line {
	struct source_location source;
	uint32_t process;
	uint64_t messages, bytes, cost;
};

static struct sender *sum_senders(const struct state *mpi)
{
	struct sender *senders = RUN_ARRAY(mpi->run, processes, struct sender);
	array_for_each (site, &mpi->sites) {
		if (site->is_point_to_point)
			senders[site->process].transfer += excess(site->time, site->wait_time);
		senders[site->process].messages += site->messages;
	}
	return senders;
}

static uint64_t line_key(const struct run *run, struct source_location source)
{
	return (uintptr_t)intern(run, source.line ? source.file : source.function);
}

void find_tiny_messages(struct state *mpi)
{
	struct run *run = mpi->run;
	AUTO_FREE struct sender *senders = sum_senders(mpi);
	AUTO_ARRAY ARRAY(struct sending_line) lines = { 0 };
	struct hash_map indices = { 0 }, reported = { 0 };
	array_for_each (site, &mpi->sites) {
		if (!site->tiny_messages)
			continue;
		struct source_location source = user_source(run, site->context);
		size_t index = index_in_map(&indices, line_key(run, source),
					    (uint64_t)site->process << 32 | source.line);
		if (index == lines.count)
			array_append(&lines, (struct sending_line){ .source = source,
								    .process = site->process });
		struct sending_line *line = &lines.items[index];
		line->messages += site->tiny_messages;
		line->bytes += site->tiny_bytes;
		const struct sender *sender = &senders[site->process];
		uint64_t transfer = excess(sender->transfer,
					   mpi->processes[site->process].tracer_time_in_calls);
		line->cost = min_u64(scale(transfer, ratio(line->messages, sender->messages, 0)),
				     line->messages * MOST_COST_OF_MESSAGE);
	}
	array_sort_by(&lines, cost);
	array_for_each (line, &lines) {
		if (line->messages < MANY_MESSAGES || !is_worth_finding(run, line->cost) ||
		    hash_map_get(&reported, line_key(run, line->source), line->source.line))
			continue;
		hash_map_put(&reported, line_key(run, line->source), line->source.line, 1);
		int rank = run->trace->processes.items[line->process].rank;
		struct finding *added = add_finding(
			run, &tiny_messages_kind, line->cost, line->source,
			"Rank %d sent %s messages of %s on average from here. Sending and "
			"receiving took it %s for each message, without the waiting.",
			rank, say_count(line->messages).text,
			say_bytes(line->bytes / line->messages).text,
			say_time(line->cost / line->messages).text);
		added->rank = rank;
	}
	hash_map_free(&indices);
	hash_map_free(&reported);
}
