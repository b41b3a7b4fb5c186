#include "writer/unwind/address_space.h"

struct address_space *address_space_create(struct unwinder *unwinder)
{
	struct address_space *space = xcalloc(1, sizeof(*space));
	space->unwinder = unwinder;
	space->generation = ++unwinder->last_generation;
	return space;
}

struct address_space *address_space_clone(const struct address_space *space)
{
	struct address_space *clone = address_space_create(space->unwinder);
	array_for_each (range, &space->ranges)
		array_append(&clone->ranges, *range);
	return clone;
}

void address_space_destroy(struct address_space *space)
{
	if (!space)
		return;
	array_free(&space->ranges);
	free(space);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->ranges.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->ranges.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert_range(struct address_space *space, struct mapped_range range)
{
	size_t first = first_ending_after(space, range.start), end = first;
	while (end < space->ranges.count && space->ranges.items[end].start < range.end)
		end++;

	struct mapped_range pieces[3];
	size_t count = 0;
	if (first < end && space->ranges.items[first].start < range.start) {
		pieces[count] = space->ranges.items[first];
		pieces[count++].end = range.start;
	}
	pieces[count++] = range;
	if (first < end && space->ranges.items[end - 1].end > range.end) {
		struct mapped_range rest = space->ranges.items[end - 1];
		rest.offset += range.end - rest.start;
		rest.start = range.end;
		pieces[count++] = rest;
	}
	if (first < end)
		space->generation = ++space->unwinder->last_generation;

	size_t following = space->ranges.count - end;
	array_reserve(&space->ranges, space->ranges.count + count);
	memmove(space->ranges.items + first + count, space->ranges.items + end,
		following * sizeof(range));
	memcpy(space->ranges.items + first, pieces, count * sizeof(range));
	space->ranges.count = first + count + following;
}

void address_space_map(struct address_space *space, int pid, const struct mapping *mapping)
{
	struct mapped_range range = { .start = mapping->start,
				      .end = mapping->start + mapping->size };
	if (range.end <= range.start)
		return;
	range.dso = dso_set_get(space->unwinder->dsos, pid, mapping);
	if (!range.dso->is_file)
		range.offset = mapping->start;
	else if (!range.dso->image)
		range.offset = mapping->file_offset;
	insert_range(space, range);
}

bool address_space_load(struct address_space *space, int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	if (!maps)
		return false;
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	struct mapping mapping;
	while (getline(&line, &capacity, maps) > 0)
		if (parse_executable_mapping(line, &mapping))
			address_space_map(space, pid, &mapping);
	return !ferror(maps);
}

struct mapped_range *address_space_find(struct address_space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);
	if (index == space->ranges.count || space->ranges.items[index].start > address)
		return NULL;
	return &space->ranges.items[index];
}

bool address_space_mark_trampolines(struct address_space *space, uint64_t address)
{
	struct mapped_range *range = address_space_find(space, address);
	if (!range || range->has_trampolines)
		return false;
	range->has_trampolines = true;
	space->generation = ++space->unwinder->last_generation;
	return true;
}

struct frame address_space_locate(struct address_space *space, uint64_t address)
{
	const struct mapped_range *range = address_space_find(space, address);
	if (!range)
		return (struct frame){ .offset = address };
	return (struct frame){ .dso = range->dso,
			       .offset = address - range->start + range->offset };
}

/* A binary's variables follow its code. */
const char *address_space_variable(const struct address_space *space, uint64_t address)
{
	size_t following = first_ending_after(space, address);
	/* If code comes first in a binary, its mapping is reported with room for all the rest. */
	if (following < space->ranges.count && space->ranges.items[following].start <= address)
		following++;
	if (!following)
		return NULL;
	const struct mapped_range *code = &space->ranges.items[following - 1];
	return dso_variable_name(code->dso, code->offset + (address - code->start));
}
