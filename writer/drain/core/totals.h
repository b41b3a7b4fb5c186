/* The totals of one location's folded instances, until they are written to the spool. */
#pragma once

#include "base/hash_map.h"
#include "writer/drain/core/budget.h"

struct totals_key {
	uint32_t node;
	uint32_t interrupted; /**< The node in which a task has run; otherwise 0. */
	uint32_t file;
	uint8_t operation; /**< enum fold_operation */
	uint8_t class;	   /**< Keeps instances apart that the report treats differently. */
};

struct totals_entry {
	struct totals_key key;
	struct fold_totals totals;
	uint64_t first_start, last_end;
	/* For the instances that the drain folds itself. */
	uint64_t paid_until, outliers_paid_until, all_count, all_time;
};

/** All zeros is the empty table. */
struct totals_table {
	struct hash_map entries;
	uint64_t round; /**< How often it has been written for good. */
	uint64_t paid_until, window_start, window_left;
	bool has_news;
};

/** Adds what a thread has folded. */
void totals_add(struct totals_table *table, struct totals_key key, const struct fold_totals *more,
		uint64_t first_start, uint64_t last_end);
/**
 * Decides on an instance that has reached the drain, by the rules that threads use.
 *
 * @return The totals that it was added to; NULL if it is to be an event.
 */
struct fold_totals *totals_fold(struct totals_table *table, const struct budget *budget,
				struct totals_key key, uint64_t start, uint64_t end);

/** Writes the totals, and starts them anew. */
void totals_write(struct totals_table *table, struct spool_stream *stream, uint64_t time);
/** Writes them only for the case that the run is killed before totals_write(). */
void totals_write_provisionally(const struct totals_table *table, const struct spool_stream *stream,
				uint64_t time);
void totals_free(struct totals_table *table);

/** Then it should be written early. */
static inline bool totals_are_many(const struct totals_table *table)
{
	return table->entries.count >= (size_t)2 * MAX_SITES;
}
