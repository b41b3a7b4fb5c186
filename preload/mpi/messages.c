#include "preload/mpi/messages.h"

#include "preload/mpi/requests.h"
#include "protocol/trace_names.h"

/** More than these need memory beside the stack. */
#define FEW_REQUESTS 16

/** Until then, no status need be asked about it. */
static _Atomic bool has_cancelled;

/** Both sides count alike, so a send and its receive find each other whatever is folded. */
static uint32_t next_sequence(struct communicator *communicator, enum counted direction,
			      const struct mpi_event *message)
{
	return map_count(&communicator->counts, direction,
			 (uint64_t)message->peer << 32 | (message->tag & SEQUENCE_TAG_MASK));
}

static bool is_peer(const struct communicator *communicator, int rank)
{
	return communicator && rank >= 0 && rank < peers_of(communicator)->size;
}

static uint32_t world_rank_of(const struct request *send)
{
	const int *ranks = peers_of(send->communicator)->ranks;
	return ranks ? (uint32_t)ranks[send->event.peer] : send->event.peer;
}

/** A matched message stands for a communicator, a source and a tag. */
static struct request take_matched_message(const struct mpi_call *call)
{
	LOCKED;
	mpi_handle handle = handle_behind(call, 'm');
	struct request *matched = request_find(handle, OF_MESSAGE, UINT64_MAX);
	if (!matched)
		return (struct request){ 0 };
	struct request request = *matched;
	request.communicator->references++;
	request_forget(handle, OF_MESSAGE, matched);
	return request;
}

/** Its event is recorded before MPI can refuse it. */
static bool is_valid_send(const struct mpi_call *call, const struct communicator *communicator)
{
	return is_peer(communicator, int_argument(call, 'd')) && int_argument(call, 'g') >= 0 &&
	       count_argument(call, 'n') >= 0 && is_type(handle_argument(call, 't'));
}

/** The result holds a reference to its communicator. */
static struct request request_from_arguments(const struct mpi_call *call)
{
	if (has(call, 'm'))
		return take_matched_message(call);
	struct request request = { 0 };
	{
		LOCKED;
		request.communicator =
			communicator_find(handle_argument(call, 'c'), OF_COMMUNICATOR);
		if (!request.communicator)
			return request;
		request.communicator->references++;
	}
	if (has(call, 's')) {
		request.source = int_argument(call, 's');
		request.tag = int_argument(call, 'G');
		request.receives = request.source != abi.proc_null;
	}
	request.sends = has(call, 'd') && is_valid_send(call, request.communicator);
	if (request.sends)
		request.event = (struct mpi_event){ .communicator = request.communicator->number,
						    .peer = (uint32_t)int_argument(call, 'd'),
						    .tag = (uint32_t)int_argument(call, 'g'),
						    .sent = bytes_argument(call, 'n', 't') };
	return request;
}

/** Needs the lock. Call it before MPI, as the message may arrive before the call returns. */
static void start_request(struct mpi_call *call, struct request *request, bool is_blocking)
{
	request->is_active = true;
	request->event.request = is_blocking ? 0 : request_new_id();
	if (request->sends) {
		request->event.sequence =
			next_sequence(request->communicator, COUNTED_SENDS, &request->event);
		call->event_bytes += request->event.sent;
		call->sent_bytes += request->event.sent;
		mpi_add_event(call, MPI_EVENT_SEND, &request->event);
	} else if (!request->receives) {
		call->other_bytes += request->event.sent;
	}
	if (!request->receives || is_blocking)
		return;
	request->receive_id = request->sends ? request_new_id() : request->event.request;
	mpi_add_event(call, MPI_EVENT_RECEIVE_REQUEST,
		      &(struct mpi_event){ .request = request->receive_id });
}

/** Needs the lock. */
static void add_receive(struct mpi_call *call, const struct request *request, const void *status)
{
	/* Some MPIs leave the status of MPI_Isendrecv empty. */
	int source = request->source >= 0 ? request->source : status_source(status);
	if (!is_peer(request->communicator, source))
		return;
	struct mpi_event event = { .communicator = request->communicator->number,
				   .peer = (uint32_t)source,
				   .tag = (uint32_t)(request->tag >= 0 ? request->tag
								       : status_tag(status)),
				   .received = status_bytes(status),
				   .request = request->is_event ? request->receive_id : 0 };
	/* In the order of completion, in which no receive can precede the send with its number. */
	event.sequence = next_sequence(request->communicator, COUNTED_RECEIVES, &event);
	call->event_bytes += event.received;
	mpi_add_event(call, MPI_EVENT_RECEIVE, &event);
}

