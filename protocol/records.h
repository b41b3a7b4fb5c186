/* What a thread of the program writes into its event ring. */
#pragma once

#include <limits.h>

#include "base/util.h"
#include "protocol/io_calls.h"

enum record_kind {
	RECORD_PADDING,	   /**< The rest of the ring's memory is unused. Has no time. */
	RECORD_OWNER,	   /**< struct owner_record: whose the following records are. */
	RECORD_WAIT_BEGIN, /**< The ring is full, and its thread waits for the writer. */
	RECORD_WAIT_END,
	RECORD_STACK, /**< See call_path_cache.h. */
	RECORD_SITE,  /**< See folding.h, as for the next. */
	RECORD_SITE_EVICTED,

	RECORD_IO_BEGIN, /**< struct io_record, as all of I/O. */
	RECORD_IO_END,
	RECORD_IO_DESCRIPTOR, /**< What a descriptor is that the writer has not heard of. */
	RECORD_IO_CREATED,    /**< The same for one that the call in progress has created. */
	/** An asynchronous operation. frame: its control block. value: the bytes asked for. */
	RECORD_IO_SUBMITTED,
	RECORD_IO_FINISHED, /**< The same. value: its result. */

	RECORD_USER_BEGIN, /**< struct user_record */
	RECORD_USER_END,
	RECORD_USER_METRIC, /**< struct user_record */
	RECORD_CONTROL,	    /**< header.detail is the enum control. */
	RECORD_KERNEL,	    /**< See kernel_metrics.h. */
	RECORD_SOCKET,	    /**< struct socket_record */

	RECORD_ACTIVITY, /**< See accelerator.h, as for the next three. */
	RECORD_RUNTIME_CALL,
	RECORD_RUNTIME_RETURN,
	RECORD_ACCELERATOR_MESSAGE,

	RECORD_MPI_BEGIN, /**< See mpi_records.h, as for the next five. */
	RECORD_MPI_EVENT,
	RECORD_MPI_END,
	RECORD_MPI_RANK,
	RECORD_MPI_MEMBERS,
	RECORD_MPI_COMMUNICATOR,
	RECORD_MPI_NOTICE, /**< header.detail is the enum mpi_notice. */

	RECORD_OMP_FORK, /**< See omp_records.h, as for all below. */
	RECORD_OMP_TEAM_BEGIN,
	RECORD_OMP_JOIN,
	RECORD_OMP_ENTER,
	RECORD_OMP_LEAVE,
	RECORD_OMP_TASK_CREATE,
	RECORD_OMP_TASK_DEPEND,
	RECORD_OMP_TASK_SWITCH,
	RECORD_OMP_ACQUIRED,
	RECORD_OMP_RELEASED,
	RECORD_OMP_UNSEEN_FORK,
	RECORD_KIND_COUNT,
};

/** Starts every record. Sizes are multiples of RECORD_ALIGNMENT. */
struct record {
	uint16_t kind;
	uint16_t size;
	uint32_t detail;
	uint64_t time;
};

#define RECORD_ALIGNMENT 8

struct owner_record {
	struct record header;
	int32_t pid, tid;     /**< As the writer's PID namespace numbers them. */
	int64_t clock_offset; /**< What the thread's time namespace adds to its clock. */
};

#define MAX_USER_NAME 255

struct user_record {
	struct record header;
	double value;
	char name[]; /**< Ends with a zero. */
};

enum control {
	CONTROL_RESUME,
	CONTROL_PAUSE,
	CONTROL_FLUSH,
	CONTROL_END, /**< A pause that nothing ends. */
	CONTROL_COUNT,
};

enum socket_flags {
	SOCKET_RECEIVED = 1 << 0,
	SOCKET_IS_TCP = 1 << 1,
};

/** header.detail is the enum socket_flags. */
struct socket_record {
	struct record header;
	uint64_t bytes;
};

/** header.detail is the enum io_call. An end repeats its begin, so it is whole without it. */
struct io_record {
	struct record header;
	int32_t fd; /**< With a relative path: its folder. */
	int32_t flags;
	uint64_t caller;    /**< A return address. */
	uint64_t call_path; /**< See call_path_cache.h. */
	/** The wrapper's place on the stack, which shows the calls that a longjmp has left. */
	uint64_t frame;
	int64_t value;	/**< At the begin, the bytes asked for; at the end, the result or -errno. */
	int64_t offset; /**< NO_OFFSET where the call has none. */
	char path[];	/**< Where the record has room for one, it ends with a zero. */
};

#define NO_OFFSET (-1)

/** Has the library's functions that call other libraries for the tracer's own ends. */
#define OWN_CALLS_SECTION "own_calls"

/** A working folder and a path below it. */
#define RECORD_MAX_PATH (2 * (size_t)PATH_MAX)
#define RECORD_MAX_SIZE (sizeof(struct io_record) + RECORD_MAX_PATH)
