#include "preload/call_path.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/pages.h"
#include "preload/record.h"
#include "preload/slots.h"

/** Paths with one key differ only in callers whose frames are equally large. */
#define MAX_CANDIDATES 256
#define CACHE_UNAVAILABLE ((struct path_cache *)1)

static struct path_cache *_Atomic shared_cache;
/** Tells this program image from every other of the run; 0 until it is needed. */
static _Atomic uint64_t image_token;

void call_paths_forget(void)
{
	image_token = 0;
}

static struct path_cache *path_cache(void)
{
	struct path_cache *cache = atomic_load_explicit(&shared_cache, memory_order_relaxed);
	if (likely(cache))
		return cache;
	const struct settings *settings = &library.settings;
	struct path_cache *mapped =
		area_map_part(area_header_size(settings), settings->path_cache_size);
	if (atomic_compare_exchange_strong(&shared_cache, &cache,
					   mapped ? mapped : CACHE_UNAVAILABLE))
		return shared_cache;
	if (mapped)
		sys(munmap, mapped, settings->path_cache_size);
	return cache;
}

static uint64_t find_path(struct path_cache *cache, uint64_t key, const char *sp)
{
	uint32_t next =
		atomic_load_explicit(&cache->buckets[key % PATH_BUCKETS], memory_order_acquire);
	for (int tried = 0; next && tried < MAX_CANDIDATES; tried++) {
		const struct path_entry *entry = path_entry_at(cache, next);
		next = entry->next;
		if (entry->key != key)
			continue;
		/* Each word that matches shows that the frame with the next one exists. */
		const struct path_check *check = entry->checks, *end = check + entry->check_count;
		while (check < end &&
		       *(const volatile uint64_t *)(sp + check->distance) == check->word)
			check++;
		if (check == end)
			return entry->id;
	}
	return NO_PATH;
}

/** The top of a thread's stack holds its thread-local storage, the first thread's these bytes. */
static uintptr_t end_of_stack(uintptr_t sp, size_t max_bytes)
{
	int saved_errno = errno;
	uintptr_t end = sp + max_bytes, tops[] = { (uintptr_t)&self, getauxval(AT_RANDOM) };
	errno = saved_errno;
	for (size_t i = 0; i < COUNT_OF(tops); i++) {
		if (tops[i] > sp)
			end = min_u64(end, tops[i] & ~(uintptr_t)7);
	}
	return end;
}

__attribute__((noinline)) static void send_stack(const struct stack_record *head, size_t max_bytes)
{
	uintptr_t end = end_of_stack(head->sp, max_bytes);
	for (uintptr_t from = head->sp, to; from < end && page_is_readable(from); from = to) {
		to = min_u64(end, align_up(from + 1, SMALLEST_PAGE));
		struct pen pen = record_begin(sizeof(*head) + (to - from));
		struct stack_record *record = pen.record;
		if (!record)
			return;
		*record = *head;
		/* Not memcpy: a sanitizer's would object to reading between variables. */
		for (size_t i = 0; i < (to - from) / sizeof(uint64_t); i++)
			((uint64_t *)record->bytes)[i] = ((const volatile uint64_t *)from)[i];
		record_commit(pen, RECORD_STACK, (uint32_t)(from - head->sp),
			      sizeof(*head) + (to - from));
	}
}

__attribute__((noinline)) uint64_t call_path_identify(uint64_t site, size_t max_stack_bytes)
{
	if (!library.settings.path_cache_size || library.passive)
		return NO_PATH;
	struct path_cache *cache = path_cache();
	if (cache == CACHE_UNAVAILABLE)
		return NO_PATH;
	uint64_t token = atomic_load_explicit(&image_token, memory_order_relaxed);
	if (unlikely(!token))
		image_token = token = path_hash(clock_now(), (uint64_t)sys(getpid)) | 1;
	/* The registers as they will be when this function has returned. */
	const uint64_t *frame = __builtin_frame_address(0);
	uint64_t sp = (uintptr_t)(frame + 2);
	uint64_t key = path_hash(path_hash(path_hash(token, (uintptr_t)&self), sp), site);
	uint64_t path = find_path(cache, key, (const char *)sp);
	if (likely(path != NO_PATH))
		return path;
	send_stack(&(struct stack_record){ .key = key, .pc = frame[1], .sp = sp, .fp = frame[0] },
		   max_stack_bytes);
	return PATH_SENT;
}

void call_path_announce(uint64_t path)
{
	/* The sooner the writer has the path in the cache, the fewer copies are sent. */
	if (unlikely(path == PATH_SENT) && !library.passive)
		area_ring_doorbell(library.area);
}
