#include "writer/drain/core/totals.h"

#include "base/memory.h"

static uint64_t first_word(struct totals_key key)
{
	return (uint64_t)key.node << 32 | key.interrupted;
}

static uint64_t second_word(struct totals_key key)
{
	return (uint64_t)key.file << 16 | (uint64_t)key.operation << 8 | key.class;
}

static struct totals_entry *find_entry(struct totals_table *table, struct totals_key key,
				       bool may_add)
{
	struct totals_entry *entry =
		hash_map_get_pointer(&table->entries, first_word(key), second_word(key));
	if (!entry && may_add) {
		entry = xcalloc(1, sizeof(*entry));
		entry->key = key;
		hash_map_put(&table->entries, first_word(key), second_word(key), (uintptr_t)entry);
	}
	return entry;
}

static void extend(struct totals_table *table, struct totals_entry *entry, uint64_t start,
		   uint64_t end)
{
	entry->first_start = entry->last_end ? min_u64(entry->first_start, start) : start;
	entry->last_end = max_u64(max_u64(entry->last_end, end), 1);
	table->has_news = true;
}

void totals_add(struct totals_table *table, struct totals_key key, const struct fold_totals *more,
		uint64_t first_start, uint64_t last_end)
{
	struct totals_entry *entry = find_entry(table, key, true);
	uint64_t *values = entry->totals.values;
	for (size_t i = 0; i < TOTALS_SIZE; i++)
		values[i] = total_is_sum(i) ? values[i] + more->values[i]
					    : max_u64(values[i], more->values[i]);
	extend(table, entry, first_start, last_end);
}

static bool is_in_window(struct totals_table *table, const struct budget *budget, uint64_t time)
{
	uint64_t window = budget_window_at(budget, time);
	if (window > table->window_start + WINDOW_LENGTH) {
		table->window_start = window;
		table->window_left = WINDOW_INSTANCES;
	}
	if (!window || !table->window_left)
		return false;
	table->window_left--;
	return true;
}

struct fold_totals *totals_fold(struct totals_table *table, const struct budget *budget,
				struct totals_key key, uint64_t start, uint64_t end)
{
	uint64_t time = excess(end, start), cost = budget->event_cost;
	struct totals_entry *entry = find_entry(table, key, !totals_are_many(table));
	if (!entry)
		return NULL;
	bool is_rare = budget_admits(&entry->paid_until, start, cost, SITE_BURST);
	if (time >= budget->long_time || is_in_window(table, budget, start))
		return NULL;
	if (is_rare && thread_budget_admits(&table->paid_until, start, cost))
		return NULL;
	bool is_outlier =
		entry->all_count && time >= outlier_limit(entry->all_time / entry->all_count);
	if (is_outlier && outlier_budget_admits(&entry->outliers_paid_until, end, cost))
		return NULL;
	entry->all_count++;
	entry->all_time += time;
	totals_add_instance(&entry->totals, time);
	extend(table, entry, start, end);
	return &entry->totals;
}

static void write_entries(const struct totals_table *table, struct spool_stream *stream,
			  uint64_t time, bool is_provisional)
{
	hash_map_for_each_pointer (struct totals_entry, entry, &table->entries) {
		if (!entry->last_end)
			continue;
		uint64_t *values = entry->totals.values;
		values[TOTAL_ENDED] = excess(time, entry->last_end);
		values[TOTAL_BEGAN] =
			max_u64(excess(time, entry->first_start), values[TOTAL_ENDED]);
		for (uint64_t i = 0; i < TOTALS_SIZE; i++) {
			if (values[i])
				spool_event(stream, SPOOL_TOTAL, time, FIELDS(i, values[i]));
		}
		const struct totals_key *key = &entry->key;
		spool_event(stream, SPOOL_TOTALS, time,
			    FIELDS(key->node, key->interrupted, key->file, key->operation,
				   table->round + 1, is_provisional));
	}
}

void totals_write(struct totals_table *table, struct spool_stream *stream, uint64_t time)
{
	if (table->has_news)
		write_entries(table, stream, time, false);
	table->has_news = false;
	table->round++;
	/* Only a busy site's budget is worth remembering. */
	struct hash_map busy = { 0 };
	hash_map_for_each_pointer (struct totals_entry, entry, &table->entries) {
		entry->totals = (struct fold_totals){ 0 };
		entry->last_end = 0;
		if (entry->paid_until > time && busy.count < MAX_SITES)
			hash_map_put(&busy, first_word(entry->key), second_word(entry->key),
				     (uintptr_t)entry);
		else
			free(entry);
	}
	hash_map_free(&table->entries);
	table->entries = busy;
}

void totals_write_provisionally(const struct totals_table *table, const struct spool_stream *stream,
				uint64_t time)
{
	if (!table->has_news)
		return;
	struct spool_stream *provisional = spool_stream_open_provisional(stream);
	write_entries(table, provisional, time, true);
	spool_stream_close(provisional);
}

void totals_free(struct totals_table *table)
{
	hash_map_for_each_pointer (struct totals_entry, entry, &table->entries)
		free(entry);
	hash_map_free(&table->entries);
	table->has_news = false;
}
