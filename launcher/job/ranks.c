#include "launcher/job/ranks.h"

#include "base/strings.h"
#include "otf2/rank_folders.h"
#include "protocol/output_folder.h"
#include "protocol/rank.h"

rank_list ranks_read(const char *unmerged_folder)
{
	rank_list ranks = { 0 };
	AUTO_STRINGS string_list folders = list_subfolders(unmerged_folder);
	array_for_each (folder, &folders) {
		const char *name = basename(*folder);
		struct rank rank = { .number = rank_read_number(&name) };
		if (rank.number == NO_RANK)
			continue;
		if (starts_with(name, RANK_SIZE_SEPARATOR)) {
			name += strlen(RANK_SIZE_SEPARATOR);
			rank.job_size = rank_read_number(&name);
		}
		rank.folder = xstrdup(*folder);
		array_append(&ranks, rank);
	}
	return ranks;
}

void ranks_free(rank_list *ranks)
{
	array_for_each (rank, ranks)
		free(rank->folder);
	array_free(ranks);
}

id_list ranks_missing(const rank_list *ranks, const char *chosen)
{
	int job_size = 0;
	array_for_each (rank, ranks) {
		int least = rank->job_size > rank->number ? rank->job_size : rank->number + 1;
		job_size = least > job_size ? least : job_size;
	}
	id_list missing = { 0 };
	size_t next = 0;
	for (int number = 0; number < job_size; number++) {
		while (next < ranks->count && ranks->items[next].number < number)
			next++;
		bool is_there = next < ranks->count && ranks->items[next].number == number;
		if (!is_there && !rank_is_left_out(chosen, number))
			array_append(&missing, number);
	}
	return missing;
}

char *ranks_text(const id_list *numbers)
{
	AUTO_FREE char *ranges = NULL;
	for (size_t i = 0; i < numbers->count; i++) {
		int first = numbers->items[i];
		while (i + 1 < numbers->count && numbers->items[i + 1] <= numbers->items[i] + 1)
			i++;
		int last = numbers->items[i];
		AUTO_FREE char *range =
			first == last ? xasprintf("%d", first) : xasprintf("%d-%d", first, last);
		append_text(&ranges, ",", range);
	}
	return xasprintf("rank%s %s", numbers->count == 1 ? "" : "s", ranges ? ranges : "");
}
