/* The kernel metrics: their names, and the arithmetic that the library and the writer share. */
#pragma once

#include "protocol/shm.h"

/** The rising values come first. A rate's package has two: what is sent, and what is received. */
enum kernel_value {
	KERNEL_COUNT,
	KERNEL_BUSY_TIME,
	KERNEL_TOTAL_TIME,
	KERNEL_IDLE_TIME,
	KERNEL_CONTEXT_SWITCH,
	KERNEL_SOCK_SEND,
	KERNEL_SOCK_RECV,
	KERNEL_BANDWIDTH_SEND,
	KERNEL_BANDWIDTH_RECV,
	KERNEL_TCP_SEND,
	KERNEL_TCP_RECV,
	KERNEL_VALUES,
	KERNEL_FIRST_RATE = KERNEL_BANDWIDTH_SEND,
	KERNEL_RATES = KERNEL_VALUES - KERNEL_FIRST_RATE,
};

_Static_assert(KERNEL_VALUES <= COUNT_OF(((struct kernel_choice *)0)->order), "all can be chosen");

#define KERNEL_RISING_MASK ((1U << KERNEL_FIRST_RATE) - 1)
#define KERNEL_SOCKET_MASK ((1U << KERNEL_VALUES) - (1U << KERNEL_SOCK_SEND))

static inline const char *kernel_value_name(enum kernel_value value)
{
	static const char names[KERNEL_VALUES][24] = {
		"count",
		"busy_time",
		"total_time",
		"idle_time",
		"context_switch",
		"accumulator_sock_send",
		"accumulator_sock_recv",
		"bandwidth::send",
		"bandwidth::recv",
		"tcpbandwidth::send",
		"tcpbandwidth::recv",
	};
	return names[value];
}

static inline bool kernel_has(const struct kernel_choice *choice, enum kernel_value value)
{
	return choice->mask >> value & 1;
}

/** Lists the chosen rates, or else the chosen rising values. @return How many. */
static inline size_t kernel_list(const struct kernel_choice *choice, bool rates,
				 uint8_t ret[static KERNEL_VALUES])
{
	size_t count = 0;
	for (size_t i = 0; i < min_u64(choice->count, KERNEL_VALUES); i++) {
		if (choice->order[i] < KERNEL_VALUES &&
		    (choice->order[i] >= KERNEL_FIRST_RATE) == rates)
			ret[count++] = choice->order[i];
	}
	return count;
}

/** What the kernel tells of a thread. Times are nanoseconds. What was not read is 0. */
struct kernel_reading {
	uint64_t faults, switches;
	uint64_t transfers; /**< Calls of the read and write families. */
	uint64_t busy, age;
	uint64_t idle; /**< Of the machine, since it started. */
};

/** header.detail is 0, or the tid of another thread that ends with the writing one. */
struct kernel_record {
	struct record header;
	struct kernel_reading reading;
	uint64_t own_transfers; /**< Those that the library has made to take readings. */
};

/** What a thread has come to so far. */
struct kernel_totals {
	struct kernel_reading reading;
	uint64_t bytes[KERNEL_RATES]; /**< In the order of the rates. */
};

static inline void kernel_add_bytes(struct kernel_totals *totals, uint32_t flags, uint64_t bytes)
{
	bool received = flags & SOCKET_RECEIVED;
	totals->bytes[received] += bytes;
	if (flags & SOCKET_IS_TCP)
		totals->bytes[KERNEL_TCP_SEND - KERNEL_FIRST_RATE + received] += bytes;
}

/** Sources differ in how fresh they are, and may fail, but no total falls. */
static inline void kernel_advance(struct kernel_totals *totals,
				  const struct kernel_reading *reading, uint64_t own_transfers)
{
	struct kernel_reading *known = &totals->reading;
	known->faults = max_u64(known->faults, reading->faults);
	known->switches = max_u64(known->switches, reading->switches);
	known->transfers = max_u64(known->transfers, excess(reading->transfers, own_transfers));
	known->busy = max_u64(known->busy, reading->busy);
	known->age = max_u64(known->age, reading->age);
	known->idle = max_u64(known->idle, reading->idle);
}

static inline double kernel_rising_value(const struct kernel_totals *totals,
					 const struct kernel_choice *choice,
					 enum kernel_value value)
{
	const struct kernel_reading *reading = &totals->reading;
	switch (value) {
	case KERNEL_COUNT:
		return (double)(reading->faults + reading->switches + reading->transfers);
	case KERNEL_BUSY_TIME:
		return (double)reading->busy / NS_PER_MS;
	case KERNEL_TOTAL_TIME:
		return (double)reading->age / NS_PER_MS;
	case KERNEL_IDLE_TIME:
		return (double)excess(reading->idle, choice->idle_before) / NS_PER_MS;
	case KERNEL_CONTEXT_SWITCH:
		return (double)reading->switches;
	default:
		return (double)totals->bytes[value - KERNEL_SOCK_SEND];
	}
}

/** The bytes that a thread had moved when its rates were last worked out. */
struct kernel_mark {
	uint64_t time, bytes[KERNEL_RATES];
};

/** Gives all rates since the mark, and moves that. */
static inline void kernel_take_rates(const struct kernel_totals *totals, struct kernel_mark *mark,
				     uint64_t time, double ret[static KERNEL_RATES])
{
	double seconds = (double)(max_u64(time, mark->time + 1) - mark->time) / NS_PER_S;
	for (size_t i = 0; i < KERNEL_RATES; i++) {
		ret[i] = (double)(totals->bytes[i] - mark->bytes[i]) / seconds;
		mark->bytes[i] = totals->bytes[i];
	}
	mark->time = time;
}
