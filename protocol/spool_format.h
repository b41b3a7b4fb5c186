/*
 * What a spool holds. Released numbers keep their meaning for ever: add kinds and values at the
 * end, and raise SPOOL_VERSION.
 *
 * Stream 0 holds definitions. Every other stream holds the events of the thread or location with
 * that id, in time order. Ids count from 1, are defined before their first use, and 0 means none. A
 * FILE or NODE may repeat an earlier one under a new id, as the writer bounds its memory by
 * forgetting.
 */
#pragma once

#include <stdint.h>

#define SPOOL_VERSION 6
#define SPOOL_FILE_NAME "spool"
#define SPOOL_DEFINITIONS 0
#define JIT_DSO "[jit]"
#define SPOOL_MAX_FIELDS 8
#define MAX_SAMPLE_WEIGHT_BITS 20
#define SPOOL_FAILURE_SENTENCE                                                                     \
	"the spool had too little room; choose an output folder with more, or raise --max-size"

/* X(name, number of fields, has text) */
#define SPOOL_DEFINITION_KINDS(X)                                                                  \
	/* "NAME=value" for the archive property LO2S::NAME. The last one wins. */                 \
	X(PROPERTY, 0, true)                                                                       \
	/* The command line. */                                                                    \
	X(COMMAND, 0, true)                                                                        \
	/* Trace time, wall-clock time. The first starts the trace; one follows each second. */    \
	X(CLOCK_PAIR, 2, false)                                                                    \
	/* Period, whether it is in nanoseconds, enum spool_dwarf; the event's name. */            \
	X(SAMPLING, 3, true)                                                                       \
	/* Operating system numbers of a CPU, its core and its package. */                         \
	X(CPU, 3, false)                                                                           \
	/* Id, pid, parent's id; its name. Repeated when name or parent changes. */                \
	X(PROCESS, 3, true)                                                                        \
	/* Id, tid, its process's id; its name. Repeated when the name changes. */                 \
	X(THREAD, 3, true)                                                                         \
	/* Id; build id, a space, path. See struct binary_description. */                          \
	X(DSO, 1, true)                                                                            \
	/* A DSO's id; its bytes. */                                                               \
	X(DSO_IMAGE, 1, true)                                                                      \
	/* Id, enum spool_role, enum spool_naming; its name. */                                    \
	X(REGION, 3, true)                                                                         \
	/* Id, parent (0: the root), region (0: a stack frame), DSO, offset of the code. */        \
	X(NODE, 5, false)                                                                          \
	/* Id; an absolute path, or a name such as "pipe:[7]". */                                  \
	X(FILE, 1, true)                                                                           \
	/* Id, file, process, descriptor, enum spool_open_flags, whether it was inherited. */      \
	X(HANDLE, 6, false)                                                                        \
	/* Series, its first instance with these members; thread ids by rank, 4 bytes each. */     \
	X(TEAM, 2, true)                                                                           \
	/* How many more events were lost; a sentence with the cause and the remedy. */            \
	X(LOSS, 1, true)                                                                           \
	/* A sentence for the summary, on what was unavailable. */                                 \
	X(NOTE, 0, true)                                                                           \
	/* The trace time at which recording ended in good order. */                               \
	X(FINISH, 1, false)                                                                        \
	/* Room that is rewritten in place once the spool cannot grow. The text means nothing. */  \
	X(PADDING, 0, true)                                                                        \
	/* Id, as for a thread; enum spool_location; its group (0: the machine); its name. */      \
	X(LOCATION, 3, true)                                                                       \
	/* Adds to a metric: id, mode, type, binary, exponent; name, unit, description. */         \
	/* See protocol/metric.h. Zeros divide the three texts. */                                 \
	X(MEMBER, 5, true)                                                                         \
	/* Id, as for a metric; that metric, its location, enum metric_scope, the part. */         \
	X(SCOPED_METRIC, 5, false)                                                                 \
	/* A node that only samples refer to, and whose instruction is wanted. */                  \
	X(LEAF, 1, false)                                                                          \
	/* An offset in the DSO JIT_DSO, counting from 1; its name. The last one wins. */          \
	X(JIT_NAME, 1, true)                                                                       \
	/* Id, as for a handle; the file that names a block device. */                             \
	X(DEVICE, 2, false)                                                                        \
	/* A process's id, its MPI rank. */                                                        \
	X(RANK, 2, false)                                                                          \
	/* Id, as for a process; the process that uses it (0: the machine); the nanoseconds */     \
	/* between its samples, or 0; its name in that process, a zero, its name on the node. */   \
	X(ACCELERATOR, 3, true)                                                                    \
	/* A DSO's id, the size of its file, an offset; the bytes there. They come in order, */    \
	/* for a file that was removed or replaced during the run. */                              \
	X(DSO_PART, 3, true)                                                                       \
	/* A process's id; the most CPUs that one of its threads may use. The last one wins. */    \
	X(ALLOWED_CPUS, 2, false)                                                                  \
	/* The thread that has initialised MPI, a number for its job, its rank, the job's size. */ \
	X(MPI_RANK, 4, false)                                                                      \
	/* A communicator's id, whether they are its remote group; more struct rank_run. */        \
	X(MPI_MEMBERS, 2, true)                                                                    \
	/* After its members: id, parent's id, job, enum communicator_kind, and an identity */     \
	/* that is the same in all its members. */                                                 \
	X(MPI_COMMUNICATOR, 5, false)

