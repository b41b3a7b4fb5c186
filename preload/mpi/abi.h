/* What differs between the binary interfaces of MPI, and the questions that the wrappers ask. */
#pragma once

#include "preload/runtime/objects.h"

/** An int or a pointer, without the undefined upper half of an int. */
typedef uintptr_t mpi_handle;

/** The largest status of any interface. */
struct status_room {
	uint64_t words[4];
};

/* X(name, parameters). None of these is wrapped, and none communicates. */
#define MPI_QUERIES(X)                                                                             \
	X(Cartdim_get, (mpi_handle, int *))                                                        \
	X(Comm_group, (mpi_handle, mpi_handle *))                                                  \
	X(Comm_rank, (mpi_handle, int *))                                                          \
	X(Comm_remote_group, (mpi_handle, mpi_handle *))                                           \
	X(Comm_size, (mpi_handle, int *))                                                          \
	X(Comm_test_inter, (mpi_handle, int *))                                                    \
	X(Dist_graph_neighbors_count, (mpi_handle, int *, int *, int *))                           \
	X(Get_elements_x, (const void *, mpi_handle, int64_t *))                                   \
	X(Graph_neighbors_count, (mpi_handle, int, int *))                                         \
	X(Group_free, (mpi_handle *))                                                              \
	X(Group_size, (mpi_handle, int *))                                                         \
	X(Group_translate_ranks, (mpi_handle, int, const int *, mpi_handle, int *))                \
	X(Query_thread, (int *))                                                                   \
	X(Test_cancelled, (const void *, int *))                                                   \
	X(Topo_test, (mpi_handle, int *))                                                          \
	X(Type_size_x, (mpi_handle, int64_t *))

enum predefined_handle {
	HANDLE_WORLD,
	HANDLE_SELF,
	HANDLE_NO_COMMUNICATOR,
	HANDLE_NO_TYPE,
	HANDLE_BYTE,
	HANDLE_NO_OPERATION,
	PREDEFINED_HANDLES,
};

struct mpi_abi {
	bool has_int_handles;
	uint8_t status_size, source_offset, tag_offset;
	long status_ignore, in_place;
	int proc_null, root, lock_shared, cartesian, graph, distributed_graph, thread_multiple;
	mpi_handle handles[PREDEFINED_HANDLES];
#define QUERY_MEMBER(name, parameters) int(*name) parameters;
	MPI_QUERIES(QUERY_MEMBER)
};

extern struct mpi_abi abi __attribute__((visibility("hidden")));

/** Sets `abi` for a library that defines PMPI_Init. It calls none of its code. */
bool abi_recognise(const struct object *mpi);

static inline mpi_handle handle_of(long argument)
{
	return abi.has_int_handles ? (uint32_t)argument : (mpi_handle)argument;
}

static inline mpi_handle handle_at(const void *array, size_t index)
{
	return abi.has_int_handles ? ((const uint32_t *)array)[index]
				   : ((const mpi_handle *)array)[index];
}

static inline int status_source(const void *status)
{
	return *(const int *)(status + abi.source_offset);
}

static inline int status_tag(const void *status)
{
	return *(const int *)(status + abi.tag_offset);
}

/** An error in our question would end the program, even if it handles those of its own calls. */
bool is_type(mpi_handle type);
uint64_t status_bytes(const void *status);
/** The type may be one that the program's own call is about to be refused for. */
uint64_t bytes_of(int64_t count, mpi_handle type);
