/* What a module of the drain provides. Every member is optional. */
#pragma once

#include "writer/drain/core/state.h"

struct record_handler {
	/** The record is a private copy, of at least min_size bytes, and a zero follows it. */
	void (*take)(struct thread *thread, const void *record);
	size_t min_size;
	uint32_t detail_limit; /**< If not 0, header.detail is below it. */
	/** Any other record shows that the thread's system call is over; this one also how. */
	bool ends_syscall_itself;
};

#define TAKE(function, type)                                                                       \
	{                                                                                          \
		.take = (function), .min_size = sizeof(type)                                       \
	}
#define TAKE_WITH_DETAIL(function, type, limit)                                                    \
	{                                                                                          \
		.take = (function), .min_size = sizeof(type), .detail_limit = (limit)              \
	}

typedef void observation_handler(struct drain_state *state, const struct observation *seen);

struct drain_module {
	/** The sizes of its parts, see state.h. They start as zeros. */
	size_t run_size, process_size, thread_size;

	/** A kind of record belongs to one module. */
	struct record_handler records[RECORD_KIND_COUNT];
	bool (*ignores)(struct thread *thread, const struct record *record);
	/** Any number of modules may take a kind of observation. */
	observation_handler *observations[OBSERVATION_KIND_COUNT];
	/** The same for those of CPU_WIDE_EVENT_SET. */
	observation_handler *cpu_observations[OBSERVATION_KIND_COUNT];

	/** Sees each waiting observation in every round, once threads fold. */
	void (*preview)(struct drain_state *state, struct observation *seen);
	void (*start)(struct drain_state *state);
	/** A process has appeared. @param parent NULL if it is unknown. */
	void (*fork)(struct process *process, const struct process *parent);
	/** One thread is left, whose scopes are closed and whose last_time is that of the exec. */
	void (*exec)(struct process *process);
	/** Its scopes are closed, but it can still write events, at its last_time. */
	void (*thread_exit)(struct thread *thread);
	void (*process_exit)(struct process *process);
	/** All threads and processes have exited. */
	void (*finish)(struct drain_state *state);

	/** --delay is about to be over, and then it is. */
	void (*before_window_opens)(struct drain_state *state);
	void (*window_opens)(struct drain_state *state);
	/** The thread will fold further instances like this scope. */
	void (*site_bound)(struct thread *thread, const struct scope *scope);
	/** The thread's events are written from now on: at its start, or after a delay or pause. */
	void (*thread_shown)(struct thread *thread, uint64_t time);
	/** About once a second: spool whatever a recovery would need. */
	void (*checkpoint)(struct drain_state *state);
	/** Every --readout-interval: add readings to state->inbox. */
	void (*poll)(struct drain_state *state);
};

/** Calls that member of each module that has it. */
#define CALL_HOOKS(state, hook, ...)                                                               \
	for (size_t number = 0; number < DRAIN_MODULE_COUNT; number++)                             \
		if ((state)->module_table[number]->hook)                                           \
	(state)->module_table[number]->hook(__VA_ARGS__)

/** @param size The member of struct drain_module that has the size of such a part. */
#define ALLOCATE_PARTS(state, owner, size)                                                         \
	for (size_t number = 0; number < DRAIN_MODULE_COUNT; number++)                             \
		if ((state)->module_table[number]->size)                                           \
	(owner)->parts[number] = xcalloc(1, (state)->module_table[number]->size)

static inline void free_parts(void *parts[static DRAIN_MODULE_COUNT])
{
	for (size_t i = 0; i < DRAIN_MODULE_COUNT; i++)
		free(parts[i]);
}

static inline bool record_fits(const struct record_handler *handler, const struct record *record)
{
	return handler->take && record->size >= handler->min_size &&
	       (!handler->detail_limit || record->detail < handler->detail_limit);
}