#define SPOOL_EVENT_KINDS(X)                                                                       \
	X(THREAD_BEGIN, 0, false)                                                                  \
	X(THREAD_END, 0, false)                                                                    \
	/* A node with a region. Nodes between it and the open region need not be entered. */      \
	X(ENTER, 1, false)                                                                         \
	/* Node, the file that the call names. */                                                  \
	X(ENTER_FILE, 2, false)                                                                    \
	/* Node. */                                                                                \
	X(LEAVE, 1, false)                                                                         \
	/* Node, errno. */                                                                         \
	X(LEAVE_FAILED, 2, false)                                                                  \
	/* The innermost node. */                                                                  \
	X(SAMPLE, 1, false)                                                                        \
	/* The CPU's number plus 1; 0 while off it. */                                             \
	X(ON_CPU, 1, false)                                                                        \
	/* Handle. */                                                                              \
	X(IO_CREATE, 1, false)                                                                     \
	/* Old handle, new handle. */                                                              \
	X(IO_DUPLICATE, 2, false)                                                                  \
	/* Handle. */                                                                              \
	X(IO_DESTROY, 1, false)                                                                    \
	/* Handle, requested offset (two's complement), lseek's whence, resulting offset. */       \
	X(IO_SEEK, 4, false)                                                                       \
	/* Handle, enum spool_io_mode, bytes requested, offset plus 1 (0: none), matching id. */   \
	X(IO_BEGIN, 5, false)                                                                      \
	/* Handle, bytes moved, errno, matching id. */                                             \
	X(IO_COMPLETE, 4, false)                                                                   \
	/* Handle, matching id: the call never returned. */                                        \
	X(IO_CANCEL, 2, false)                                                                     \
	/* File. */                                                                                \
	X(IO_DELETE, 1, false)                                                                     \
	/* Threads requested. */                                                                   \
	X(FORK, 1, false)                                                                          \
	X(JOIN, 0, false)                                                                          \
	/* Series, instance: together they name a team, see TEAM. Teams nest. */                   \
	X(TEAM_BEGIN, 2, false)                                                                    \
	/* The three below, and this one, are about the thread's innermost team. */                \
	X(TEAM_END, 0, false)                                                                      \
	/* The creator's rank, or its thread's id plus CREATOR_BY_THREAD. */                       \
	/* Then its number for the task; 0 is its implicit task. */                                \
	X(TASK_CREATE, 2, false)                                                                   \
	X(TASK_SWITCH, 2, false)                                                                   \
	X(TASK_COMPLETE, 2, false)                                                                 \
	/* Lock id, acquisition order. */                                                          \
	X(LOCK_ACQUIRE, 2, false)                                                                  \
	X(LOCK_RELEASE, 2, false)                                                                  \
	/* 0 in, 1 out or inout, 2 mutexinoutset, 3 inoutset; the address. */                      \
	X(TASK_DEPEND, 2, false)                                                                   \
	/* Node, the file that the call has renamed its own to. */                                 \
	X(LEAVE_FILE, 2, false)                                                                    \
	/* The bits of a member's value, for the next READING. */                                  \
	X(VALUE, 1, false)                                                                         \
	/* Metric, the bits of its last member's value. */                                         \
	X(READING, 2, false)                                                                       \
	/* A device's handle, matching id: the request leaves the queue. */                        \
	X(IO_ISSUE, 2, false)                                                                      \
	/* Node, correlation id: enters a call of an accelerator's runtime. */                     \
	X(ENTER_CALL, 2, false)                                                                    \
	/* Node, start, duration, bytes plus 1 (0: none), correlation id (0: none). */             \
	/* Its time is when it was reported: starts come in any order, and may overlap. */         \
	X(ACTIVITY, 5, false)                                                                      \
	/* Events after the one before were dropped for lack of room, until about this time. */    \
	X(GAP, 1, false)                                                                           \
	/* The innermost node; it stands for 2 to this power of samples. */                        \
	X(WEIGHTED_SAMPLE, 2, false)                                                               \
	/* An enum totals_member and its value, for the next TOTALS. Those left out are 0. */      \
	X(TOTAL, 2, false)                                                                         \
	/* Node, the node that a task has interrupted, file, enum fold_operation, round, and */    \
	/* whether it is provisional: it is void then if its round has come before. */             \
	/* With FOLDED_SEND, the receiver's rank plus 1 stands for the file, and the job for */    \
	/* the interrupted node. */                                                                \
	X(TOTALS, 6, false)                                                                        \
	/* enum mpi_event_kind, communicator, peer, tag, sequence, sent, received, request. */     \
	X(MPI, 8, false)                                                                           \
	/* For the LEAVE that follows: bytes that no event states, and the time of polling. */     \
	X(MPI_RESULT, 2, false)                                                                    \
	/* Some messages or collective operations of the process have had no event by now. */      \
	X(MPI_THINNED, 0, false)                                                                   \
	/* The node of <blocked>, the nanoseconds between two looks at blocked threads, and */     \
	/* the node that the holder of the lock was in. Either may be 0. */                        \
	X(ENTER_WAIT, 3, false)                                                                    \
	/* Its node, how many faults it stands for, the page's number, its file. */                \
	X(PAGE_FAULT, 4, false)

