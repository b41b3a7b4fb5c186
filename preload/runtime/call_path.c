#include "preload/runtime/call_path.h"

#include "preload/runtime/readable.h"
#include "preload/runtime/record.h"
#include "preload/runtime/ring_pool.h"
#include "preload/runtime/stack_throttle.h"

/** Call paths with one key differ only in callers whose frames are equally large. */
#define MAX_CANDIDATES 256
#define CHUNK_UNAVAILABLE ((char *)1)

static char *_Atomic chunks[MAX_CALL_PATH_CHUNKS];
/** Tells this program image from every other of the run; 0 until it is needed. */
static _Atomic uint64_t image_id;

void call_paths_forget(void)
{
	image_id = 0;
}

__attribute__((noinline)) static char *map_chunk(size_t index)
{
	const struct shm_settings *settings = &library.settings;
	size_t start = index * CALL_PATH_CHUNK_SIZE;
	if (start >= settings->call_path_cache_size)
		return CHUNK_UNAVAILABLE;
	size_t size = min_u64(CALL_PATH_CHUNK_SIZE, settings->call_path_cache_size - start);
	char *mapped = shm_map_part(shm_header_size(settings) + start, size);
	char *other = NULL;
	char *chunk = mapped ? mapped : CHUNK_UNAVAILABLE;
	if (atomic_compare_exchange_strong(&chunks[index], &other, chunk))
		return chunk;
	if (mapped)
		sys(munmap, mapped, size);
	return other;
}

/** @return NULL if that part cannot be mapped. */
static inline void *cache_at(uint32_t distance)
{
	size_t index = distance / CALL_PATH_CHUNK_SIZE % MAX_CALL_PATH_CHUNKS;
	char *chunk = atomic_load_explicit(&chunks[index], memory_order_relaxed);
	if (unlikely(!chunk))
		chunk = map_chunk(index);
	return chunk == CHUNK_UNAVAILABLE ? NULL : chunk + distance % CALL_PATH_CHUNK_SIZE;
}

/** Whether all that has been read from the cache is still of that generation. */
static inline bool is_current(struct call_path_cache *cache, uint32_t generation)
{
	atomic_thread_fence(memory_order_acquire);
	return likely(atomic_load_explicit(&cache->generation, memory_order_relaxed) == generation);
}

/** Each word that matches shows that the frame with the next one exists. */
static inline bool stack_matches(struct call_path_cache *cache, uint32_t generation,
				 const volatile struct call_path_check *checks, uint64_t count,
				 const char *sp)
{
	for (const volatile struct call_path_check *check = checks; check < checks + count;
	     check++) {
		uint64_t distance = check->distance;
		uint64_t word = check->word;
		if (!is_current(cache, generation) ||
		    *(const volatile uint64_t *)(sp + distance) != word)
			return false;
	}
	return true;
}

static inline uint64_t find_in_cache(struct call_path_cache *cache, uint64_t key, const char *sp)
{
	uint32_t generation = atomic_load_explicit(&cache->generation, memory_order_acquire);
	uint32_t next = atomic_load_explicit(&cache->buckets[key % CALL_PATH_BUCKETS],
					     memory_order_acquire);
	for (int tried = 0; next && tried < MAX_CANDIDATES; tried++) {
		const volatile struct call_path_entry *entry = cache_at(next);
		if (unlikely(!entry))
			break;
		next = entry->next;
		bool has_key = entry->key == key;
		uint32_t id = entry->id;
		uint64_t count = entry->check_count;
		if (!is_current(cache, generation))
			break;
		if (has_key && stack_matches(cache, generation, entry->checks, count, sp))
			return id;
	}
	return NO_CALL_PATH;
}

/** Except in the first thread, the thread-local storage lies at the top of the stack. */
static uintptr_t end_of_stack(uintptr_t sp, size_t max_bytes)
{
	uintptr_t end = sp + max_bytes;
	const uintptr_t tops[] = { (uintptr_t)&self, library.first_stack_top };
	for (size_t i = 0; i < COUNT_OF(tops); i++) {
		if (tops[i] > sp)
			end = min_u64(end, tops[i] & ~(uintptr_t)7);
	}
	return end;
}

/** @return false if a record was dropped. */
static bool send_stack(const struct stack_record *head, uintptr_t end)
{
	for (uintptr_t from = head->sp, to; from < end; from = to) {
		/* The first word is in use. */
		if (from != head->sp && !page_is_readable(from))
			break;
		to = min_u64(end, align_up(from + 1, SMALLEST_PAGE));
		struct reservation reservation = record_reserve(sizeof(*head) + (to - from));
		struct stack_record *record = reservation.record;
		if (!record)
			return false;
		*record = *head;
		/* Not memcpy: a sanitizer's would object to reading between variables. */
		for (size_t i = 0; i < (to - from) / sizeof(uint64_t); i++)
			((uint64_t *)record->bytes)[i] = ((const volatile uint64_t *)from)[i];
		record_commit(reservation, RECORD_STACK, (uint32_t)(from - head->sp),
			      sizeof(*head) + (to - from));
	}
	return true;
}

__attribute__((noinline)) static uint64_t
identify_slow(struct call_path_cache *cache, const struct stack_record *head, size_t max_bytes)
{
	uintptr_t end = end_of_stack(head->sp, max_bytes);
	if (!stack_throttle_admit(end - head->sp))
		return CALL_PATH_UNKNOWN;
	if (!cache->is_full && stack_throttle_await_writer(head->key, end - head->sp)) {
		uint64_t id = find_in_cache(cache, head->key, (const char *)head->sp);
		if (id != NO_CALL_PATH)
			return id;
	}
	return send_stack(head, end) ? CALL_PATH_SENT : CALL_PATH_UNKNOWN;
}

__attribute__((noinline)) uint64_t call_path_identify(uint64_t tag, size_t max_stack_bytes)
{
	if (library.passive)
		return CALL_PATH_UNKNOWN;
	struct call_path_cache *cache = cache_at(0);
	if (unlikely(!cache))
		return CALL_PATH_UNKNOWN;
	uint64_t image = atomic_load_explicit(&image_id, memory_order_relaxed);
	if (unlikely(!image)) {
		image = call_path_hash(clock_now(), (uint64_t)sys(getpid)) | 1;
		image_id = image;
	}
	struct code_position position = arch_position();
	uint64_t sp = position.sp;
	uint64_t key = call_path_hash(image, (uintptr_t)&self);
	key = call_path_hash(call_path_hash(key, sp), tag);
	uint64_t id = find_in_cache(cache, key, (const char *)sp);
	if (likely(id != NO_CALL_PATH))
		return id;
	struct stack_record head = { .key = key, .pc = position.pc, .sp = sp, .fp = position.fp };
	return identify_slow(cache, &head, max_stack_bytes);
}
