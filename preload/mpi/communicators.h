/*
 * The communicators and windows that the program has. Their members agree on an identity without a
 * message: each counts those that it has made from one parent with the same members.
 */
#pragma once

#include "preload/mpi/call.h"
#include "preload/mpi/memory.h"

struct rank_list {
	int *ranks; /**< In MPI_COMM_WORLD. NULL if they are 0, 1, 2 and so on. */
	int size;
};

struct communicator {
	uint32_t number;
	uint32_t references; /**< Its handle, and the requests on it. */
	uint64_t identity;
	int rank;
	bool is_inter;
	struct rank_list own, remote;
	int sources, destinations; /**< Its neighbours. */
	uint32_t collectives;	   /**< How many it has had. */
	struct hash_map counts;	   /**< By one of the following, and a word that goes with it. */
	/** A window's accesses that are events and not complete, by request and target. */
	struct hash_map accesses;
};

enum counted {
	COUNTED_SENDS,
	COUNTED_RECEIVES,
	COUNTED_CHILDREN,
	COUNTED_LOCKS, /**< Of a window, by target: those that are events, as their release must be.
			*/
};

/** Handles of different kinds may be equal. */
enum handle_kind {
	OF_COMMUNICATOR,
	OF_WINDOW,
};

/** The ranks that its messages go to. */
static inline const struct rank_list *peers_of(const struct communicator *communicator)
{
	return communicator->is_inter ? &communicator->remote : &communicator->own;
}

/* These three need the lock. */
/** @return NULL for one that is not valid, or has members of another job. */
struct communicator *communicator_find(mpi_handle handle, enum handle_kind kind);
void communicator_release(struct communicator *communicator);
void communicator_forget(mpi_handle handle, enum handle_kind kind);

/** That of the argument 'c' or 'x', if there is one. */
struct communicator *communicator_of(const struct mpi_call *call);
/** Tells the user if a call has succeeded on a communicator that is not known. */
static inline void communicator_check(const struct communicator *communicator, int result)
{
	if (unlikely(!communicator) && !result)
		mpi_notify(NOTICE_UNKNOWN_COMMUNICATOR);
}

/** Call it when MPI has been initialised. */
void communicators_start(void);
void communicators_stop(void);
/** Asks MPI for the members of a new one. @param parent May be NULL. */
void communicator_describe(mpi_handle handle, struct communicator *parent);
/** For one with the members of its parent. It asks nothing, as it may not be usable yet. */
struct communicator *communicator_copy(mpi_handle handle, enum handle_kind kind,
				       struct communicator *parent);