/** MPIs give one handle to all the sends that they complete at once. */
static void complete_if_shared(struct mpi_call *call, struct request *request)
{
	const struct request *other =
		request_find(handle_behind(call, 'q'), OF_REQUEST, UINT64_MAX);
	if (!other || !other->sends || other->is_persistent || request->receives)
		return;
	if (request->sends)
		mpi_add_event(call, MPI_EVENT_SEND_COMPLETE,
			      &(struct mpi_event){ .request = request->event.request });
	request->is_active = false;
}

int record_message(struct mpi_call *call)
{
	struct request request = request_from_arguments(call);
	struct status_room room;
	const void *status = has(call, 'S') ? mpi_status(call, &room) : NULL;
	bool is_blocking = !has(call, 'q');
	call->sends_tiny_message = request.sends && request.event.sent <= TINY_MESSAGE;
	mpi_begin(call);

	{
		LOCKED;
		start_request(call, &request, is_blocking);
	}
	int result = mpi_run(call);
	if (!has(call, 'm'))
		communicator_check(request.communicator, result);
	LOCKED;
	if (!result && is_blocking && request.receives)
		add_receive(call, &request, status);
	if (!result && !is_blocking)
		complete_if_shared(call, &request);
	struct receiver_totals *receiver =
		request.sends ? mpi_receiver(call, world_rank_of(&request)) : NULL;
	request.is_event = mpi_end(call);
	if (!request.is_event)
		receiver_add(receiver, request.event.sent);
	if (!result && !is_blocking && request_is_needed(&request))
		request_remember(handle_behind(call, 'q'), OF_REQUEST, &request);
	communicator_release(request.communicator);
	return result;
}

int record_message_init(struct mpi_call *call)
{
	struct request request = request_from_arguments(call);
	request.is_persistent = true;
	mpi_begin(call);
	int result = mpi_run(call);
	communicator_check(request.communicator, result);
	mpi_end(call);
	LOCKED;
	if (!result)
		request_remember(handle_behind(call, 'q'), OF_REQUEST, &request);
	communicator_release(request.communicator);
	return result;
}

static bool has_found_nothing(const struct mpi_call *call)
{
	if (has(call, 'f'))
		return !*(const int *)pointer_argument(call, 'f');
	return has(call, 'o') && !*(const int *)pointer_argument(call, 'o');
}

int record_probe(struct mpi_call *call)
{
	mpi_begin(call);
	int result = mpi_run(call);
	call->is_failed_poll = !result && has_found_nothing(call);
	mpi_end(call);
	if (result || call->is_failed_poll || !has(call, 'M'))
		return result;
	struct request request = request_from_arguments(call);
	LOCKED;
	if (request.receives)
		request_remember(handle_behind(call, 'M'), OF_MESSAGE, &request);
	communicator_release(request.communicator);
	return result;
}

static size_t request_count(const struct mpi_call *call)
{
	int count = has(call, 'k') ? int_argument(call, 'k') : 1;
	return count > 0 && pointer_argument(call, 'Q') ? (size_t)count : 0;
}

/** Needs the lock. */
static struct request *persistent_request(const struct mpi_call *call, size_t index)
{
	struct request *request =
		request_find(handle_at(pointer_argument(call, 'Q'), index), OF_REQUEST, UINT64_MAX);
	return request && request->is_persistent ? request : NULL;
}

int record_start(struct mpi_call *call)
{
	size_t count = request_count(call);
	mpi_begin(call);
	for (size_t i = 0; i < count; i++) {
		LOCKED;
		struct request *request = persistent_request(call, i);
		if (request && request->sends)
			mpi_receiver(call, world_rank_of(request));
		if (request)
			start_request(call, request, false);
	}
	int result = mpi_run(call);
	bool is_event = mpi_end(call);
	for (size_t i = 0; i < count; i++) {
		LOCKED;
		struct request *request = persistent_request(call, i);
		if (request)
			request->is_event = is_event;
		if (request && request->sends && !is_event)
			receiver_add(mpi_receiver(call, world_rank_of(request)),
				     request->event.sent);
	}
	return result;
}

