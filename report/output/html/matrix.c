/* Who has sent how much to whom, in a square of bounded size. */
#include "report/analysis/mpi/mpi.h"
#include "report/output/html/parts.h"

/** A cell then has two pixels each way. */
#define MOST_BINS 256

struct traffic {
	uint64_t messages, bytes;
};

/** Another tool's process may have sent without being a rank. */
static bool has_ranks(const struct mpi_pair *pair)
{
	return pair->from >= 0 && pair->to >= 0;
}

static uint64_t count_ranks(const struct run *run)
{
	uint64_t count = 1;
	for (uint32_t i = 0; i < run->trace->ranks.count; i++)
		count = max_u64(count, (uint64_t)rank_at(run->trace, i) + 1);
	array_for_each (pair, &mpi_of(run)->pairs) {
		if (has_ranks(pair))
			count = max_u64(count,
					max_u64((uint64_t)pair->from, (uint64_t)pair->to) + 1);
	}
	return count;
}

void json_matrix(struct json_writer *json, const struct run *run)
{
	uint64_t ranks = count_ranks(run), ranks_per_bin = (ranks - 1) / MOST_BINS + 1;
	uint64_t bins = (ranks - 1) / ranks_per_bin + 1;
	AUTO_FREE struct traffic *cells = xcalloc(bins * bins, sizeof(*cells));
	array_for_each (pair, &mpi_of(run)->pairs) {
		if (!has_ranks(pair))
			continue;
		struct traffic *cell = &cells[(uint64_t)pair->from / ranks_per_bin * bins +
					      (uint64_t)pair->to / ranks_per_bin];
		cell->messages += pair->messages;
		cell->bytes += pair->bytes;
	}
	json_begin_object(json, "matrix");
	json_unsigned(json, "ranks", ranks);
	json_unsigned(json, "ranks_per_bin", ranks_per_bin);
	json_begin_array(json, "cells");
	for (uint64_t i = 0; i < bins * bins; i++) {
		if (!cells[i].messages)
			continue;
		json_unsigned(json, NULL, i);
		json_unsigned(json, NULL, cells[i].messages);
		json_unsigned(json, NULL, cells[i].bytes);
	}
	json_end_array(json);
	json_end_object(json);
}
