/*
 * The memory that the writer shares with every process of a run: this header, the slots, the
 * call path cache, one ring for each slot, then the fold areas. It is sparse, and a process maps
 * only the parts that it uses. The writer trusts nothing that it reads here.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "base/syscall.h"
#include "protocol/accelerator.h"
#include "protocol/folding.h"
#include "protocol/ring.h"

#define SHM_MAX_SLOTS 8192
#define SHM_MAX_FOLD_AREAS 1024
/** A multiple of every page size. */
#define SHM_ALIGNMENT (64 * KIB)

/** What the library records. */
enum domain {
	DOMAIN_THREADS = 1 << 0,
	DOMAIN_IO = 1 << 1,
	DOMAIN_OPENMP = 1 << 2,
	DOMAIN_MPI = 1 << 3,
	DOMAIN_FIRST_ACCELERATOR = 1 << 4,
};

static inline enum domain domain_of_accelerator(enum accelerator accelerator)
{
	return (enum domain)(DOMAIN_FIRST_ACCELERATOR << accelerator);
}

/** The perf events of one thread. */
enum thread_event {
	EVENT_SAMPLER, /**< Samples, switches, mappings, names, forks and exits. */
	EVENT_FORKS,   /**< Wakes the writer at each fork, which the sampler cannot do. */
	THREAD_EVENT_COUNT,
};

/** See kernel_metrics.h. */
struct kernel_choice {
	uint32_t mask; /**< A bit for each enum kernel_value. */
	uint8_t count, order[11];
	uint64_t idle_before; /**< The machine's idle time when the run began. */
};

struct shm_settings {
	uint32_t domains;
	int32_t clock;
	uint32_t uses_tsc; /**< Records carry TSC values; see tsc.h. */
	uint32_t slot_count, ring_size;
	uint32_t call_path_cache_size; /**< 0 if no call paths are wanted. */
	/** A thread that has created this many asks for events that its children inherit. */
	uint32_t inherit_after;
	uint32_t has_perf;
	uint32_t has_counters; /**< No thread inherits those, so each must register. */
	uint32_t stack_bytes;  /**< That a sample copies. */
	/** The run's standard error. The library prints only if descriptor 2 still is that. */
	uint64_t stderr_device, stderr_inode;
	struct kernel_choice kernel;
	uint32_t hides_io; /**< DOMAIN_IO is on only to count the bytes of sockets. */
	uint32_t starts_paused;
	uint64_t readout_interval;
	uint32_t fold_area_count; /**< 0 if nothing is to be folded. */
	uint32_t first_instances; /**< So many of a process all stay events. */
	int32_t ptracer; /**< The writer, if Yama lets it read only a process that names it; or 0.
			  */
};

enum run_state {
	RUN_RECORDING,
	RUN_STOPPED,
	RUN_FINISHED, /**< The trace is complete and the summary printed. */
};

/** A thread owns a ring by locking its slot. */
struct slot {
	/** Robust and never unlocked: the kernel frees the slot, however its thread ends. */
	pthread_mutex_t owner;
	struct ring_control ring;
};

struct shm {
	struct shm_settings settings;
	/* Padded, as the size of the struct depends on the kernel headers. */
	union {
		struct perf_event_attr attr;
		char room[256];
	} events[THREAD_EVENT_COUNT];
	char crash_message[1024]; /**< Printed if the writer dies; empty under the launcher. */

	pthread_mutex_t writer_alive; /**< Robust, and held by the writer. */
	_Atomic uint32_t state;	      /**< enum run_state */
	_Atomic uint32_t crash_message_printed;
	_Atomic uint32_t exit_code; /**< Plus 1, once the first process waits in exit. */
	_Atomic uint32_t may_exit;  /**< The futex that it waits on. */
	_Atomic uint32_t slots_used;
	_Atomic uint32_t program_sets_ptracer; /**< A process has called PR_SET_PTRACER itself. */
	/** When the library last created a thread that is to hand over its own events. */
	_Atomic uint64_t announced_at;
	_Atomic uint64_t dropped_while_stuck, dropped_without_ring;
	_Atomic uint64_t passive_processes;	  /**< Unrecorded under seccomp or Valgrind. */
	_Atomic uint64_t unanswered_processes;	  /**< They have sent REGISTER_GAVE_UP. */
	_Atomic uint64_t processes_without_stdio; /**< The library could not hook their stdio. */

	_Alignas(CACHE_LINE) _Atomic uint32_t wakeup; /**< A futex that wakes the drain. */
	_Atomic uint32_t progress;		      /**< Counts up while the writer works. */
	_Atomic uint32_t stuck_at;    /**< The value of progress at which a wait has timed out. */
	_Atomic uint32_t is_awaited;  /**< A thread needs its latest records to be read. */
	_Atomic uint32_t has_folding; /**< Set before the first tentative record. */
	_Alignas(CACHE_LINE) struct fold_schedule schedule;
	_Alignas(CACHE_LINE) _Atomic bool fold_area_is_taken[SHM_MAX_FOLD_AREAS];

	struct slot slots[];
};

/** With the slots. */
static inline uint64_t shm_header_size(const struct shm_settings *settings)
{
	return align_up(sizeof(struct shm) + settings->slot_count * sizeof(struct slot),
			SHM_ALIGNMENT);
}

static inline uint64_t shm_ring_offset(const struct shm_settings *settings, uint32_t slot)
{
	return shm_header_size(settings) + settings->call_path_cache_size +
	       (uint64_t)slot * settings->ring_size;
}

#define FOLD_AREA_SIZE align_up(sizeof(struct fold_area), SHM_ALIGNMENT)

static inline uint64_t shm_fold_area_offset(const struct shm_settings *settings, uint32_t area)
{
	return shm_ring_offset(settings, settings->slot_count) + area * FOLD_AREA_SIZE;
}

static inline void shm_wake_drain(struct shm *shm)
{
	if (!atomic_load(&shm->wakeup) && !atomic_exchange(&shm->wakeup, 1))
		futex_wake(&shm->wakeup);
}

/** The drain then takes all records up to the present, instead of leaving the latest for later. */
static inline void shm_hurry_drain(struct shm *shm)
{
	shm->is_awaited = 1;
	shm_wake_drain(shm);
}

static inline void shm_release_first_process(struct shm *shm)
{
	shm->may_exit = 1;
	futex_wake(&shm->may_exit);
}

/** Whether a living thread holds a robust mutex. Trying it would queue the caller as its owner. */
static inline bool mutex_has_owner(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}