OWN_CALLS static bool is_cancelled(const void *status)
{
	int answer = 0;
	if (unlikely(atomic_load_explicit(&has_cancelled, memory_order_relaxed)))
		abi.Test_cancelled(status, &answer);
	return answer;
}

/** Needs the lock. @param status NULL for a request that is freed while it is active. */
static void complete_request(struct mpi_call *call, struct request *request, const void *status)
{
	if (!request->is_active)
		return;
	request->is_active = false;
	bool has_start = request->is_event &&
			 (request->sends || request->receives || request->is_collective);
	call->must_be_event |= has_start;
	struct mpi_event completed = { .request = request->event.request };
	if (status && !request->is_collective && is_cancelled(status)) {
		if (has_start)
			mpi_add_event(call, MPI_EVENT_CANCELLED, &completed);
		return;
	}
	if (request->sends && has_start)
		mpi_add_event(call, MPI_EVENT_SEND_COMPLETE, &completed);
	if (request->is_collective && has_start)
		mpi_add_event(call, MPI_EVENT_COLLECTIVE, &request->event);
	if (request->receives && status)
		add_receive(call, request, status);
}

/** What a completion call overwrites, or does not ask for. */
struct saved_requests {
	size_t count;
	uint64_t serial;
	mpi_handle *handles;
	const void *statuses;
};

static void complete_at(struct mpi_call *call, const struct saved_requests *saved, int index,
			size_t status)
{
	if (index < 0 || (size_t)index >= saved->count)
		return;
	LOCKED;
	struct request *request = request_find(saved->handles[index], OF_REQUEST, saved->serial);
	if (!request)
		return;
	complete_request(call, request, saved->statuses + status * abi.status_size);
	if (!request->is_persistent)
		request_forget(saved->handles[index], OF_REQUEST, request);
}

static void complete_all_that_ended(struct mpi_call *call, const struct saved_requests *saved)
{
	const int *indices = has(call, 'i') ? pointer_argument(call, 'i') : NULL;
	int count = indices ? 1 : (int)saved->count;
	if (has(call, 'o'))
		count = *(const int *)pointer_argument(call, 'o');
	for (int i = 0; i < count && saved->count; i++)
		complete_at(call, saved, indices ? indices[i] : i, (size_t)i);
}

int record_completion(struct mpi_call *call)
{
	struct saved_requests saved = { .count = request_count(call), .serial = requests_now() };
	uint64_t few[FEW_REQUESTS * (sizeof(mpi_handle) + sizeof(struct status_room)) /
		     sizeof(uint64_t)];
	size_t size = saved.count * (sizeof(mpi_handle) + sizeof(struct status_room));
	void *more = NULL;
	if (size > sizeof(few)) {
		LOCKED;
		more = memory_allocate(size);
		saved.count = more ? saved.count : 0;
	}
	saved.handles = more ? more : few;
	for (size_t i = 0; i < saved.count; i++)
		saved.handles[i] = handle_at(pointer_argument(call, 'Q'), i);
	if (saved.count)
		saved.statuses = mpi_status(call, saved.handles + saved.count);
	mpi_begin(call);
	int result = mpi_run(call);
	call->is_failed_poll = !result && has_found_nothing(call);
	if (!result && !call->is_failed_poll)
		complete_all_that_ended(call, &saved);
	mpi_end(call);
	if (more) {
		LOCKED;
		memory_release(more, size);
	}
	return result;
}

int record_request_free(struct mpi_call *call)
{
	mpi_begin(call);
	{
		LOCKED;
		mpi_handle handle = handle_behind(call, 'Q');
		struct request *request = request_find(handle, OF_REQUEST, UINT64_MAX);
		if (request) {
			complete_request(call, request, NULL);
			request_forget(handle, OF_REQUEST, request);
		}
	}
	int result = mpi_run(call);
	mpi_end(call);
	return result;
}

int record_cancel(struct mpi_call *call)
{
	has_cancelled = true;
	mpi_begin(call);
	int result = mpi_run(call);
	mpi_end(call);
	return result;
}
