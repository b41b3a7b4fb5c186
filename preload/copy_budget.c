#include "preload/copy_budget.h"

#include "preload/record.h"

/* A thread earns 16 MB a second, which take under 1% of that to copy, and saves up a second. */
#define NS_PER_BYTE 64
#define MAX_SAVED_NS NS_PER_S
/* What the fixed costs of a copy and of a wait are worth. */
#define SMALLEST_COPY (4 * KIB)
#define BYTES_PER_WAIT (128 * KIB)

/** The writer caches a path when it meets it for the second time. */
#define COPIES_BEFORE_WAKING 3
#define RECENT_KEYS 512

static THREAD_LOCAL uint64_t spent_until;
/** Shared by all threads. A count that a race spoils only moves a wake-up. */
static struct recent_key {
	uint16_t tag, copies;
} recent_keys[RECENT_KEYS];

bool copy_budget_spend(size_t bytes)
{
	uint64_t now = clock_now();
	if (spent_until > now + MAX_SAVED_NS)
		return false;
	spent_until = max_u64(spent_until, now) + max_u64(bytes, SMALLEST_COPY) * NS_PER_BYTE;
	return true;
}

bool copy_budget_await_writer(uint64_t key, size_t bytes)
{
	struct recent_key *recent = &recent_keys[key % RECENT_KEYS];
	uint16_t tag = (uint16_t)(key >> 48);
	if (recent->tag != tag)
		*recent = (struct recent_key){ .tag = tag };
	size_t copies = recent->copies++;
	if (copies < COPIES_BEFORE_WAKING)
		return false;
	if (copies * max_u64(bytes, SMALLEST_COPY) < BYTES_PER_WAIT) {
		if (copies == COPIES_BEFORE_WAKING)
			area_ring_doorbell(library.area);
		return false;
	}
	recent->copies = 0;
	spent_until += BYTES_PER_WAIT * NS_PER_BYTE;
	records_wait_until_read();
	return true;
}
