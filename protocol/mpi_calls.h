/*
 * The MPI functions that are recorded. The wrappers, and the names in a trace, come from this.
 *
 * A row is X(name, enum mpi_kind, enum mpi_operation, arguments, their number). L stands in place
 * of X where MPI 4 has a twin NAME_c with counts of 64 bits. Each argument has a letter:
 *
 *   b n t     the send buffer, count and type     B N T     the same for receiving
 *   v w       arrays of counts and types to send  V W       the same for receiving
 *   d g       the destination and its tag         s G       the source and its tag
 *   c x m     a communicator, window, &message    C X M     where a new or freed one is
 *   q         where a new request goes            k Q       a number of requests, and those
 *   S         one status or an array              f i o     &flag, indices, &their number
 *   r         the root                            l p       a lock's type, an operation
 *   e         the type of a single element        _         one that is only passed on
 */
#pragma once

#include "protocol/spool_format.h"

/* clang-format off */
/** A collective, its non-blocking form and its persistent one. */
#define MPI_FAMILY(X, name, nonblocking, kind, operation, letters, count, plus_1, plus_2)          \
	X(name, kind, operation, letters, count)                                                   \
	X(nonblocking, kind, operation, letters "q", plus_1)                                       \
	X(name##_init, kind##_INIT, operation, letters "_q", plus_2)

#define MPI_CALLS(X, L)                                                                            \
	X(Init, INIT, NONE, "__", 2)                                                               \
	X(Init_thread, INIT, NONE, "____", 4)                                                      \
	X(Finalize, FINALIZE, NONE, "", 0)                                                         \
	X(Session_init, SESSION, NONE, "___", 3)                                                   \
	X(Session_finalize, OTHER, NONE, "_", 1)                                                   \
	X(Abort, OTHER, NONE, "__", 2)                                                             \
                                                                                                   \
	L(Send, MESSAGE, NONE, "_ntdgc", 6)                                                        \
	L(Bsend, MESSAGE, NONE, "_ntdgc", 6)                                                       \
	L(Rsend, MESSAGE, NONE, "_ntdgc", 6)                                                       \
	L(Ssend, MESSAGE, NONE, "_ntdgc", 6)                                                       \
	L(Isend, MESSAGE, NONE, "_ntdgcq", 7)                                                      \
	L(Ibsend, MESSAGE, NONE, "_ntdgcq", 7)                                                     \
	L(Irsend, MESSAGE, NONE, "_ntdgcq", 7)                                                     \
	L(Issend, MESSAGE, NONE, "_ntdgcq", 7)                                                     \
	L(Recv, MESSAGE, NONE, "___sGcS", 7)                                                       \
	L(Irecv, MESSAGE, NONE, "___sGcq", 7)                                                      \
	L(Mrecv, MESSAGE, NONE, "___mS", 5)                                                        \
	L(Imrecv, MESSAGE, NONE, "___mq", 5)                                                       \
	L(Sendrecv, MESSAGE, NONE, "_ntdg___sGcS", 12)                                             \
	L(Sendrecv_replace, MESSAGE, NONE, "_ntdgsGcS", 9)                                         \
	L(Isendrecv, MESSAGE, NONE, "_ntdg___sGcq", 12)                                            \
	L(Isendrecv_replace, MESSAGE, NONE, "_ntdgsGcq", 9)                                        \
	L(Send_init, MESSAGE_INIT, NONE, "_ntdgcq", 7)                                             \
	L(Bsend_init, MESSAGE_INIT, NONE, "_ntdgcq", 7)                                            \
	L(Rsend_init, MESSAGE_INIT, NONE, "_ntdgcq", 7)                                            \
	L(Ssend_init, MESSAGE_INIT, NONE, "_ntdgcq", 7)                                            \
	L(Recv_init, MESSAGE_INIT, NONE, "___sGcq", 7)                                             \
	X(Start, START, NONE, "Q", 1)                                                              \
	X(Startall, START, NONE, "kQ", 2)                                                          \
	X(Probe, PROBE, NONE, "____", 4)                                                           \
	X(Mprobe, PROBE, NONE, "sGcM_", 5)                                                         \
	X(Iprobe, IPROBE, NONE, "___f_", 5)                                                        \
	X(Improbe, IPROBE, NONE, "sGcfM_", 6)                                                      \
	L(Buffer_detach, OTHER, NONE, "__", 2)                                                     \
                                                                                                   \
	X(Wait, WAIT, NONE, "QS", 2)                                                               \
	X(Waitall, WAIT, NONE, "kQS", 3)                                                           \
	X(Waitany, WAIT, NONE, "kQiS", 4)                                                          \
	X(Waitsome, WAIT, NONE, "kQoiS", 5)                                                        \
	X(Test, TEST, NONE, "QfS", 3)                                                              \
	X(Testall, TEST, NONE, "kQfS", 4)                                                          \
	X(Testany, TEST, NONE, "kQifS", 5)                                                         \
	X(Testsome, TEST, NONE, "kQoiS", 5)                                                        \
	X(Request_get_status, IPROBE, NONE, "_f_", 3)                                              \
	X(Request_free, REQUEST_FREE, NONE, "Q", 1)                                                \
	X(Cancel, CANCEL, NONE, "_", 1)                                                            \
                                                                                                   \
	MPI_FAMILY(X, Barrier, Ibarrier, COLLECTIVE, BARRIER, "c", 1, 2, 3)                        \
	MPI_FAMILY(L, Bcast, Ibcast, COLLECTIVE, BCAST, "_ntrc", 5, 6, 7)                          \
	MPI_FAMILY(L, Gather, Igather, COLLECTIVE, GATHER, "bnt_NTrc", 8, 9, 10)                   \
	MPI_FAMILY(L, Gatherv, Igatherv, COLLECTIVE, GATHERV, "bnt_V_Trc", 9, 10, 11)              \
	MPI_FAMILY(L, Scatter, Iscatter, COLLECTIVE, SCATTER, "_ntBNTrc", 8, 9, 10)                \
	MPI_FAMILY(L, Scatterv, Iscatterv, COLLECTIVE, SCATTERV, "_v_tBNTrc", 9, 10, 11)           \
	MPI_FAMILY(L, Allgather, Iallgather, COLLECTIVE, ALLGATHER, "bnt_NTc", 7, 8, 9)            \
	MPI_FAMILY(L, Allgatherv, Iallgatherv, COLLECTIVE, ALLGATHERV, "bnt_V_Tc", 8, 9, 10)       \
	MPI_FAMILY(L, Alltoall, Ialltoall, COLLECTIVE, ALLTOALL, "bnt_NTc", 7, 8, 9)               \
	MPI_FAMILY(L, Alltoallv, Ialltoallv, COLLECTIVE, ALLTOALLV, "bv_t_V_Tc", 9, 10, 11)        \
	MPI_FAMILY(L, Alltoallw, Ialltoallw, COLLECTIVE, ALLTOALLW, "bv_w_V_Wc", 9, 10, 11)        \
	MPI_FAMILY(L, Allreduce, Iallreduce, COLLECTIVE, ALLREDUCE, "__nt_c", 6, 7, 8)             \
	MPI_FAMILY(L, Reduce, Ireduce, COLLECTIVE, REDUCE, "__nt_rc", 7, 8, 9)                     \
	MPI_FAMILY(L, Reduce_scatter, Ireduce_scatter, COLLECTIVE, REDUCE_SCATTER, "__vt_c", 6, 7, 8) \
	MPI_FAMILY(L, Reduce_scatter_block, Ireduce_scatter_block, COLLECTIVE, REDUCE_SCATTER_BLOCK, "__nt_c", 6, 7, 8) \
	MPI_FAMILY(L, Scan, Iscan, COLLECTIVE, SCAN, "__nt_c", 6, 7, 8)                            \
	MPI_FAMILY(L, Exscan, Iexscan, COLLECTIVE, EXSCAN, "__nt_c", 6, 7, 8)                      \
	MPI_FAMILY(L, Neighbor_allgather, Ineighbor_allgather, NEIGHBOR, ALLGATHER, "_nt_NTc", 7, 8, 9) \
	MPI_FAMILY(L, Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOR, ALLGATHERV, "_nt_V_Tc", 8, 9, 10) \
	MPI_FAMILY(L, Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOR, ALLTOALL, "_nt_NTc", 7, 8, 9) \
	MPI_FAMILY(L, Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOR, ALLTOALLV, "_v_t_V_Tc", 9, 10, 11) \
	MPI_FAMILY(L, Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR, ALLTOALLW, "_v_w_V_Wc", 9, 10, 11) \
                                                                                                   \
	X(Comm_dup, DUPLICATE, CREATE, "cC", 2)                                                    \
	X(Comm_dup_with_info, DUPLICATE, CREATE, "c_C", 3)                                         \
	X(Comm_idup, DUPLICATE, NONE, "cC_", 3)                                                    \
	X(Comm_idup_with_info, DUPLICATE, NONE, "c_C_", 4)                                         \
	X(Comm_create, CREATE, CREATE, "c_C", 3)                                                   \
	X(Comm_split, CREATE, CREATE, "c__C", 4)                                                   \
	X(Comm_split_type, CREATE, CREATE, "c___C", 5)                                             \
	X(Cart_create, CREATE, CREATE, "c____C", 6)                                                \
	X(Cart_sub, CREATE, CREATE, "c_C", 3)                                                      \
	X(Graph_create, CREATE, CREATE, "c____C", 6)                                               \
	X(Dist_graph_create, CREATE, CREATE, "c_______C", 9)                                       \
	X(Dist_graph_create_adjacent, CREATE, CREATE, "c________C", 10)                            \
	X(Comm_create_group, CREATE, NONE, "c__C", 4)                                              \
	X(Comm_create_from_group, CREATE, NONE, "____C", 5)                                        \
	X(Intercomm_create, CREATE, NONE, "_____C", 6)                                             \
	X(Intercomm_create_from_groups, CREATE, NONE, "_______C", 8)                               \
	X(Intercomm_merge, CREATE, NONE, "c_C", 3)                                                 \
	X(Comm_spawn, OTHER, NONE, "________", 8)                                                  \
	X(Comm_spawn_multiple, OTHER, NONE, "_________", 9)                                        \
	X(Comm_accept, OTHER, NONE, "_____", 5)                                                    \
	X(Comm_connect, OTHER, NONE, "_____", 5)                                                   \
	X(Comm_free, FREE, NONE, "C", 1)                                                           \
	X(Comm_disconnect, FREE, NONE, "C", 1)                                                     \
                                                                                                   \
	L(Win_create, WINDOW_CREATE, CREATE, "____cX", 6)                                          \
	L(Win_allocate, WINDOW_CREATE, CREATE, "___c_X", 6)                                        \
	L(Win_allocate_shared, WINDOW_CREATE, CREATE, "___c_X", 6)                                 \
	X(Win_create_dynamic, WINDOW_CREATE, CREATE, "_cX", 3)                                     \
	X(Win_free, WINDOW_FREE, NONE, "X", 1)                                                     \
	L(Put, ACCESS, NONE, "_ntd___x", 8)                                                        \
	L(Rput, ACCESS, NONE, "_ntd___x_", 9)                                                      \
	L(Get, ACCESS, NONE, "_NTd___x", 8)                                                        \
	L(Rget, ACCESS, NONE, "_NTd___x_", 9)                                                      \
	L(Accumulate, ATOMIC, NONE, "_ntd____x", 9)                                                \
	L(Raccumulate, ATOMIC, NONE, "_ntd____x_", 10)                                             \
	L(Get_accumulate, ATOMIC, NONE, "_nt_NTd___px", 12)                                        \
	L(Rget_accumulate, ATOMIC, NONE, "_nt_NTd___px_", 13)                                      \
	X(Fetch_and_op, ATOMIC, NONE, "__ed__x", 7)                                                \
	X(Compare_and_swap, ATOMIC, NONE, "___ed_x", 7)                                            \
	X(Win_fence, FENCE, NONE, "_x", 2)                                                         \
	X(Win_lock, LOCK, NONE, "ld_x", 4)                                                         \
	X(Win_lock_all, LOCK, NONE, "_x", 2)                                                       \
	X(Win_unlock, UNLOCK, NONE, "dx", 2)                                                       \
	X(Win_unlock_all, UNLOCK, NONE, "x", 1)                                                    \
	X(Win_flush, FLUSH, NONE, "dx", 2)                                                         \
	X(Win_flush_local, FLUSH, NONE, "dx", 2)                                                   \
	X(Win_flush_all, FLUSH, NONE, "x", 1)                                                      \
	X(Win_flush_local_all, FLUSH, NONE, "x", 1)                                                \
	X(Win_complete, FLUSH, NONE, "x", 1)                                                       \
	X(Win_start, EPOCH, NONE, "___", 3)                                                        \
	X(Win_post, EPOCH, NONE, "___", 3)                                                         \
	X(Win_wait, EPOCH, NONE, "_", 1)                                                           \
	X(Win_sync, EPOCH, NONE, "_", 1)                                                           \
	X(Win_test, IPROBE, NONE, "_f", 2)                                                         \
                                                                                                   \
	X(File_open, FILE_CONTROL, NONE, "_____", 5)                                               \
	X(File_close, FILE_CONTROL, NONE, "_", 1)                                                  \
	X(File_delete, FILE_CONTROL, NONE, "__", 2)                                                \
	X(File_sync, FILE_CONTROL, NONE, "_", 1)                                                   \
	X(File_set_size, FILE_CONTROL, NONE, "__", 2)                                              \
	X(File_preallocate, FILE_CONTROL, NONE, "__", 2)                                           \
	X(File_set_view, FILE_CONTROL, NONE, "______", 6)                                          \
	X(File_seek, FILE_CONTROL, NONE, "___", 3)                                                 \
	X(File_seek_shared, FILE_CONTROL, NONE, "___", 3)                                          \
	L(File_read, FILE, NONE, "__ntS", 5)                                                       \
	L(File_read_all, FILE, NONE, "__ntS", 5)                                                   \
	L(File_read_shared, FILE, NONE, "__ntS", 5)                                                \
	L(File_read_ordered, FILE, NONE, "__ntS", 5)                                               \
	L(File_read_at, FILE, NONE, "___ntS", 6)                                                   \
	L(File_read_at_all, FILE, NONE, "___ntS", 6)                                               \
	L(File_iread, FILE, NONE, "__nt_", 5)                                                      \
	L(File_iread_all, FILE, NONE, "__nt_", 5)                                                  \
	L(File_iread_shared, FILE, NONE, "__nt_", 5)                                               \
	L(File_iread_at, FILE, NONE, "___nt_", 6)                                                  \
	L(File_iread_at_all, FILE, NONE, "___nt_", 6)                                              \
	L(File_read_all_begin, FILE, NONE, "__nt", 4)                                              \
	L(File_read_at_all_begin, FILE, NONE, "___nt", 5)                                          \
	L(File_read_ordered_begin, FILE, NONE, "__nt", 4)                                          \
	X(File_read_all_end, FILE, NONE, "___", 3)                                                 \
	X(File_read_at_all_end, FILE, NONE, "___", 3)                                              \
	X(File_read_ordered_end, FILE, NONE, "___", 3)                                             \
	L(File_write, FILE, NONE, "__nt_", 5)                                                      \
	L(File_write_all, FILE, NONE, "__nt_", 5)                                                  \
	L(File_write_shared, FILE, NONE, "__nt_", 5)                                               \
	L(File_write_ordered, FILE, NONE, "__nt_", 5)                                              \
	L(File_write_at, FILE, NONE, "___nt_", 6)                                                  \
	L(File_write_at_all, FILE, NONE, "___nt_", 6)                                              \
	L(File_iwrite, FILE, NONE, "__nt_", 5)                                                     \
	L(File_iwrite_all, FILE, NONE, "__nt_", 5)                                                 \
	L(File_iwrite_shared, FILE, NONE, "__nt_", 5)                                              \
	L(File_iwrite_at, FILE, NONE, "___nt_", 6)                                                 \
	L(File_iwrite_at_all, FILE, NONE, "___nt_", 6)                                             \
	L(File_write_all_begin, FILE, NONE, "__nt", 4)                                             \
	L(File_write_at_all_begin, FILE, NONE, "___nt", 5)                                         \
	L(File_write_ordered_begin, FILE, NONE, "__nt", 4)                                         \
	X(File_write_all_end, FILE, NONE, "___", 3)                                                \
	X(File_write_at_all_end, FILE, NONE, "___", 3)                                             \
	X(File_write_ordered_end, FILE, NONE, "___", 3)
/* clang-format on */

#define MPI_CALL_ENUMERATOR(name, ...) MPI_CALL_##name,
enum mpi_call_name {
	MPI_CALLS(MPI_CALL_ENUMERATOR, MPI_CALL_ENUMERATOR) MPI_CALL_COUNT
};

/** Which code handles a call. Those that end in _INIT make a persistent request. */
enum mpi_kind {
	KIND_OTHER,
	KIND_INIT,
	KIND_SESSION,
	KIND_FINALIZE,
	KIND_MESSAGE,
	KIND_MESSAGE_INIT,
	KIND_START,
	KIND_PROBE,
	KIND_IPROBE,
	KIND_WAIT,
	KIND_TEST,
	KIND_REQUEST_FREE,
	KIND_CANCEL,
	KIND_COLLECTIVE,
	KIND_COLLECTIVE_INIT,
	KIND_NEIGHBOR,
	KIND_NEIGHBOR_INIT,
	KIND_DUPLICATE,
	KIND_CREATE,
	KIND_FREE,
	KIND_WINDOW_CREATE,
	KIND_WINDOW_FREE,
	KIND_ACCESS,
	KIND_ATOMIC,
	KIND_FENCE,
	KIND_LOCK,
	KIND_UNLOCK,
	KIND_FLUSH,
	KIND_EPOCH,
	KIND_FILE,
	KIND_FILE_CONTROL,
	KIND_COUNT,
};
