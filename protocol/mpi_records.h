/* The records of MPI. A call is a begin, any number of events, and an end. */
#pragma once

#include "protocol/mpi_calls.h"
#include "protocol/records.h"

/** header.detail is the enum mpi_call_name. */
struct mpi_begin_record {
	struct record header;
	uint64_t caller, call_path;
	uint64_t sends_tiny_message; /**< Such calls have totals of their own. */
};

struct mpi_end_record {
	struct record header;
	uint64_t bytes;	       /**< Those that its events do not state. */
	uint64_t polled_since; /**< In ticks; 0 unless the call ends a polling loop. */
};

/** See enum mpi_event_kind for what each kind has. */
struct mpi_event {
	uint32_t communicator; /**< Its number in the process. */
	uint32_t peer, tag, sequence;
	uint64_t sent, received, request;
};

/** header.detail is the enum mpi_event_kind. */
struct mpi_event_record {
	struct record header;
	struct mpi_event event;
};

/** MPI has been initialised by this thread. */
struct mpi_rank_record {
	struct record header;
	uint32_t rank, size;
};

#define MAX_RUNS_IN_RECORD 256

/** More members of a communicator that is yet to be defined. header.detail is their number. */
struct mpi_members_record {
	struct record header;
	uint32_t communicator, is_remote;
	struct rank_run runs[];
};

/** header.detail is the enum communicator_kind. */
struct mpi_communicator_record {
	struct record header;
	uint32_t communicator, parent; /**< Numbers start at 1. */
	uint64_t identity;	       /**< The same in all its members. */
};

enum mpi_notice {
	NOTICE_FOLDED, /**< From here on, some of the process's messages have no event. */
	NOTICE_UNKNOWN_MPI,
	NOTICE_NOT_REDIRECTED,
	NOTICE_UNKNOWN_COMMUNICATOR,
	NOTICE_COUNT,
};
