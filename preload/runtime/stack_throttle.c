#include "preload/runtime/stack_throttle.h"

#include "preload/runtime/record.h"

/*
 * A token bucket: a thread may copy a KiB for each period of 65 microseconds, and saves up at most
 * one second. That makes 16 MB a second, which take less than 1% of the second to copy.
 */
#define PERIOD_SHIFT 16
#define MAX_SAVED_PERIODS (NS_PER_S >> PERIOD_SHIFT)
/* What the fixed costs of a copy and of a wait are worth. */
#define SMALLEST_COPY (4 * KIB)
#define BYTES_PER_WAIT (128 * KIB)

/** The writer caches a call path when it meets it for the second time. */
#define COPIES_BEFORE_WAKING 3
#define RECENT_KEYS 512

/** Shared by all threads. A count that a race spoils only moves a wake-up. */
static struct recent_key {
	uint16_t tag, copies;
} recent_keys[RECENT_KEYS];

bool stack_throttle_admit(size_t bytes)
{
	uint32_t now = (uint32_t)(clock_now() >> PERIOD_SHIFT);
	uint32_t owed = self.copies_paid_until - now;
	/* The difference has wrapped: that time has passed. */
	if (owed > 2 * MAX_SAVED_PERIODS)
		owed = 0;
	if (owed > MAX_SAVED_PERIODS)
		return false;
	self.copies_paid_until = now + owed + (uint32_t)(max_u64(bytes, SMALLEST_COPY) / KIB);
	return true;
}

bool stack_throttle_await_writer(uint64_t key, size_t bytes)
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
			shm_hurry_drain(library.shm);
		return false;
	}
	recent->copies = 0;
	self.copies_paid_until += BYTES_PER_WAIT / KIB;
	records_wait_until_read();
	return true;
}
