#include "preload/mpi/collectives.h"

#include "preload/mpi/requests.h"

enum data_flow {
	ONLY_ROOT_SENDS = 1 << 0,
	ONLY_ROOT_RECEIVES = 1 << 1,
	SENDS_TO_EACH = 1 << 2,
	RECEIVES_FROM_EACH = 1 << 3,
};

static const uint8_t flows[OPERATION_NONE] = {
	[OPERATION_BCAST] = ONLY_ROOT_SENDS,
	[OPERATION_GATHER] = ONLY_ROOT_RECEIVES | RECEIVES_FROM_EACH,
	[OPERATION_GATHERV] = ONLY_ROOT_RECEIVES | RECEIVES_FROM_EACH,
	[OPERATION_SCATTER] = ONLY_ROOT_SENDS | SENDS_TO_EACH,
	[OPERATION_SCATTERV] = ONLY_ROOT_SENDS | SENDS_TO_EACH,
	[OPERATION_ALLGATHER] = RECEIVES_FROM_EACH,
	[OPERATION_ALLGATHERV] = RECEIVES_FROM_EACH,
	[OPERATION_ALLTOALL] = SENDS_TO_EACH | RECEIVES_FROM_EACH,
	[OPERATION_ALLTOALLV] = SENDS_TO_EACH | RECEIVES_FROM_EACH,
	[OPERATION_ALLTOALLW] = SENDS_TO_EACH | RECEIVES_FROM_EACH,
	[OPERATION_REDUCE] = ONLY_ROOT_RECEIVES,
	[OPERATION_REDUCE_SCATTER] = SENDS_TO_EACH,
	[OPERATION_REDUCE_SCATTER_BLOCK] = SENDS_TO_EACH,
};

/** The letters that describe one of a call's two buffers. */
struct buffer_letters {
	char count, counts, type, types;
};

static const struct buffer_letters send_letters = { 'n', 'v', 't', 'w' };
static const struct buffer_letters receive_letters = { 'N', 'V', 'T', 'W' };

static int64_t count_at(const struct mpi_call *call, char letter, int index)
{
	const void *counts = pointer_argument(call, letter);
	return call->function->has_large_counts ? ((const int64_t *)counts)[index]
						: ((const int *)counts)[index];
}

/** The bytes of the blocks from @p first on. The call must have succeeded with these arguments. */
static uint64_t bytes_of_blocks(const struct mpi_call *call, struct buffer_letters letters,
				int first, int count)
{
	if (has(call, letters.count))
		return bytes_argument(call, letters.count, letters.type) * (uint64_t)count;
	int64_t elements = 0;
	uint64_t bytes = 0;
	for (int i = first; i < first + count; i++) {
		if (has(call, letters.types))
			bytes += bytes_of(
				count_at(call, letters.counts, i),
				handle_at(pointer_argument(call, letters.types), (size_t)i));
		else
			elements += count_at(call, letters.counts, i);
	}
	return elements ? bytes_of(elements, handle_argument(call, letters.type)) : bytes;
}

static bool is_in_place(const struct mpi_call *call, char buffer)
{
	return has(call, buffer) && *argument(call, buffer) == abi.in_place;
}

static uint32_t root_of(const struct mpi_call *call)
{
	if (!has(call, 'r'))
		return NO_PEER;
	int root = int_argument(call, 'r');
	if (root >= 0)
		return (uint32_t)root;
	return root == abi.root ? ROOT_IS_SELF : ROOT_IS_IN_OWN_GROUP;
}

/** Sets what the rank's two buffers give and get. MPI ignores the arguments of an unused one. */
static void measure(const struct mpi_call *call, const struct communicator *communicator,
		    struct mpi_event *event)
{
	enum mpi_operation operation = call->function->operation;
	if (operation == OPERATION_BARRIER || event->peer == ROOT_IS_IN_OWN_GROUP)
		return;
	enum mpi_kind kind = call->function->kind;
	bool has_neighbours = kind == KIND_NEIGHBOR || kind == KIND_NEIGHBOR_INIT;
	bool has_one_count = !has(call, 'T') && !has(call, 'W');
	int peers = has_one_count ? communicator->own.size : peers_of(communicator)->size;
	int destinations = has_neighbours ? communicator->destinations : peers;
	int sources = has_neighbours ? communicator->sources : peers;
	int rank = communicator->rank;
	bool is_root = event->peer == (communicator->is_inter ? ROOT_IS_SELF : (uint32_t)rank);
	bool is_only_root = is_root && (communicator->is_inter || operation == OPERATION_BCAST);
	uint8_t flow = flows[operation];
	bool sends = flow & ONLY_ROOT_SENDS ? is_root : !is_only_root;
	bool receives = flow & ONLY_ROOT_RECEIVES ? is_root : !is_only_root;

