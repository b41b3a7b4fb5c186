/* One MPI call in progress: its arguments, its records, and whether it is folded. */
#pragma once

#include "preload/mpi/abi.h"
#include "preload/runtime/record.h"
#include "protocol/mpi_records.h"

#define FEW_ARGUMENTS 7
#define MAX_ARGUMENTS 13

/** A row of the table of calls, for the library at hand. */
struct mpi_function {
	void *real;
	uint16_t name; /**< enum mpi_call_name */
	uint8_t kind;  /**< enum mpi_kind */
	uint8_t operation, argument_count;
	bool has_large_counts;
	uint8_t positions['z' - 'A' + 1]; /**< By letter: of that argument, plus 1. */
};

struct mpi_call {
	const struct mpi_function *function;
	long *arguments; /**< FEW_ARGUMENTS of them if that is enough, or MAX_ARGUMENTS. */
	uint64_t caller;
	struct mpi_thread *thread;
	uint64_t time; /**< In ticks: first of the begin, and then of the return. */
	uint64_t start;
	uint64_t event_bytes, other_bytes, sent_bytes;
	bool sends_tiny_message;
	bool has_message;   /**< Or a collective operation: something that other ranks have too. */
	bool must_be_event; /**< As when it completes a request whose start was one. */
	bool is_failed_poll;
};

/** Call it once, before any of the others. */
bool calls_prepare(void);
/** Each is recorded once. */
void mpi_notify(enum mpi_notice notice);

static inline bool has(const struct mpi_call *call, char letter)
{
	return call->function->positions[letter - 'A'];
}

static inline long *argument(const struct mpi_call *call, char letter)
{
	return &call->arguments[call->function->positions[letter - 'A'] - 1];
}

static inline int int_argument(const struct mpi_call *call, char letter)
{
	return (int)*argument(call, letter);
}

static inline void *pointer_argument(const struct mpi_call *call, char letter)
{
	return (void *)*argument(call, letter);
}

static inline mpi_handle handle_argument(const struct mpi_call *call, char letter)
{
	return handle_of(*argument(call, letter));
}

/** The handle that an argument points to; 0 for a null pointer. */
static inline mpi_handle handle_behind(const struct mpi_call *call, char letter)
{
	const void *pointer = pointer_argument(call, letter);
	return pointer ? handle_at(pointer, 0) : 0;
}

static inline int64_t count_argument(const struct mpi_call *call, char letter)
{
	return call->function->has_large_counts ? *argument(call, letter)
						: int_argument(call, letter);
}

static inline uint64_t bytes_argument(const struct mpi_call *call, char count, char type)
{
	return bytes_of(count_argument(call, count), handle_argument(call, type));
}

/** Puts @p room in place of a status that the program ignores. @return The one that is used. */
static inline void *mpi_status(const struct mpi_call *call, void *room)
{
	long *status = argument(call, 'S');
	if (*status == abi.status_ignore)
		*status = (long)room;
	return (void *)*status;
}

/** @return false if MPI makes this call itself, inside another. It is not recorded then. */
bool mpi_claim_thread(struct mpi_call *call, uintptr_t frame);
void mpi_begin(struct mpi_call *call);
/** Calls MPI. @return 0 for success. */
int mpi_through(const struct mpi_call *call);
/** The same between the begin and the end. Events that follow have the time of the return. */
int mpi_run(struct mpi_call *call);
void mpi_add_event(struct mpi_call *call, enum mpi_event_kind kind, const struct mpi_event *event);
/** @return Whether the call stays an event. If not, neither do those that were added to it. */
bool mpi_end(struct mpi_call *call);

/** Where a message counts if its call is folded, or NULL. Call it after mpi_begin(). */
struct receiver_totals *mpi_receiver(struct mpi_call *call, uint32_t world_rank);

static inline void receiver_add(struct receiver_totals *receiver, uint64_t bytes)
{
	if (!receiver)
		return;
	atomic_store_explicit(&receiver->bytes, receiver->bytes + bytes, memory_order_relaxed);
	atomic_store_explicit(&receiver->messages, receiver->messages + 1, memory_order_release);
}
