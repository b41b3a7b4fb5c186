#include "preload/mpi/communicators.h"

#include <string.h>

#include "protocol/call_path_cache.h"

static struct hash_map by_handle;
static struct communicator *world;
static uint32_t last_number;

struct communicator *communicator_find(mpi_handle handle, enum handle_kind kind)
{
	return hash_map_get_pointer(&by_handle, handle, kind);
}

struct communicator *communicator_of(const struct mpi_call *call)
{
	LOCKED;
	if (has(call, 'c'))
		return communicator_find(handle_argument(call, 'c'), OF_COMMUNICATOR);
	return has(call, 'x') ? communicator_find(handle_argument(call, 'x'), OF_WINDOW) : NULL;
}

static size_t list_bytes(const struct rank_list *list)
{
	return (size_t)list->size * sizeof(*list->ranks);
}

void communicator_release(struct communicator *communicator)
{
	if (!communicator || --communicator->references)
		return;
	memory_release(communicator->own.ranks, list_bytes(&communicator->own));
	memory_release(communicator->remote.ranks, list_bytes(&communicator->remote));
	map_release(&communicator->counts);
	map_release(&communicator->accesses);
	memory_release(communicator, sizeof(*communicator));
}

void communicator_forget(mpi_handle handle, enum handle_kind kind)
{
	communicator_release((void *)map_take(&by_handle, handle, kind));
}

static void *allocate(size_t size)
{
	LOCKED;
	return memory_allocate(size);
}

static void release(void *memory, size_t size)
{
	LOCKED;
	memory_release(memory, size);
}

static int member_at(const struct rank_list *list, int index)
{
	return list->ranks ? list->ranks[index] : index;
}

/** @param next The first member of the run, and then the one after it. */
static struct rank_run next_run(const struct rank_list *list, int *next)
{
	int first = *next;
	struct rank_run run = { member_at(list, first), 1, list->ranks ? 1 : list->size };
	if (first + run.count < list->size)
		run.stride = member_at(list, first + 1) - run.first;
	while (first + run.count < list->size &&
	       member_at(list, first + run.count) - member_at(list, first + run.count - 1) ==
		       run.stride)
		run.count++;
	*next += run.count;
	return run;
}

static uint64_t hash_members(const struct rank_list *list)
{
	uint64_t hash = 0;
	for (int next = 0; next < list->size;) {
		struct rank_run run = next_run(list, &next);
		hash = call_path_hash(hash, (uint64_t)run.first << 32 | (uint32_t)run.count);
		hash = call_path_hash(hash, (uint32_t)run.stride);
	}
	return hash;
}

static void record_members(uint32_t number, const struct rank_list *list, bool is_remote)
{
	for (int next = 0; next < list->size;) {
		struct mpi_members_record *record;
		struct reservation reservation = record_reserve(
			sizeof(*record) + MAX_RUNS_IN_RECORD * sizeof(*record->runs));
		record = reservation.record;
		if (!record)
			return;
		record->communicator = number;
		record->is_remote = is_remote;
		uint32_t count = 0;
		while (count < MAX_RUNS_IN_RECORD && next < list->size)
			record->runs[count++] = next_run(list, &next);
		record_commit(reservation, RECORD_MPI_MEMBERS, count,
			      sizeof(*record) + count * sizeof(*record->runs));
	}
}

static void record_definition(const struct communicator *communicator,
			      const struct communicator *parent, enum communicator_kind kind)
{
	if (kind != COMMUNICATOR_SELF && kind != COMMUNICATOR_WINDOW)
		record_members(communicator->number, &communicator->own, false);
	record_members(communicator->number, &communicator->remote, true);
	struct reservation reservation = record_reserve(sizeof(struct mpi_communicator_record));
	struct mpi_communicator_record *record = reservation.record;
	if (!record)
		return;
	record->communicator = communicator->number;
	record->parent = parent ? parent->number : 0;
	record->identity = communicator->identity;
	record_commit(reservation, RECORD_MPI_COMMUNICATOR, kind, sizeof(*record));
}

static struct communicator *create(void)
{
	struct communicator *communicator = allocate(sizeof(*communicator));
	if (communicator)
		*communicator = (struct communicator){ .references = 1 };
	return communicator;
}

/** Gives it its number and its identity. Without memory, or if it is not whole, it is released. */
static bool enter(struct communicator *communicator, bool is_whole, mpi_handle handle,
		  enum communicator_kind kind, struct communicator *parent)
{
	/* A sum, as the two sides of an intercommunicator see its groups in opposite order. */
	uint64_t members =
		is_whole ? hash_members(&communicator->own) + hash_members(&communicator->remote)
			 : 0;
	enum handle_kind handle_kind = kind == COMMUNICATOR_WINDOW ? OF_WINDOW : OF_COMMUNICATOR;
	LOCKED;
	communicator_forget(handle, handle_kind);
	if (!is_whole || !map_put(&by_handle, handle, handle_kind, (uintptr_t)communicator)) {
		communicator_release(communicator);
		return false;
	}
	communicator->number = ++last_number;
	communicator->identity = kind;
	if (kind == COMMUNICATOR_WORLD || kind == COMMUNICATOR_SELF)
		return true;
	/* Those without a parent are counted apart from the children of the world. */
	struct communicator *counter = parent ? parent : world;
	members = call_path_hash(members, parent ? parent->identity : COMMUNICATOR_KINDS);
	communicator->identity =
		call_path_hash(members, map_count(&counter->counts, COUNTED_CHILDREN, members));
	return true;
}