	struct buffer_letters received = has_one_count ? send_letters : receive_letters;
	struct buffer_letters sent = is_in_place(call, 'b') ? received : send_letters;
	if (sends)
		event->sent = flow & SENDS_TO_EACH ? bytes_of_blocks(call, sent, 0, destinations)
						   : bytes_of_blocks(call, sent, rank, 1);
	if (is_in_place(call, 'B') && is_root)
		received = send_letters;
	if (receives)
		event->received = flow & RECEIVES_FROM_EACH
					  ? bytes_of_blocks(call, received, 0, sources)
					  : bytes_of_blocks(call, received, rank, 1);
}

static uint64_t bytes_moved(const struct mpi_event *event)
{
	return max_u64(event->sent, event->received);
}

/** The ranks of a communicator start its collective operations in one order. */
static struct mpi_event begin_operation(struct mpi_call *call, struct communicator *communicator)
{
	struct mpi_event event = { .communicator = communicator->number,
				   .peer = root_of(call),
				   .tag = call->function->operation,
				   .sequence = communicator->collectives++,
				   .request = has(call, 'q') ? request_new_id() : 0 };
	mpi_add_event(call,
		      event.request ? MPI_EVENT_COLLECTIVE_REQUEST : MPI_EVENT_COLLECTIVE_BEGIN,
		      &(struct mpi_event){ .request = event.request });
	return event;
}

int record_collective(struct mpi_call *call)
{
	struct communicator *communicator = communicator_of(call);
	mpi_begin(call);
	struct request request = { .is_collective = true, .is_active = true };
	if (communicator)
		request.event = begin_operation(call, communicator);
	int result = mpi_run(call);
	communicator_check(communicator, result);
	if (communicator && !result)
		measure(call, communicator, &request.event);
	call->event_bytes = bytes_moved(&request.event);
	if (communicator && (result || !has(call, 'q')))
		mpi_add_event(call, MPI_EVENT_COLLECTIVE, &request.event);
	request.is_event = mpi_end(call);
	if (request.event.request && !result && request_is_needed(&request)) {
		LOCKED;
		request_remember(handle_behind(call, 'q'), OF_REQUEST, &request);
	}
	return result;
}

/** For an operation that OTF2 has no event for. @param bytes Receives what it moves. */
static int run_without_event(struct mpi_call *call, uint64_t *bytes)
{
	const struct communicator *communicator = communicator_of(call);
	mpi_begin(call);
	int result = mpi_run(call);
	struct mpi_event event = { .peer = root_of(call) };
	if (communicator && !result)
		measure(call, communicator, &event);
	*bytes = bytes_moved(&event);
	mpi_end(call);
	return result;
}

int record_neighbor_collective(struct mpi_call *call)
{
	return run_without_event(call, &call->other_bytes);
}

int record_collective_init(struct mpi_call *call)
{
	struct request request = { .is_persistent = true };
	int result = run_without_event(call, &request.event.sent);
	LOCKED;
	if (!result)
		request_remember(handle_behind(call, 'q'), OF_REQUEST, &request);
	return result;
}

static void define_new(struct mpi_call *call, struct communicator *parent)
{
	enum mpi_kind kind = call->function->kind;
	if (kind == KIND_CREATE) {
		communicator_describe(handle_behind(call, 'C'), parent);
	} else if (kind == KIND_DUPLICATE && parent) {
		communicator_copy(handle_behind(call, 'C'), OF_COMMUNICATOR, parent);
	} else if (parent) {
		const struct communicator *window =
			communicator_copy(handle_behind(call, 'X'), OF_WINDOW, parent);
		if (window)
			mpi_add_event(call, MPI_EVENT_WINDOW_CREATE,
				      &(struct mpi_event){ .communicator = window->number });
	}
}

int record_creation(struct mpi_call *call)
{
	struct communicator *parent = communicator_of(call);
	bool is_collective = parent && call->function->operation == OPERATION_CREATE;
	mpi_begin(call);
	struct mpi_event event =
		is_collective ? begin_operation(call, parent) : (struct mpi_event){ 0 };
	int result = mpi_run(call);
	if (is_collective)
		mpi_add_event(call, MPI_EVENT_COLLECTIVE, &event);
	if (!result)
		define_new(call, parent);
	mpi_end(call);
	return result;
}

int record_free(struct mpi_call *call)
{
	enum handle_kind kind = has(call, 'X') ? OF_WINDOW : OF_COMMUNICATOR;
	mpi_handle handle = handle_behind(call, kind == OF_WINDOW ? 'X' : 'C');
	mpi_begin(call);
	/* Before the call: once it is freed, another thread may get the handle. */
	if (handle != abi.handles[HANDLE_WORLD] && handle != abi.handles[HANDLE_SELF]) {
		LOCKED;
		const struct communicator *freed = communicator_find(handle, kind);
		call->must_be_event |= freed != NULL;
		if (freed && kind == OF_WINDOW)
			mpi_add_event(call, MPI_EVENT_WINDOW_FREE,
				      &(struct mpi_event){ .communicator = freed->number });
		communicator_forget(handle, kind);
	}
	int result = mpi_run(call);
	mpi_end(call);
	return result;
}
