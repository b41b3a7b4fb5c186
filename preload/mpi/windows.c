#include "preload/mpi/windows.h"

#include "preload/mpi/requests.h"

static void measure(const struct mpi_call *call, struct mpi_event *event)
{
	if (has(call, 'e')) {
		event->sent = event->received = bytes_of(1, handle_argument(call, 'e'));
		return;
	}
	bool only_fetches =
		has(call, 'p') && handle_argument(call, 'p') == abi.handles[HANDLE_NO_OPERATION];
	if (has(call, 'n') && !only_fetches)
		event->sent = bytes_argument(call, 'n', 't');
	if (has(call, 'N'))
		event->received = bytes_argument(call, 'N', 'T');
}

static void add_access(struct mpi_call *call, struct mpi_event *event)
{
	measure(call, event);
	call->event_bytes = event->sent + event->received;
	enum mpi_event_kind kind = has(call, 'n') ? MPI_EVENT_PUT : MPI_EVENT_GET;
	if (call->function->kind == KIND_ATOMIC)
		kind = MPI_EVENT_ATOMIC;
	if (call->function->name == MPI_CALL_Compare_and_swap)
		event->tag = ATOMIC_COMPARE_AND_SWAP;
	else
		event->tag = has(call, 'N') || has(call, 'e') ? ATOMIC_FETCH_AND_ACCUMULATE
							      : ATOMIC_ACCUMULATE;
	mpi_add_event(call, kind, event);
}

int record_access(struct mpi_call *call)
{
	struct communicator *window = communicator_of(call);
	mpi_begin(call);
	int result = mpi_run(call);
	communicator_check(window, result);
	struct mpi_event event = { 0 };
	if (window && !result && int_argument(call, 'd') >= 0) {
		event = (struct mpi_event){ .communicator = window->number,
					    .peer = (uint32_t)int_argument(call, 'd'),
					    .request = request_new_id() };
		add_access(call, &event);
	}
	if (mpi_end(call) && event.request) {
		LOCKED;
		map_put(&window->accesses, event.request, event.peer, 1);
	}
	return result;
}

/** Needs the lock. @param target NO_PEER for all. */
static void complete_accesses(struct mpi_call *call, struct communicator *window, uint32_t target)
{
	if (!window->accesses.count)
		return;
	struct hash_map open = { 0 };
	hash_map_for_each (access, &window->accesses) {
		if (target != NO_PEER && access->key[1] != target) {
			map_put(&open, access->key[0], access->key[1], 1);
			continue;
		}
		call->must_be_event = true;
		mpi_add_event(call, MPI_EVENT_ACCESS_COMPLETE,
			      &(struct mpi_event){ .communicator = window->number,
						   .request = access->key[0] });
	}
	map_release(&window->accesses);
	window->accesses = open;
}

/** Needs the lock. */
static void synchronise(struct mpi_call *call, struct communicator *window, struct mpi_event *event)
{
	enum mpi_kind kind = call->function->kind;
	if (kind == KIND_LOCK) {
		event->tag = !has(call, 'l') || int_argument(call, 'l') == abi.lock_shared;
		mpi_add_event(call, MPI_EVENT_LOCK, event);
		return;
	}
	complete_accesses(call, window, event->peer);
	if (kind == KIND_UNLOCK && map_take(&window->counts, COUNTED_LOCKS, event->peer)) {
		call->must_be_event = true;
		mpi_add_event(call, MPI_EVENT_UNLOCK, event);
	}
}

int record_synchronisation(struct mpi_call *call)
{
	struct communicator *window = communicator_of(call);
	if (has(call, 'd') && int_argument(call, 'd') < 0)
		window = NULL;
	bool is_fence = window && call->function->kind == KIND_FENCE;
	struct mpi_event event = { .communicator = window ? window->number : 0,
				   .peer = has(call, 'd') ? (uint32_t)int_argument(call, 'd')
							  : NO_PEER,
				   .sequence = is_fence ? window->collectives++ : 0 };
	mpi_begin(call);
	if (is_fence)
		mpi_add_event(call, MPI_EVENT_FENCE_BEGIN, &event);
	int result = mpi_run(call);
	LOCKED;
	if (window && !result)
		synchronise(call, window, &event);
	if (is_fence)
		mpi_add_event(call, MPI_EVENT_FENCE, &event);
	if (mpi_end(call) && window && !result && call->function->kind == KIND_LOCK)
		map_put(&window->counts, COUNTED_LOCKS, event.peer, 1);
	return result;
}
