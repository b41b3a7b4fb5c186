#include "preload/slots.h"

#include <sys/mman.h>

#include "preload/lookup.h"

/** A mapping outlives its thread and serves the slot's next owner. The slot guards its entry. */
static char *mapped_rings[AREA_MAX_SLOTS];

/* libc's own: a thread sanitizer would take a mutex that is never unlocked for a fault. */
static int (*try_mutex)(pthread_mutex_t *mutex);
static int (*repair_mutex)(pthread_mutex_t *mutex);
static int (*unlock_mutex)(pthread_mutex_t *mutex);

static bool find_mutex_functions(const struct object *object, void *context)
{
	(void)context;
	if (!object_symbol(object, "gnu_get_libc_version"))
		return false;
	try_mutex = object_symbol(object, "pthread_mutex_trylock");
	repair_mutex = object_symbol(object, "pthread_mutex_consistent");
	unlock_mutex = object_symbol(object, "pthread_mutex_unlock");
	return try_mutex && repair_mutex && unlock_mutex;
}

bool slots_init(void)
{
	return objects_visit(find_mutex_functions, NULL);
}

/**
 * Maps part of the area without its descriptor. mremap from size 0 maps a shared page again, with
 * what follows it in the file; the last page of that is the start of the next step.
 */
static char *map_area_part(uint64_t offset, uint64_t size)
{
	/* After mlockall, every step would otherwise fill all that it spans. */
	sys(munlock, library.area, AREA_ALIGNMENT);
	long foothold = (long)library.area;
	bool temporary = false;
	for (uint64_t stride = 1024 * MIB; stride >= AREA_ALIGNMENT;) {
		uint64_t step = min_u64(stride, offset);
		uint64_t kept = step == offset ? size : AREA_ALIGNMENT;
		long span = sys(mremap, foothold, 0, step + kept, MREMAP_MAYMOVE);
		if (span < 0) {
			/* A limit on the address space may leave room for shorter steps. */
			stride = step / 2 / AREA_ALIGNMENT * AREA_ALIGNMENT;
			continue;
		}
		sys(munmap, span, step);
		if (temporary)
			sys(munmap, foothold, AREA_ALIGNMENT);
		foothold = span + (long)step;
		temporary = true;
		offset -= step;
		if (!offset)
			return (char *)foothold;
	}
	if (temporary)
		sys(munmap, foothold, AREA_ALIGNMENT);
	return NULL;
}

static bool take(struct slot *slot)
{
	if (mutex_has_owner(&slot->owner))
		return false;
	int result = try_mutex(&slot->owner);
	return result == 0 || (result == EOWNERDEAD && repair_mutex(&slot->owner) == 0);
}

bool slot_claim(struct ring *ret)
{
	struct area *area = library.area;
	const struct settings *settings = &library.settings;
	uint32_t index = 0;
	while (index < settings->slot_count && !take(&area->slots[index]))
		index++;
	if (index == settings->slot_count)
		return false;
	if (!mapped_rings[index])
		mapped_rings[index] =
			map_area_part(area_ring_offset(settings, index), settings->ring_size);
	if (!mapped_rings[index]) {
		unlock_mutex(&area->slots[index].owner);
		return false;
	}
	atomic_raise(&area->slots_used, index + 1);
	*ret = (struct ring){ &area->slots[index].ring, mapped_rings[index], settings->ring_size };
	return true;
}
