/* All that the library remembers: for the program image, for the process, and for the thread. */
#pragma once

#include <signal.h>

#include "protocol/handshake.h"
#include "protocol/sockets.h"

/** Until the first wrapper or the constructor has looked for the writer. */
#define DOMAINS_UNDECIDED (1U << 31)
#define KNOWN_FD_LIMIT (1 << 20)

/** What a new thread is to run. */
struct thread_start {
	void *routine, *argument;
	bool needs_events, awaited;
	_Atomic uint32_t pending; /**< A futex; 0 once the thread has read this. */
};

#define THREAD_STARTS 64

/** In memory that the kernel zeroes in the child of a fork, however that was made. */
struct process_state {
	/** A thread whose own gate equals this one may take the quick way to its ring. */
	_Atomic uint32_t gate;
	uint32_t generation; /**< 0 until the library has noticed the fork. */
	int32_t native_pid;
	bool waits_at_exit;
	_Atomic bool has_last_readings; /**< Of the kernel metrics. */
	/** For the child of a raw fork, which the kernel has left without glibc's list. */
	struct robust_list_head robust_list;
	struct thread_start thread_starts[THREAD_STARTS];
	/** While these differ, known_fds must be cleared before it is used again. */
	_Atomic uint32_t fd_doubts, fd_doubts_cleared;
	_Atomic uint32_t known_words; /**< How much of known_fds has been used. */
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
	uint64_t time_namespace; /**< In which clock_offset holds. */
	uint32_t generations;
	_Atomic bool passive; /**< The library makes no more system calls of its own. */
	bool foreign_ids;     /**< The writer is in another PID namespace. */
	bool is_rank;
	char session[SESSION_NAME_SIZE];
};

struct task_ids {
	int32_t native_tid; /**< 0 while unknown. */
	int32_t pid, tid;   /**< As the writer knows them. */
};

/** A ring in a thread's hands. A signal handler that finds one busy takes the next. */
struct lane {
	struct ring ring;
	volatile uint32_t busy; /**< 0, or a ticket that tells which has been busy longest. */
	int32_t tid;		/**< Whom the ring's last owner record names. */
};

#define LANE_COUNT 4
#define GATE_CLOSED 1

/** Who else runs on this thread's thread-local storage. */
enum guests {
	GUESTS_NONE,
	GUESTS_VFORK,	   /**< A child may, while the thread itself waits. */
	GUESTS_CONCURRENT, /**< The child of a raw clone may, at any time. */
};

struct thread_state {
	uint32_t gate;
	uint32_t tickets;
	struct lane lanes[LANE_COUNT];
	uint32_t generation;
	struct task_ids own, guest;
	uint8_t guests;		      /**< enum guests */
	uint8_t event_mode;	      /**< enum event_mode */
	bool child_introduces_itself; /**< From before a fork to its handler in the child. */
	uint16_t children, child_threads;
	uint32_t copies_paid_until;	/**< See copy_budget.c. */
	struct kernel_account *account; /**< NULL until a kernel metric needs it. */
};

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)
extern struct library_state library;
extern THREAD_LOCAL struct thread_state self;
#pragma GCC visibility pop

/** Finds or starts the writer, once. @return The sources to record. */
uint32_t library_start(void);

/** Ends recording for good in this process and its forks, and counts that for the summary. */
void library_turn_passive(void);

static inline bool recording(enum domain source)
{
	uint32_t sources = atomic_load_explicit(&library.domains, memory_order_acquire);
	return likely(sources & source) ||
	       (sources & DOMAINS_UNDECIDED && library_start() & source);
}

/** Any descriptor may have been closed without the writer's knowledge. */
static inline void descriptors_doubt(void)
{
	library.process->fd_doubts++;
}

static inline int clock_gettime_by_syscall(clockid_t clock, struct timespec *ret)
{
	return (int)sys(clock_gettime, clock, ret);
}

static inline uint64_t clock_now(void)
{
	struct timespec time;
	library.clock_gettime(library.settings.clock, &time);
	return timespec_to_ns(time);
}

/** @return The mask to restore. Includes glibc's own signals, so cancellation waits too. */
static inline uint64_t signals_block(void)
{
	uint64_t all = UINT64_MAX, old = 0;
	sys(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(old));
	return old;
}

static inline void signals_restore(uint64_t mask)
{
	sys(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static inline void atomic_raise(_Atomic uint32_t *maximum, uint32_t value)
{
	uint32_t seen = *maximum;
	while (seen < value && !atomic_compare_exchange_weak(maximum, &seen, value))
		;
}
