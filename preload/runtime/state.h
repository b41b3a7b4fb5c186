/* All that the library remembers: for the program image, for the process, and for the thread. */
#pragma once

#include "preload/runtime/util.h"
#include "protocol/handshake.h"
#include "protocol/launch.h"

/** Until the first wrapper or the constructor has looked for the writer. */
#define DOMAINS_UNDECIDED (1U << 31)
#define KNOWN_FD_LIMIT (1 << 20)
/** Calls on higher descriptors are not folded. */
#define NAMED_FD_LIMIT 4096

/** What a new thread is to run. */
struct thread_start {
	void *routine, *argument;
	bool needs_events, awaited;
	_Atomic uint32_t pending; /**< A futex; 0 once the thread has read this. */
};

#define THREAD_STARTS 64

/** In memory that the kernel zeroes in the child of a fork, however that was made. */
struct process_state {
	/** A thread whose own epoch equals this one may reserve records on the fast path. */
	_Atomic uint32_t epoch;
	uint32_t generation; /**< 0 until the library has noticed the fork. */
	int32_t native_pid;
	bool waits_at_exit;
	_Atomic bool has_last_readings; /**< Of the kernel metrics. */
	_Atomic bool is_folding;	/**< It has had its first instances. */
	_Atomic uint8_t pause;		/**< enum pause_request */
	_Atomic uint64_t instances;	/**< About how many it has recorded before that. */
	/** For the child of a raw fork, which the kernel has left without glibc's list. */
	struct robust_list_head robust_list;
	struct thread_start thread_starts[THREAD_STARTS];
	/** While these differ, known_fds must be cleared before it is used again. */
	_Atomic uint32_t fd_invalidations, fd_invalidations_seen;
	_Atomic uint32_t known_words; /**< How much of known_fds has been used. */
				      /** A hash of each known descriptor's name. */
	uint64_t file_names[NAMED_FD_LIMIT];
	/** The descriptors that the writer has been told about. */
	_Atomic uint64_t known_fds[KNOWN_FD_LIMIT / 64];
};

/** Kept across fork. */
struct library_state {
	_Atomic uint32_t domains; /**< enum domain: what is being recorded. */
	struct process_state *process;
	int (*clock_gettime)(clockid_t clock, struct timespec *ret);
	struct shm_settings settings;
	struct shm *shm;
	int64_t clock_offset;
	uint64_t time_namespace;   /**< In which clock_offset holds. */
	uintptr_t first_stack_top; /**< 0 before the constructor. */
	uint32_t generations;
	_Atomic uint32_t unloads;    /**< Calls of dlclose. */
	_Atomic bool passive;	     /**< The library makes no more system calls of its own. */
	bool in_other_pid_namespace; /**< The writer is in another PID namespace. */
	bool is_rank;
	char session[SESSION_NAME_SIZE];
	char *new_variables; /**< Of struct writer_ready, if this process has started the writer. */
};

struct task_ids {
	int32_t native_tid; /**< 0 while unknown. */
	int32_t pid, tid;   /**< As the writer knows them. */
};

/** A signal handler that interrupts a record uses the next level, which has its own ring. */
struct nesting_level {
	struct ring ring;
	volatile uint32_t busy; /**< 0, or the sequence number of the open reservation. */
	int32_t tid;		/**< The thread that the ring's last owner record names. */
};

#define MAX_NESTING 4
/** No process has this epoch, not even a forked one, whose state is all zeros. */
#define EPOCH_INVALID 1

enum tls_sharing {
	TLS_PRIVATE,
	TLS_SHARED_WITH_VFORK,	 /**< A child may use this storage while the thread waits. */
	TLS_SHARED_CONCURRENTLY, /**< The child of a raw clone may use it at any time. */
};

struct thread_state {
	uint32_t epoch;
	uint32_t sequence; /**< Of reservations. It rises by 2, so that `busy` can be odd. */
	struct nesting_level levels[MAX_NESTING];
	uint32_t generation;
	struct task_ids own, vfork_child;
	uint8_t tls_sharing;  /**< enum tls_sharing */
	uint8_t event_mode;   /**< enum event_mode */
	bool child_registers; /**< Lasts from before a fork to its handler in the child. */
	uint16_t children, child_threads;
	uint32_t copies_paid_until;	/**< See stack_throttle.c. */
	struct thread_metrics *metrics; /**< NULL until a kernel metric needs it. */
};

#pragma GCC visibility push(hidden)
extern struct library_state library;
extern THREAD_LOCAL struct thread_state self;
#pragma GCC visibility pop

/** Ends recording for good in this process and its forks, and counts that for the summary. */
void library_turn_passive(void);
/** The same, and for all programs that it starts too, as a seccomp filter outlives exec. */
void library_turn_passive_across_exec(void);
bool library_inherits_passive(void);

/** Call it if any descriptor may have been closed without the writer's knowledge. */
static inline void descriptors_invalidate(void)
{
	library.process->fd_invalidations++;
}

static inline int clock_gettime_by_syscall(clockid_t clock, struct timespec *ret)
{
	return (int)sys(clock_gettime, clock, ret);
}

static inline uint64_t clock_value(clockid_t clock)
{
	struct timespec time;
	library.clock_gettime(clock, &time);
	return timespec_to_ns(time);
}

/** The run's clock, as this process's time namespace shows it. */
static inline uint64_t clock_now(void)
{
	return clock_value(library.settings.clock);
}
