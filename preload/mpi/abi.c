#include "preload/mpi/abi.h"

#include "preload/runtime/str.h"
#include "preload/runtime/util.h"

/* In a handle of MPICH, these bits say what kind of object it is, and the top two where it lies. */
#define MPICH_KIND_BITS 0x3c000000U
#define MPICH_PLACE_BITS 0xc0000000U

struct mpi_abi abi;

static const struct mpi_abi open_mpi = {
	.status_size = 24,
	.source_offset = 0,
	.tag_offset = 4,
	.status_ignore = 0,
	.in_place = 1,
	.proc_null = -2,
	.root = -4,
	.lock_shared = 2,
	.cartesian = 1,
	.graph = 2,
	.distributed_graph = 3,
	.thread_multiple = 3,
};

/** Its handles are the addresses of these. */
static const char *const open_mpi_handles[PREDEFINED_HANDLES] = {
	"ompi_mpi_comm_world",	  "ompi_mpi_comm_self", "ompi_mpi_comm_null",
	"ompi_mpi_datatype_null", "ompi_mpi_byte",	"ompi_mpi_op_no_op",
};

static const struct mpi_abi mpich = {
	.has_int_handles = true,
	.status_size = 20,
	.source_offset = 8,
	.tag_offset = 12,
	.status_ignore = 1,
	.in_place = -1,
	.proc_null = -1,
	.root = -3,
	.lock_shared = 235,
	.cartesian = 2,
	.graph = 1,
	.distributed_graph = 3,
	.thread_multiple = 3,
	.handles = { 0x44000000, 0x44000001, 0x04000000, 0x0c000000, 0x4c00010d, 0x5800000e },
};

static const struct mpi_abi standard = {
	.status_size = 32,
	.source_offset = 0,
	.tag_offset = 4,
	.status_ignore = 0,
	.in_place = 1,
	.proc_null = -3,
	.root = -4,
	.lock_shared = 302,
	.cartesian = 211,
	.graph = 212,
	.distributed_graph = 213,
	.thread_multiple = 4096,
	.handles = { 0x101, 0x102, 0x100, 0x200, 0x247, 0x3d },
};

/** The program has its own copy of those that it uses, and comes first. */
static bool find_open_mpi_handles(const struct object *object, UNUSED void *context)
{
	bool has_all = true;
	for (size_t i = 0; i < PREDEFINED_HANDLES; i++) {
		if (!abi.handles[i])
			abi.handles[i] = (mpi_handle)object_symbol(object, open_mpi_handles[i]);
		has_all = has_all && abi.handles[i];
	}
	return has_all;
}

static bool choose_interface(const struct object *mpi)
{
	const char *name = object_soname(mpi);
	/* Drafts of the standard ABI, with other values, had the version 0. */
	if (name && str_skip_prefix(name, "libmpi_abi.so")) {
		abi = standard;
		return str_equal(name, "libmpi_abi.so.1");
	}
	if (object_symbol(mpi, open_mpi_handles[HANDLE_WORLD])) {
		abi = open_mpi;
		return objects_visit(find_open_mpi_handles, NULL);
	}
	/* MPI_DUP_FN stands for this function in the header of every MPI with that interface. */
	abi = mpich;
	return object_symbol(mpi, "MPIR_Dup_fn");
}

bool abi_recognise(const struct object *mpi)
{
	bool is_known = choose_interface(mpi);
#define FIND_QUERY(name, parameters)                                                               \
	abi.name = object_symbol(mpi, "PMPI_" #name);                                              \
	is_known = is_known && abi.name;
	MPI_QUERIES(FIND_QUERY)
	return is_known;
}

OWN_CALLS uint64_t status_bytes(const void *status)
{
	int64_t bytes = 0;
	abi.Get_elements_x(status, abi.handles[HANDLE_BYTE], &bytes);
	return bytes > 0 ? (uint64_t)bytes : 0;
}

bool is_type(mpi_handle type)
{
	mpi_handle none = abi.handles[HANDLE_NO_TYPE];
	if (abi.has_int_handles)
		return (type & MPICH_KIND_BITS) == none && type & MPICH_PLACE_BITS;
	return type >= standard.handles[HANDLE_NO_TYPE] && type != none && type != UINTPTR_MAX;
}

OWN_CALLS uint64_t bytes_of(int64_t count, mpi_handle type)
{
	int64_t size = 0;
	if (count > 0 && is_type(type))
		abi.Type_size_x(type, &size);
	return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}