#define SPOOL_KIND_ENUMERATOR(name, fields, text) SPOOL_##name,
enum spool_kind {
	SPOOL_NO_KIND,
	SPOOL_DEFINITION_KINDS(SPOOL_KIND_ENUMERATOR) SPOOL_DEFINITION_KINDS_END,
	SPOOL_EVENT_KINDS_START = 63,
	SPOOL_EVENT_KINDS(SPOOL_KIND_ENUMERATOR) SPOOL_EVENT_KINDS_END,
};

enum spool_role {
	ROLE_ARTIFICIAL, /**< <blocked>, <truncated> and their like. */
	ROLE_FILE_IO,
	ROLE_PARALLEL,
	ROLE_LOOP,
	ROLE_SECTIONS,
	ROLE_SINGLE,
	ROLE_MASTER,
	ROLE_BARRIER,
	ROLE_IMPLICIT_BARRIER,
	ROLE_CRITICAL,
	ROLE_CRITICAL_BLOCK,
	ROLE_ATOMIC,
	ROLE_ORDERED,
	ROLE_ORDERED_BLOCK,
	ROLE_TASK,
	ROLE_TASK_WAIT,
	ROLE_OPENMP_CALL, /**< A function of the runtime, such as omp_set_lock. */
	ROLE_OPENMP_CODE, /**< A construct that OTF2 has no role for. */
	ROLE_USER,
	ROLE_SYSCALL,
	/* Of accelerators. A kernel's name may be mangled; a transfer is a copy or a fill. */
	ROLE_CUDA_CALL,
	ROLE_CUDA_KERNEL,
	ROLE_CUDA_TRANSFER,
	ROLE_HIP_CALL,
	ROLE_HIP_KERNEL,
	ROLE_HIP_TRANSFER,
	ROLE_OFFLOAD_CALL,
	ROLE_OFFLOAD_KERNEL,
	ROLE_OFFLOAD_TRANSFER,
	ROLE_DYNAMIC_LOOP, /**< Its threads take iterations as they become free. */
	ROLE_MPI_CALL,
	ROLE_MPI_POINT_TO_POINT,
	ROLE_MPI_BARRIER,
	ROLE_MPI_ONE_TO_ALL,
	ROLE_MPI_ALL_TO_ONE,
	ROLE_MPI_ALL_TO_ALL,
	ROLE_MPI_OTHER_COLLECTIVE,
	ROLE_MPI_ONE_SIDED,
	ROLE_MPI_FILE,
	ROLE_MPI_FILE_CONTROL,
};

/** Where lines come from. */
enum spool_dwarf {
	LINES_NONE,
	LINES_LOCAL,
	LINES_FROM_SERVERS,
};

/** What has events without being a thread. */
enum spool_location {
	LOCATION_METRICS,  /**< Has only readings. */
	LOCATION_ACTIVITY, /**< Has what a thread has: a CPU, or a block device. */
	LOCATION_STREAM,   /**< Of an accelerator. Has only ACTIVITY and SAMPLE. */
};

