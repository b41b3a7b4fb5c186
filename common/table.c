#include "common/table.h"

#include "common/memory.h"

static void grow(struct table *table)
{
	struct table old = *table;
	table->capacity = old.capacity ? 2 * old.capacity : 16;
	table->entries = xcalloc(table->capacity, sizeof(*table->entries));
	table_for_each (entry, &old)
		*table_probe(table, entry->key[0], entry->key[1]) = *entry;
	free(old.entries);
}

void table_put(struct table *table, uint64_t a, uint64_t b, uint64_t value)
{
	if (4 * (table->count + 1) > 3 * table->capacity)
		grow(table);
	struct table_entry *entry = table_probe(table, a, b);
	table->count += !entry->value;
	*entry = (struct table_entry){ { a, b }, value };
}

void table_remove(struct table *table, uint64_t a, uint64_t b)
{
	if (!table_get(table, a, b))
		return;
	/* Later entries of the run move up, so that no search ends early at the hole. */
	size_t mask = table->capacity - 1;
	size_t hole = (size_t)(table_probe(table, a, b) - table->entries);
	for (size_t i = (hole + 1) & mask; table->entries[i].value; i = (i + 1) & mask) {
		size_t home = table_home(table, table->entries[i].key[0], table->entries[i].key[1]);
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole].value = 0;
	table->count--;
}

void table_free(struct table *table)
{
	free(table->entries);
	*table = (struct table){ 0 };
}
