/*
 * The memory that the writer shares with every process of a run: this header, the slots, the
 * path cache, then one ring for each slot. It is sparse, and a process maps only the rings that it
 * uses. The writer trusts nothing that it reads here.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "common/accelerator.h"
#include "common/ring.h"
#include "common/syscall.h"

#define AREA_MAX_SLOTS 8192
/** A multiple of every page size. */
#define AREA_ALIGNMENT (64 * KIB)

enum source {
	SOURCE_THREADS = 1 << 0,
	SOURCE_IO = 1 << 1,
	SOURCE_OPENMP = 1 << 2,
	SOURCE_FIRST_ACCELERATOR = 1 << 3,
};

static inline enum source source_of_accelerator(enum accelerator accelerator)
{
	return (enum source)(SOURCE_FIRST_ACCELERATOR << accelerator);
}

/** The perf events of one thread. */
enum thread_event {
	EVENT_SAMPLER,	/**< Samples, switches, mappings, names, forks and exits. */
	EVENT_DOORBELL, /**< Wakes the writer at each fork, which the sampler cannot do. */
	THREAD_EVENT_COUNT,
};

/** See kernel_metrics.h. */
struct kernel_choice {
	uint32_t mask; /**< A bit for each enum kernel_value. */
	uint8_t count, order[11];
	uint64_t idle_before; /**< The machine's idle time when the run began. */
};

struct settings {
	uint32_t sources;
	int32_t clock;
	uint32_t has_ticks; /**< The clock runs on them; see ticks.h. */
	uint32_t slot_count, ring_size;
	uint32_t path_cache_size; /**< 0 if no call paths are wanted. */
	/** A thread that has created this many asks for events that its children inherit. */
	uint32_t inherit_after;
	uint32_t has_perf;
	uint32_t has_counters; /**< No thread inherits those, so each must introduce itself. */
	uint32_t stack_bytes;  /**< That a sample copies. */
	/** The run's standard error. The library speaks only where descriptor 2 still is that. */
	uint64_t stderr_device, stderr_inode;
	struct kernel_choice kernel;
	uint32_t hides_io; /**< SOURCE_IO is on only to count the bytes of sockets. */
	uint32_t starts_paused;
	uint64_t readout_interval;
};

enum run_state {
	RUN_RECORDING,
	RUN_STOPPED,
	RUN_FINISHED, /**< The trace is complete and the summary printed. */
};

struct slot {
	/** Robust and never unlocked: the kernel frees the slot, however its thread ends. */
	pthread_mutex_t owner;
	struct ring_control ring;
};

struct area {
	struct settings settings;
	/* Padded, as the size of the struct depends on the kernel headers. */
	union {
		struct perf_event_attr attr;
		char room[256];
	} events[THREAD_EVENT_COUNT];
	char farewell[1024]; /**< What to tell the user if the writer dies; empty if others do. */

	pthread_mutex_t writer_alive; /**< Robust, and held by the writer. */
	_Atomic uint32_t state;	      /**< enum run_state */
	_Atomic uint32_t farewell_said;
	_Atomic uint32_t exit_code; /**< Plus 1, once the first process waits in exit. */
	_Atomic uint32_t may_exit;  /**< The futex that it waits on. */
	_Atomic uint32_t slots_used;
	/** When the library last created a thread that is to hand over its own events. */
	_Atomic uint64_t announced_at;
	_Atomic uint64_t dropped_while_stuck, dropped_without_ring;
	/** In which the library stopped recording, for a seccomp filter or Valgrind. */
	_Atomic uint64_t passive_processes;
	/** That said HELLO_GAVE_UP. */
	_Atomic uint64_t unanswered_processes;
	/** In which the library could not hook stdio. */
	_Atomic uint64_t processes_without_stdio;

	_Alignas(CACHE_LINE) _Atomic uint32_t doorbell; /**< A futex that wakes the drain. */
	_Atomic uint32_t progress;			/**< Counts up while the writer works. */
	_Atomic uint32_t stuck_at; /**< A value of progress that has been waited out already. */

	struct slot slots[];
};

/** With the slots. */
static inline uint64_t area_header_size(const struct settings *settings)
{
	return align_up(sizeof(struct area) + settings->slot_count * sizeof(struct slot),
			AREA_ALIGNMENT);
}

static inline uint64_t area_ring_offset(const struct settings *settings, uint32_t slot)
{
	return area_header_size(settings) + settings->path_cache_size +
	       (uint64_t)slot * settings->ring_size;
}

static inline void area_ring_doorbell(struct area *area)
{
	if (!atomic_load(&area->doorbell) && !atomic_exchange(&area->doorbell, 1))
		futex_wake(&area->doorbell);
}

static inline void area_release_first_process(struct area *area)
{
	area->may_exit = 1;
	futex_wake(&area->may_exit);
}

/** Whether a living thread holds a robust mutex. Trying it would queue the caller as its owner. */
static inline bool mutex_has_owner(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}
