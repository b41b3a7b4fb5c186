/*
 * What a thread and the drain share in order to fold. A site is a construct or a call at one call
 * path. A thread adds a busy site's short instances to totals here, instead of recording them.
 *
 * Ticks are the times of records: TSC values, or else nanoseconds of the run's clock.
 */
#pragma once

#include "protocol/records.h"
#include "protocol/totals.h"

/** So many events of a site may come at once before its budget folds any. */
#define SITE_BURST 16
/** A window of full detail ends early for a thread that has recorded so many instances in it. */
#define WINDOW_INSTANCES 300

#define TICK_FRACTION_BITS 20

/** The drain changes it as the run goes on. All zeros forbids folding. */
struct fold_schedule {
	_Atomic uint64_t ns_per_tick; /**< With TICK_FRACTION_BITS. */
	_Atomic uint64_t long_ns;     /**< An instance of this length stays an event. */
	/* The rest is in ticks. */
	_Atomic uint64_t event_cost; /**< A site may have one event in each such time. */
	_Atomic uint64_t window_start, window_spacing, window_length;
	/** The drain may have read the tentative records up to this time, so they must stay. */
	_Atomic uint64_t drained_until;
};

/**
 * A token bucket. An instance that is refused pays too, so that a busy site stays folded.
 *
 * @return Whether the instance may be an event.
 */
static inline bool budget_admits(uint64_t *paid_until, uint64_t now, uint64_t cost, uint64_t burst)
{
	uint64_t owed = *paid_until > now ? *paid_until - now : 0;
	*paid_until = now + min_u64(owed + cost, 2 * burst * cost);
	return owed < burst * cost;
}

/** All sites of a thread together have the budget of ten. */
static inline bool thread_budget_admits(uint64_t *paid_until, uint64_t now, uint64_t site_cost)
{
	return budget_admits(paid_until, now, site_cost / 10, 1000);
}

static inline bool outlier_budget_admits(uint64_t *paid_until, uint64_t now, uint64_t site_cost)
{
	return budget_admits(paid_until, now, 4 * site_cost, SITE_BURST);
}

/** An outlier takes many times its site's mean, and longer than an interrupt. */
static inline uint64_t outlier_limit(uint64_t mean_ns)
{
	return max_u64(16 * mean_ns, 50 * NS_PER_US);
}

struct site {
	uint64_t key; /**< 0 for a free one. */
	uint64_t paid_until, outliers_paid_until;
	uint64_t usual_ns;	 /**< An instance up to this length is no outlier. */
	uint64_t untimed_left;	 /**< So many more may be folded without a look at the clock. */
	_Atomic uint64_t serial; /**< 0 until a site_record has told the drain of it. */
	/** In ticks. The drain restarts the first by setting TOTAL_LONGEST to 0. */
	uint64_t first_start, last_end;
	struct fold_totals totals; /**< Since the site_record. */
};

#define SITE_BITS 11
#define MAX_SITES (1 << SITE_BITS)
#define NO_SITE 0
#define HISTORY_LENGTH (1 << 17)

#define MAX_RECEIVERS 4096

/** What a thread's folded MPI calls have sent to one rank. */
struct receiver_totals {
	uint32_t rank, pause; /**< enum pause_request */
	_Atomic uint64_t messages, bytes;
};

/** One thread's, from its first site_record until the drain has seen its end and zeroed it. */
struct fold_area {
	_Atomic uint64_t history_count;
	_Alignas(64) struct site sites[MAX_SITES];
	/** The latest changes of the innermost folded site. The drain finds a sample's site here.
	 */
	_Atomic uint64_t history[HISTORY_LENGTH];
	_Atomic uint32_t receiver_count;
	uint16_t receivers_by_hash[2 *
				   MAX_RECEIVERS]; /**< Indices plus 1. Only the thread uses it. */
	struct receiver_totals receivers[MAX_RECEIVERS];
};

static inline uint64_t history_entry(uint64_t ticks, uint32_t site)
{
	return ticks << SITE_BITS | site;
}

enum site_kind {
	SITE_IO_CALL,
	SITE_USER_REGION,
	SITE_FORK,
	SITE_MEMBER, /**< A parallel region on any other thread than the one that forks it. */
	SITE_CONSTRUCT,
	SITE_TASK,
	SITE_MPI_CALL,
	SITE_KIND_COUNT,
};

/** What a process has said about pausing since its start or exec. It is a part of each key. */
enum pause_request {
	REQUESTED_NOTHING,
	REQUESTED_RESUME,
	REQUESTED_PAUSE,
	REQUESTED_END,
};

/**
 * The thread's innermost region is an instance of this site. header.detail is the enum site_kind.
 * With NO_SITE, it only says that the thread has taken the area.
 */
struct site_record {
	struct record header;
	uint32_t area, site;
	uint64_t serial;
	uint32_t pause;		/**< enum pause_request */
	uint32_t is_past_first; /**< Until then, it folds only polling loops. */
};

/** The site has made room for another. header.detail is its index. */
struct evicted_site_record {
	struct record header;
	struct site site;
};
