/* Pairs sends with receives, and finds which side waited for the other. */
#include "report/analysis/mpi/state.h"

/** A send that ends within this part of its length after the receiver has come was held up by it.
 */
#define PROMPT_END_DIVISOR 10

/** It is freed once both sides have completed it. */
struct message {
	uint32_t communicator;
	struct arrival sent, posted, received;
	struct finished_call completion; /**< Of the send. */
	bool is_complete, is_received;
};

static uint64_t channel_key(const struct event *event)
{
	return message_key(event) << 32 | event->sequence;
}

static uint32_t own_rank(const struct state *mpi, const struct event *event)
{
	return process_of(mpi->run->trace, event->location)->rank_index;
}

void messages_add_to_pair(struct state *mpi, const struct event *event, uint64_t count,
			  uint64_t bytes)
{
	const struct trace *trace = mpi->run->trace;
	int from = process_of(trace, event->location)->rank, to = rank_at(trace, event->peer);
	size_t index = index_in_map(&mpi->pair_indices, (uint64_t)from, (uint64_t)to);
	mpi_pairs *pairs = &mpi->results.pairs;
	if (index == pairs->count)
		array_append(pairs, (struct mpi_pair){ .from = from, .to = to });
	pairs->items[index].messages += count;
	pairs->items[index].bytes += bytes;
}

/** MPI may move the data only while the receiver is in a call, even if it has posted the receive.
 */
static void find_late_receiver(struct state *mpi, const struct message *message)
{
	const struct finished_call *send = &message->completion;
	uint64_t received = message->received.time;
	bool ends_promptly =
		received <= send->leave &&
		send->leave - received < excess(received, send->enter) / PROMPT_END_DIVISOR;
	add_wait(mpi, send, ends_promptly ? message->received : message->posted, WAIT_FOR_RECEIVER,
		 message->communicator);
}

static void free_if_done(struct state *mpi, struct message *message)
{
	if (!message->is_complete || !message->is_received)
		return;
	if (message->received.context != NONE && message->completion.leave)
		find_late_receiver(mpi, message);
	free(message);
}

/** Other tools use a request's id again without having recorded its end. */
static void drop_open_send(struct state *mpi, uint64_t owner, uint64_t request)
{
	struct message *message = hash_map_get_pointer(&mpi->open_sends, owner, request);
	if (message) {
		message->is_complete = true;
		free_if_done(mpi, message);
	}
}

/** A blocking send belongs to its thread, and a request to its process. */
static uint64_t owner_of(const struct state *mpi, const struct event *event)
{
	return event->match ? process_index(mpi, event->location) : event->location;
}

void message_send(struct state *mpi, const struct event *event)
{
	messages_add_to_pair(mpi, event, 1, event->bytes);
	if (!mpi->results.knows_waits || mpi->run->trace->ranks.items[event->peer] == NONE)
		return;
	struct message *message = xcalloc(1, sizeof(*message));
	*message = (struct message){ .communicator = event->id,
				     .sent = arrival_of(mpi, event->location),
				     .received.context = NONE };
	uint64_t ranks = (uint64_t)own_rank(mpi, event) << 32 | event->peer;
	struct message *twin = hash_map_get_pointer(&mpi->in_flight, ranks, channel_key(event));
	if (twin) {
		twin->is_received = true;
		free_if_done(mpi, twin);
	}
	hash_map_put(&mpi->in_flight, ranks, channel_key(event), (uintptr_t)message);
	drop_open_send(mpi, owner_of(mpi, event), event->match);
	hash_map_put(&mpi->open_sends, owner_of(mpi, event), event->match, (uintptr_t)message);
	if (!event->match)
		array_append(&mpi->threads[event->location].completions, *event);
}

static void complete_send(struct state *mpi, const struct finished_call *call,
			  const struct event *event)
{
	struct message *message =
		hash_map_get_pointer(&mpi->open_sends, owner_of(mpi, event), event->match);
	if (!message) {
		request_end(mpi, event);
		return;
	}
	hash_map_remove(&mpi->open_sends, owner_of(mpi, event), event->match);
	message->completion = *call;
	message->is_complete = true;
	free_if_done(mpi, message);
}

/** @return The send's arrival, whose context is NONE if there is none. */
static struct arrival complete_receive(struct state *mpi, const struct event *event)
{
	struct arrival posted = request_end(mpi, event).arrival;
	uint64_t ranks = (uint64_t)event->peer << 32 | own_rank(mpi, event);
	struct message *message = hash_map_get_pointer(&mpi->in_flight, ranks, channel_key(event));
	if (!message)
		return (struct arrival){ .context = NONE };
	hash_map_remove(&mpi->in_flight, ranks, channel_key(event));
	struct arrival sent = message->sent;
	message->posted = posted;
	message->received = arrival_of(mpi, event->location);
	message->is_received = true;
	free_if_done(mpi, message);
	return sent;
}

bool messages_complete(struct state *mpi, const struct finished_call *call,
		       const struct finished_call *probe)
{
	const struct mpi_thread *thread = &mpi->threads[call->location];
	struct arrival latest = { .context = NONE };
	uint32_t communicator = NONE;
	bool has_all = true;
	array_for_each (event, &thread->completions) {
		if (event->kind != EVENT_RECEIVE)
			continue;
		struct arrival sent = complete_receive(mpi, event);
		has_all &= sent.context != NONE;
		if (sent.context != NONE && sent.time >= latest.time) {
			latest = sent;
			communicator = event->id;
		}
	}
	/* The whole wait goes to the last sender, as the call could not end without that one. */
	if (latest.context != NONE && probe && latest.time <= probe->leave)
		add_wait(mpi, probe, latest, WAIT_FOR_SENDER, communicator);
	else if (latest.context != NONE && has_all)
		add_wait(mpi, call, latest, WAIT_FOR_SENDER, communicator);
	array_for_each (event, &thread->completions) {
		if (has_all && (event->kind == EVENT_SEND || event->kind == EVENT_REQUEST_END))
			complete_send(mpi, call, event);
		else if (event->kind == EVENT_SEND || event->kind == EVENT_REQUEST_END)
			complete_send(mpi, &(struct finished_call){ 0 }, event);
	}
	return has_all;
}
