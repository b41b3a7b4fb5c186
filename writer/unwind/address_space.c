#include "writer/unwind/address_space.h"

#include <sys/sysmacros.h>

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
	/* Unlike aligned_alloc and memset, this touches no page before a sample needs it. */
	char *memory = xcalloc((1 << SITE_CACHE_BITS) + 1, sizeof(struct site));
	unwinder->site_memory = memory;
	unwinder->sites = (struct site *)(memory + -(uintptr_t)memory % sizeof(struct site));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	module_set_free(&unwinder->modules);
	free(unwinder->site_memory);
	free(unwinder);
}

void unwinder_release_displaced(struct unwinder *unwinder)
{
	module_set_release_displaced(&unwinder->modules);
}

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
	for (size_t i = 0; i < space->areas.count; i++)
		array_append(&clone->areas, space->areas.items[i]);
	return clone;
}

void address_space_destroy(struct address_space *space)
{
	if (!space)
		return;
	array_free(&space->areas);
	free(space);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->areas.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->areas.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert_area(struct address_space *space, struct area area)
{
	size_t first = first_ending_after(space, area.start), end = first;
	while (end < space->areas.count && space->areas.items[end].start < area.end)
		end++;

	struct area pieces[3];
	size_t count = 0;
	if (first < end && space->areas.items[first].start < area.start) {
		pieces[count] = space->areas.items[first];
		pieces[count++].end = area.start;
	}
	pieces[count++] = area;
	if (first < end && space->areas.items[end - 1].end > area.end) {
		struct area rest = space->areas.items[end - 1];
		rest.offset += area.end - rest.start;
		rest.start = area.end;
		pieces[count++] = rest;
	}
	if (first < end)
		space->generation = ++space->unwinder->last_generation;

	size_t following = space->areas.count - end;
	array_reserve(&space->areas, space->areas.count + count);
	memmove(space->areas.items + first + count, space->areas.items + end,
		following * sizeof(area));
	memcpy(space->areas.items + first, pieces, count * sizeof(area));
	space->areas.count = first + count + following;
}

void address_space_map(struct address_space *space, int pid, const struct mapping *mapping)
{
	uint64_t end = mapping->start + mapping->size;
	if (end <= mapping->start)
		return;
	struct module *module = module_set_get(&space->unwinder->modules, pid, mapping);
	uint64_t offset = module->image	    ? 0
			  : module->is_file ? mapping->file_offset
					    : mapping->start;
	insert_area(space, (struct area){ mapping->start, end, offset, module, false });
}

/* Reads a number and steps over the character that ends it. */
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

struct area *address_space_find(struct address_space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);
	if (index == space->areas.count || space->areas.items[index].start > address)
		return NULL;
	return &space->areas.items[index];
}

bool address_space_mark_trampolines(struct address_space *space, uint64_t address)
{
	struct area *area = address_space_find(space, address);
	if (!area || area->has_trampolines)
		return false;
	area->has_trampolines = true;
	space->generation = ++space->unwinder->last_generation;
	return true;
}

struct frame address_space_locate(struct address_space *space, uint64_t address)
{
	const struct area *area = address_space_find(space, address);
	if (!area)
		return (struct frame){ .offset = address };
	return (struct frame){ .module = area->module,
			       .offset = address - area->start + area->offset };
}