/** What a node's code address adds to its region's name. Its context has the line in any case. */
enum spool_naming {
	NAMING_PLAIN,
	NAMING_BY_ADDRESS, /**< "NAME @file.c:42", or "NAME @function" without lines. */
	/** The same, but the address is the entry of an outlined body: use its directive's line. */
	NAMING_BY_FUNCTION,
	/** It is "NAME @file.c:42" already, and overrules the address's line. */
	NAMING_WITH_LINE,
};

enum spool_open_flags {
	OPEN_READ = 1 << 0,
	OPEN_WRITE = 1 << 1,
	OPEN_CREATE = 1 << 2,
	OPEN_TRUNCATE = 1 << 3,
	OPEN_EXCLUSIVE = 1 << 4,
	OPEN_DIRECTORY = 1 << 5,
	OPEN_TEMPORARY = 1 << 6,
	OPEN_PATH_ONLY = 1 << 7,
	OPEN_NO_FOLLOW = 1 << 8,
	OPEN_APPEND = 1 << 9,
	OPEN_CLOSE_ON_EXEC = 1 << 10,
	OPEN_NON_BLOCKING = 1 << 11,
	OPEN_SYNC = 1 << 12,
	OPEN_DATA_SYNC = 1 << 13,
	OPEN_DIRECT = 1 << 14,
};

enum spool_io_mode {
	IO_MODE_READ,
	IO_MODE_WRITE,
	IO_MODE_FLUSH,
	/** Added to the above: it completes later, perhaps on another thread. */
	IO_MODE_ASYNCHRONOUS = 4,
};

/** Ranks of MPI_COMM_WORLD at equal distances. */
struct rank_run {
	int32_t first, stride, count;
};

enum communicator_kind {
	COMMUNICATOR_WORLD,
	COMMUNICATOR_SELF,
	COMMUNICATOR_INTRA,
	COMMUNICATOR_INTER,
	COMMUNICATOR_WINDOW, /**< It has the members of its parent. */
	COMMUNICATOR_KINDS,
};

/** A request of 0 stands for a blocking call. A peer is a rank in the communicator. */
enum mpi_event_kind {
	MPI_EVENT_SEND,	   /**< communicator, peer, tag, sequence, sent, request */
	MPI_EVENT_RECEIVE, /**< The same, with received. */
	/* These four have only a request. */
	MPI_EVENT_SEND_COMPLETE,
	MPI_EVENT_RECEIVE_REQUEST,
	MPI_EVENT_CANCELLED,
	MPI_EVENT_COLLECTIVE_REQUEST,
	MPI_EVENT_COLLECTIVE_BEGIN,
	/** communicator, peer (the root), tag (enum mpi_operation), and all the rest. */
	MPI_EVENT_COLLECTIVE,
	/* The communicator of these is a window. */
	MPI_EVENT_WINDOW_CREATE,
	MPI_EVENT_WINDOW_FREE,
	MPI_EVENT_PUT,		   /**< peer, sent, request */
	MPI_EVENT_GET,		   /**< peer, received, request */
	MPI_EVENT_ATOMIC,	   /**< peer, tag (enum mpi_atomic), sent, received, request */
	MPI_EVENT_ACCESS_COMPLETE, /**< request */
	MPI_EVENT_FENCE_BEGIN,
	MPI_EVENT_FENCE,  /**< sequence */
	MPI_EVENT_LOCK,	  /**< peer, tag (whether it is shared) */
	MPI_EVENT_UNLOCK, /**< peer */
	MPI_EVENT_KINDS,
};

/* In place of a peer. OTF2 has the same values for roots. */
#define NO_PEER UINT32_MAX
#define ROOT_IS_SELF (UINT32_MAX - 1)
#define ROOT_IS_IN_OWN_GROUP (UINT32_MAX - 2)

/** Numbered as in OTF2. */
enum mpi_operation {
	OPERATION_BARRIER,
	OPERATION_BCAST,
	OPERATION_GATHER,
	OPERATION_GATHERV,
	OPERATION_SCATTER,
	OPERATION_SCATTERV,
	OPERATION_ALLGATHER,
	OPERATION_ALLGATHERV,
	OPERATION_ALLTOALL,
	OPERATION_ALLTOALLV,
	OPERATION_ALLTOALLW,
	OPERATION_ALLREDUCE,
	OPERATION_REDUCE,
	OPERATION_REDUCE_SCATTER,
	OPERATION_SCAN,
	OPERATION_EXSCAN,
	OPERATION_REDUCE_SCATTER_BLOCK,
	OPERATION_CREATE,
	OPERATION_NONE,
};

enum mpi_atomic {
	ATOMIC_ACCUMULATE,
	ATOMIC_FETCH_AND_ACCUMULATE,
	ATOMIC_COMPARE_AND_SWAP,
	ATOMIC_KINDS,
};
