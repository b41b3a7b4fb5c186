/* The merged trace's anchor: what the inputs agree on, their losses and their notes. */
#include <inttypes.h>

#include "merge/merge.h"

/* The whole anchor must fit into one chunk. */
#define MAX_NOTES_SIZE (96 * KIB)

struct rank_range {
	uint64_t first, last;
};

/** A line that many ranks have is kept once, with all their numbers. */
struct notes {
	struct string_set lines;
	ARRAY(ARRAY(struct rank_range)) ranks;
};

static void add_line(struct notes *notes, const struct input *input, const char *text, size_t size)
{
	/* Those of a merged trace have their labels already. */
	const char *host = input_property(input, PROPERTY_HOST);
	AUTO_FREE char *line = input->rank == UNRANKED && input->run && host
				       ? xasprintf("%s: %.*s", host, (int)size, text)
				       : xmemdup(text, size);
	uint32_t index = string_set_add(&notes->lines, line, strlen(line));
	array_cover(&notes->ranks, index);
	if (input->rank == UNRANKED)
		return;
	__auto_type ranges = &notes->ranks.items[index];
	if (ranges->count && input->rank <= ranges->items[ranges->count - 1].last + 1)
		ranges->items[ranges->count - 1].last = input->rank;
	else
		array_append(ranges, (struct rank_range){ input->rank, input->rank });
}

static void add_notes(struct notes *notes, const struct input *input)
{
	static const char interrupted[] = "recording was interrupted";
	if (input->run && input_property(input, PROPERTY_RECOVERED))
		add_line(notes, input, interrupted, strlen(interrupted));
	for (const char *text = input->notes; text && *text; text += strspn(text, "\n")) {
		size_t size = strcspn(text, "\n");
		add_line(notes, input, text, size);
		text += size;
	}
}

static char *labelled_line(const struct notes *notes, size_t index)
{
	__auto_type ranges = &notes->ranks.items[index];
	char *label = xstrdup("");
	array_for_each (range, ranges) {
		AUTO_FREE char *before = label;
		bool is_single = range->first == range->last;
		const char *joint = is_single && ranges->count == 1 ? "rank " : "ranks ";
		if (*before)
			joint = ",";
		label = is_single ? xasprintf("%s%s%" PRIu64, before, joint, range->first)
				  : xasprintf("%s%s%" PRIu64 "-%" PRIu64, before, joint,
					      range->first, range->last);
	}
	char *line = xasprintf("%s%s%s", label, *label ? ": " : "",
			       notes->lines.strings.items[index].text);
	free(label);
	return line;
}

static void set(OTF2_Archive *archive, const char *name, const char *value)
{
	if (value && *value)
		OTF2_Archive_SetProperty(archive, name, value, true);
}

static void write_notes(const struct merge *merge, OTF2_Archive *archive)
{
	struct notes notes = { 0 };
	array_for_each (input, &merge->inputs)
		add_notes(&notes, input);
	AUTO_FREE char *text = xcalloc(MAX_NOTES_SIZE, 1);
	size_t size = 0, left_out = 0;
	for (size_t i = 0; i < notes.ranks.count; i++) {
		AUTO_FREE char *line = labelled_line(&notes, i);
		if (size + strlen(line) + 1 < MAX_NOTES_SIZE)
			size += (size_t)snprintf(text + size, MAX_NOTES_SIZE - size, "%s%s",
						 size ? "\n" : "", line);
		else
			left_out++;
		array_free(&notes.ranks.items[i]);
	}
	AUTO_FREE char *cut = xasprintf("%s\nand %zu more", text, left_out);
	set(archive, PROPERTY_NOTES, left_out ? cut : text);
	array_free(&notes.ranks);
	string_set_free(&notes.lines);
}

static void write_common(const struct merge *merge, OTF2_Archive *archive)
{
	array_for_each (property, &merge->inputs.items[0].properties) {
		const char *name = property->name, *value = property->value;
		bool is_common = strcmp(name, PROPERTY_RANK) != 0;
		array_for_each (input, &merge->inputs) {
			const char *other = input_property(input, name);
			is_common &= other && !strcmp(other, value);
		}
		if (is_common)
			set(archive, name, value);
		if (is_common && !strcmp(name, PROPERTY_HOST))
			OTF2_Archive_SetMachineName(archive, value);
	}
}

static void set_number(OTF2_Archive *archive, const char *name, uint64_t number)
{
	AUTO_FREE char *text = xasprintf("%" PRIu64, number);
	set(archive, name, text);
}

static uint64_t number_of(const struct input *input, const char *name)
{
	const char *number = input_property(input, name);
	return number ? strtoull(number, NULL, 10) : 0;
}

static uint64_t sum_of(const struct merge *merge, const char *name)
{
	uint64_t sum = 0;
	array_for_each (input, &merge->inputs)
		sum += number_of(input, name);
	return sum;
}

static uint64_t largest_of(const struct merge *merge, const char *name)
{
	uint64_t largest = 0;
	array_for_each (input, &merge->inputs)
		largest = max_u64(largest, number_of(input, name));
	return largest;
}

void write_properties(const struct merge *merge, OTF2_Archive *archive)
{
	const struct input *earliest = merge->inputs.items;
	OTF2_Archive_SetCreator(archive, CREATOR_PREFIX LO2S_VERSION);
	OTF2_Archive_SetDescription(archive, earliest->description);
	write_common(merge, archive);
	const char *status = NULL;
	array_for_each (input, &merge->inputs) {
		if (!status || !strcmp(status, "0"))
			status = input_property(input, PROPERTY_EXIT_STATUS);
		set(archive, PROPERTY_RECOVERED, input_property(input, PROPERTY_RECOVERED));
		if (input->alignment.items->wall < earliest->alignment.items->wall)
			earliest = input;
	}
	set(archive, PROPERTY_STARTING_TIME, input_property(earliest, PROPERTY_STARTING_TIME));
	set(archive, PROPERTY_EXIT_STATUS, status);
	set_number(archive, PROPERTY_LOST_EVENTS, sum_of(merge, PROPERTY_LOST_EVENTS));
	static const char *const times[] = { PROPERTY_CPU_TIME, PROPERTY_WRITER_CPU_TIME,
					     PROPERTY_NODE_CPU_TIME };
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		if (sum_of(merge, times[i]))
			set_number(archive, times[i], sum_of(merge, times[i]));
	}
	if (largest_of(merge, PROPERTY_STOLEN_TIME))
		set_number(archive, PROPERTY_STOLEN_TIME, largest_of(merge, PROPERTY_STOLEN_TIME));
	set_number(archive, PROPERTY_MERGED, merge->runs.count);
	AUTO_FREE char *pairs = xasprintf("%" PRIu64 ":%" PRIu64 " %" PRIu64 ":%" PRIu64,
					  merge->start, merge->start, merge->end, merge->end);
	set(archive, PROPERTY_CLOCK_PAIRS, pairs);
	write_notes(merge, archive);
}
