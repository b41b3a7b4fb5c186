/* The totals that stand for folded instances, from the thread that adds them up to the report. */
#pragma once

#include "base/util.h"

/** Bucket 0 counts instances below 64 ns, and each further one up to twice the time. */
#define HISTOGRAM_BUCKETS 24
#define FIRST_BUCKET_SHIFT 6

/* X(NAME, name in the trace, unit, description). The spool stores their positions. */
#define TOTALS_MEMBERS(X)                                                                          \
	X(COUNT, "count", "#", "Instances")                                                        \
	X(TIME, "time", "ns", "Their time, with all that ran inside them")                         \
	X(WAITING, "waiting", "ns", "For a lock, a team's start, or a device's next activity")     \
	X(BYTES, "bytes", "B", "Moved")                                                            \
	X(REQUESTED, "requested", "B", "Asked for")                                                \
	X(FAILURES, "failures", "#", "Calls that failed")                                          \
	X(MIGRATIONS, "migrations", "#", "Changes of the CPU that no event shows")                 \
	X(LONGEST, "longest", "ns", "The longest instance")                                        \
	X(BEGAN, "began", "ns", "How long before this event the first instance began")             \
	X(ENDED, "ended", "ns", "How long before this event the last instance ended")

#define TOTALS_ENUMERATOR(member, ...) TOTAL_##member,
enum totals_member {
	TOTALS_MEMBERS(TOTALS_ENUMERATOR) TOTAL_HISTOGRAM,
	TOTALS_SIZE = TOTAL_HISTOGRAM + HISTOGRAM_BUCKETS,
};

struct fold_totals {
	uint64_t values[TOTALS_SIZE];
};

/** Whether the member of two totals is their sum. */
static inline bool total_is_sum(size_t member)
{
	return member < TOTAL_LONGEST || member >= TOTAL_HISTOGRAM;
}

/** What the instances did, where their region does not say it. The spool stores these numbers. */
enum fold_operation {
	FOLDED_REGION,
	FOLDED_READ,
	FOLDED_WRITE,
	FOLDED_FLUSH,
	FOLDED_OPEN,
	FOLDED_FORK, /**< A parallel region on the thread that forks it. */
	FOLDED_SEND, /**< No region: the messages to one rank that folded calls have sent. */
	FOLD_OPERATION_COUNT,
};

static inline const char *fold_operation_name(enum fold_operation operation)
{
	static const char names[][8] = { "", "read", "write", "flush", "open", "fork", "send" };
	return names[operation];
}

static inline size_t histogram_bucket(uint64_t time)
{
	uint64_t scaled = time >> (FIRST_BUCKET_SHIFT - 1) | 1;
	return min_u64((uint64_t)(63 - __builtin_clzll(scaled)), HISTOGRAM_BUCKETS - 1);
}

/** The shortest time that a bucket counts. */
static inline uint64_t bucket_start(size_t bucket)
{
	return bucket ? UINT64_C(1) << (FIRST_BUCKET_SHIFT - 1 + bucket) : 0;
}

static inline void totals_add_instance(struct fold_totals *totals, uint64_t time)
{
	totals->values[TOTAL_COUNT]++;
	totals->values[TOTAL_TIME] += time;
	totals->values[TOTAL_HISTOGRAM + histogram_bucket(time)]++;
	if (time > totals->values[TOTAL_LONGEST])
		totals->values[TOTAL_LONGEST] = time;
}

/* The requests of one total all lie in one class of sizes. */
#define SIZE_CLASSES 7

/** The largest request of a class; the last class has no limit. */
static inline uint64_t size_class_limit(unsigned size_class)
{
	return UINT64_C(16) << (4 * size_class);
}

static inline unsigned size_class_of(uint64_t bytes)
{
	unsigned size_class = 0;
	while (size_class < SIZE_CLASSES - 1 && bytes > size_class_limit(size_class))
		size_class++;
	return size_class;
}

/** A launch takes the host some microseconds. A device's longer gaps have another cause. */
#define LONG_DEVICE_GAP (100 * NS_PER_US)

/** No thread's totals are further apart than this at @p time after the start, in nanoseconds. */
static inline uint64_t longest_totals_period(uint64_t time)
{
	return 3 * NS_PER_S + time / 16;
}

/** Up to this size, an MPI message costs about as much as an empty one. */
#define TINY_MESSAGE 256
/** Unsuccessful MPI tests that are closer than this, in nanoseconds, are a polling loop. */
#define POLLING_GAP 1000