static struct communicator *add(struct communicator *communicator, bool is_whole, mpi_handle handle,
				enum communicator_kind kind, struct communicator *parent)
{
	if (!enter(communicator, is_whole, handle, kind, parent))
		return NULL;
	record_definition(communicator, parent, kind);
	return communicator;
}

static bool is_in_order(const struct rank_list *list)
{
	int next = 0;
	struct rank_run run = next_run(list, &next);
	return !run.first && run.stride == 1 && next == list->size;
}

/** Frees the group. @return false without memory, or if a member belongs to another job. */
OWN_CALLS static bool list_members(mpi_handle group, struct rank_list *ret)
{
	mpi_handle all = 0;
	abi.Comm_group(abi.handles[HANDLE_WORLD], &all);
	abi.Group_size(group, &ret->size);
	int *own = allocate(list_bytes(ret));
	ret->ranks = allocate(list_bytes(ret));
	bool is_whole = own && ret->ranks && ret->size > 0;
	for (int i = 0; is_whole && i < ret->size; i++)
		own[i] = i;
	is_whole = is_whole && !abi.Group_translate_ranks(group, ret->size, own, all, ret->ranks);
	for (int i = 0; is_whole && i < ret->size; i++)
		is_whole = ret->ranks[i] >= 0;
	release(own, list_bytes(ret));
	if (is_whole && is_in_order(ret)) {
		release(ret->ranks, list_bytes(ret));
		ret->ranks = NULL;
	}
	abi.Group_free(&all);
	abi.Group_free(&group);
	return is_whole;
}

static void count_neighbours(struct communicator *communicator, mpi_handle handle)
{
	int topology = 0, dimensions = 0;
	abi.Topo_test(handle, &topology);
	if (topology == abi.distributed_graph) {
		abi.Dist_graph_neighbors_count(handle, &communicator->sources,
					       &communicator->destinations, &(int){ 0 });
		return;
	}
	if (topology == abi.cartesian && !abi.Cartdim_get(handle, &dimensions))
		communicator->sources = 2 * dimensions;
	else if (topology == abi.graph)
		abi.Graph_neighbors_count(handle, communicator->rank, &communicator->sources);
	communicator->destinations = communicator->sources;
}

OWN_CALLS void communicator_describe(mpi_handle handle, struct communicator *parent)
{
	struct communicator *communicator =
		world && handle != abi.handles[HANDLE_NO_COMMUNICATOR] ? create() : NULL;
	if (!communicator)
		return;
	int is_inter = 0;
	mpi_handle group = 0;
	abi.Comm_test_inter(handle, &is_inter);
	abi.Comm_rank(handle, &communicator->rank);
	communicator->is_inter = is_inter;
	bool is_whole = !abi.Comm_group(handle, &group) && list_members(group, &communicator->own);
	if (is_inter)
		is_whole = is_whole && !abi.Comm_remote_group(handle, &group) &&
			   list_members(group, &communicator->remote);
	else
		count_neighbours(communicator, handle);
	add(communicator, is_whole, handle, is_inter ? COMMUNICATOR_INTER : COMMUNICATOR_INTRA,
	    parent);
}

static bool copy_list(struct rank_list *to, const struct rank_list *from)
{
	to->size = from->size;
	to->ranks = from->ranks ? allocate(list_bytes(from)) : NULL;
	if (to->ranks)
		memcpy(to->ranks, from->ranks, list_bytes(from));
	return to->ranks || !from->ranks;
}

struct communicator *communicator_copy(mpi_handle handle, enum handle_kind kind,
				       struct communicator *parent)
{
	struct communicator *copy = create();
	if (!copy)
		return NULL;
	copy->rank = parent->rank;
	copy->is_inter = parent->is_inter;
	copy->sources = parent->sources;
	copy->destinations = parent->destinations;
	bool is_whole =
		copy_list(&copy->own, &parent->own) && copy_list(&copy->remote, &parent->remote);
	if (kind == OF_WINDOW)
		return add(copy, is_whole, handle, COMMUNICATOR_WINDOW, parent);
	return add(copy, is_whole, handle,
		   parent->is_inter ? COMMUNICATOR_INTER : COMMUNICATOR_INTRA, parent);
}

static void record_rank(int rank, int size)
{
	struct reservation reservation = record_reserve(sizeof(struct mpi_rank_record));
	struct mpi_rank_record *record = reservation.record;
	if (!record)
		return;
	record->rank = (uint32_t)rank;
	record->size = (uint32_t)size;
	record_commit(reservation, RECORD_MPI_RANK, 0, sizeof(*record));
}

OWN_CALLS void communicators_start(void)
{
	int rank = 0, size = 0, threads = 0;
	abi.Query_thread(&threads);
	mpi_lock.is_needed |= threads == abi.thread_multiple;
	abi.Comm_rank(abi.handles[HANDLE_WORLD], &rank);
	abi.Comm_size(abi.handles[HANDLE_WORLD], &size);
	record_rank(rank, size);
	struct communicator *all = create(), *own = create();
	if (!all || !own)
		return;
	all->rank = rank;
	all->own.size = size;
	own->own = (struct rank_list){ allocate(sizeof(rank)), 1 };
	if (own->own.ranks)
		own->own.ranks[0] = rank;
	world = add(all, true, abi.handles[HANDLE_WORLD], COMMUNICATOR_WORLD, NULL);
	add(own, own->own.ranks, abi.handles[HANDLE_SELF], COMMUNICATOR_SELF, NULL);
}

void communicators_stop(void)
{
	LOCKED;
	map_release(&by_handle);
	world = NULL;
}
