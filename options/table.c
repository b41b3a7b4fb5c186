#include "options/table.h"

struct option_table option_table;

/** @return The index after the section's last row, or 0 if there is no such section. */
static size_t section_end(const char *heading)
{
	size_t end = 0;
	bool is_inside = false;
	for (size_t i = 0; i < option_table.count; i++) {
		if (option_table.items[i].section)
			is_inside = !strcmp(option_table.items[i].section, heading);
		if (is_inside)
			end = i + 1;
	}
	return end;
}

static void add_group(const struct option_row *group)
{
	size_t position = option_table.count;
	for (; group->name; group++, position++) {
		struct option_row row = *group;
		size_t end = row.section ? section_end(row.section) : 0;
		if (end) {
			position = end;
			row.section = NULL;
		} else if (row.section) {
			position = option_table.count;
		}
		size_t later_rows = option_table.count - position;
		array_append(&option_table, row);
		struct option_row *slot = &option_table.items[position];
		memmove(slot + 1, slot, later_rows * sizeof(row));
		*slot = row;
	}
}

void option_table_build(const struct option_row *const *groups)
{
	option_table.count = 0;
	for (; *groups; groups++)
		add_group(*groups);
}
