/* MPI's messages, collective operations and one-sided accesses. Its calls are regions. */
#include "otf2/unpaired.h"
#include "writer/convert/core/hooks.h"
#include "writer/convert/core/text.h"
#include "writer/convert/modules/mpi_definitions.h"

_Static_assert(OPERATION_CREATE == (int)OTF2_COLLECTIVE_OP_CREATE_HANDLE &&
		       ROOT_IS_SELF == OTF2_COLLECTIVE_ROOT_SELF,
	       "the spool has OTF2's values");

struct mpi_location {
	bool is_thinned;
	uint64_t messages;
};

/** The fields of SPOOL_MPI, with the archive's references. */
struct mpi_fields {
	enum mpi_event_kind kind;
	uint32_t communicator, window, peer, tag, sequence;
	uint64_t sent, received, request;
};

static struct unpaired_references references_of(const struct event_writer *writer)
{
	return (struct unpaired_references){ ATTRIBUTE_TAG, ATTRIBUTE_COMMUNICATOR, ATTRIBUTE_ROOT,
					     mpi_communicator_reference(writer->trace, 0) };
}

static void write_message(struct event_writer *writer, struct mpi_fields *event)
{
	bool is_sent = event->kind == MPI_EVENT_SEND;
	struct unpaired_references references = references_of(writer);
	OTF2_AttributeList_AddUint32(writer->attributes, ATTRIBUTE_SEQUENCE, event->sequence);
	if (writer->mpi->is_thinned)
		hide_tag(&references, writer->attributes, &event->tag,
			 is_sent ? UNPAIRED_SEND_TAG : UNPAIRED_RECEIVE_TAG);
	writer->mpi->messages += is_sent;
	if (is_sent && event->request)
		OTF2_EvtWriter_MpiIsend(AT(writer), event->peer, event->communicator, event->tag,
					event->sent, event->request);
	else if (is_sent)
		OTF2_EvtWriter_MpiSend(AT(writer), event->peer, event->communicator, event->tag,
				       event->sent);
	else if (event->request)
		OTF2_EvtWriter_MpiIrecv(AT(writer), event->peer, event->communicator, event->tag,
					event->received, event->request);
	else
		OTF2_EvtWriter_MpiRecv(AT(writer), event->peer, event->communicator, event->tag,
				       event->received);
}

static void write_collective(struct event_writer *writer, struct mpi_fields *event)
{
	struct unpaired_references references = references_of(writer);
	OTF2_AttributeList_AddUint32(writer->attributes, ATTRIBUTE_SEQUENCE, event->sequence);
	if (writer->mpi->is_thinned)
		hide_communicator(&references, writer->attributes, &event->communicator,
				  &event->peer);
	OTF2_CollectiveOp operation = (OTF2_CollectiveOp)event->tag;
	if (event->request)
		OTF2_EvtWriter_NonBlockingCollectiveComplete(
			AT(writer), operation, event->communicator, event->peer, event->sent,
			event->received, event->request);
	else
		OTF2_EvtWriter_MpiCollectiveEnd(AT(writer), operation, event->communicator,
						event->peer, event->sent, event->received);
}

static void write_on_window(struct event_writer *writer, const struct mpi_fields *event)
{
	static const OTF2_RmaAtomicType atomics[ATOMIC_KINDS] = {
		OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE,
		OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP
	};
	uint32_t window = event->window;
	switch (event->kind) {
	case MPI_EVENT_WINDOW_CREATE:
		OTF2_EvtWriter_RmaWinCreate(AT(writer), window);
		break;
	case MPI_EVENT_WINDOW_FREE:
		OTF2_EvtWriter_RmaWinDestroy(AT(writer), window);
		break;
	case MPI_EVENT_PUT:
		OTF2_EvtWriter_RmaPut(AT(writer), window, event->peer, event->sent, event->request);
		break;
	case MPI_EVENT_GET:
		OTF2_EvtWriter_RmaGet(AT(writer), window, event->peer, event->received,
				      event->request);
		break;
	case MPI_EVENT_ATOMIC:
		OTF2_EvtWriter_RmaAtomic(AT(writer), window, event->peer,
					 atomics[event->tag % ATOMIC_KINDS], event->sent,
					 event->received, event->request);
		break;
	case MPI_EVENT_ACCESS_COMPLETE:
		OTF2_EvtWriter_RmaOpCompleteNonBlocking(AT(writer), window, event->request);
		break;
	case MPI_EVENT_FENCE_BEGIN:
		OTF2_EvtWriter_RmaCollectiveBegin(AT(writer));
		break;
	case MPI_EVENT_FENCE:
		OTF2_AttributeList_AddUint32(writer->attributes, ATTRIBUTE_SEQUENCE,
					     event->sequence);
		OTF2_EvtWriter_RmaCollectiveEnd(AT(writer), OTF2_COLLECTIVE_OP_BARRIER,
						OTF2_RMA_SYNC_LEVEL_PROCESS |
							OTF2_RMA_SYNC_LEVEL_MEMORY,
						window, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
		break;
	case MPI_EVENT_LOCK:
		OTF2_EvtWriter_RmaRequestLock(AT(writer), window, event->peer, 0,
					      event->tag ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
		break;
	default:
		OTF2_EvtWriter_RmaReleaseLock(AT(writer), window, event->peer, 0);
	}
}

/** @return false if the kind needs a communicator. */
static bool write_without_communicator(struct event_writer *writer, const struct mpi_fields *event)
{
	if (event->kind == MPI_EVENT_SEND_COMPLETE)
		OTF2_EvtWriter_MpiIsendComplete(AT(writer), event->request);
	else if (event->kind == MPI_EVENT_RECEIVE_REQUEST)
		OTF2_EvtWriter_MpiIrecvRequest(AT(writer), event->request);
	else if (event->kind == MPI_EVENT_CANCELLED)
		OTF2_EvtWriter_MpiRequestCancelled(AT(writer), event->request);
	else if (event->kind == MPI_EVENT_COLLECTIVE_REQUEST)
		OTF2_EvtWriter_NonBlockingCollectiveRequest(AT(writer), event->request);
	else if (event->kind == MPI_EVENT_COLLECTIVE_BEGIN)
		OTF2_EvtWriter_MpiCollectiveBegin(AT(writer));
	else
		return false;
	return true;
}

static bool on_event(struct event_writer *writer, const uint64_t *fields)
{
	const struct mpi_trace *mpi = writer->trace->mpi;
	if (fields[0] >= MPI_EVENT_KINDS || !writer->trace->has_mpi)
		return false;
	struct mpi_fields event = { .kind = (enum mpi_event_kind)fields[0],
				    .peer = (uint32_t)fields[2],
				    .tag = (uint32_t)fields[3],
				    .sequence = (uint32_t)fields[4],
				    .sent = fields[5],
				    .received = fields[6],
				    .request = fields[7] };
	if (write_without_communicator(writer, &event))
		return true;
	uint64_t number = hash_map_get(&mpi->by_id, fields[1], 0);
	if (!number)
		return false;
	event.communicator = mpi_communicator_reference(writer->trace, number - 1);
	if (event.peer < ROOT_IS_IN_OWN_GROUP)
		event.peer += (uint32_t)hash_map_get(&mpi->peer_offsets, fields[1], 0);
	event.window = mpi->communicators.items[number - 1].window;
	if (event.kind == MPI_EVENT_SEND || event.kind == MPI_EVENT_RECEIVE)
		write_message(writer, &event);
	else if (event.kind == MPI_EVENT_COLLECTIVE && event.tag < OPERATION_NONE)
		write_collective(writer, &event);
	else if (event.kind != MPI_EVENT_COLLECTIVE && event.window != NONE)
		write_on_window(writer, &event);
	else
		return false;
	return true;
}

static bool on_result(struct event_writer *writer, const uint64_t *fields)
{
	writer->result = (struct call_result){ .bytes = fields[0],
					       .polled = writer->trace->has_mpi ? fields[1] : 0 };
	return true;
}

static void thin(struct event_writer *writer)
{
	writer->mpi->is_thinned = true;
}

static bool on_thinned(struct event_writer *writer, const uint64_t *fields)
{
	(void)fields;
	thin(writer);
	return true;
}

static void end_location(struct event_writer *writer)
{
	writer->trace->mpi->messages += writer->mpi->messages;
}

static void summarize(const struct trace *trace, FILE *line)
{
	uint64_t calls = trace->totals.mpi_calls + trace->folded.mpi_calls;
	uint64_t messages = trace->mpi->messages + trace->folded.messages;
	if (calls)
		fprintf(line, ", " COUNTED_FORMAT, COUNTED(calls, "MPI call", "MPI calls"));
	if (messages)
		fprintf(line, ", " COUNTED_FORMAT, COUNTED(messages, "message", "messages"));
}

const struct convert_module mpi_convert_module = {
	.trace_size = sizeof(struct mpi_trace),
	.location_size = sizeof(struct mpi_location),
	.definitions[SPOOL_MPI_RANK] = mpi_define_rank,
	.definitions[SPOOL_MPI_MEMBERS] = mpi_define_members,
	.definitions[SPOOL_MPI_COMMUNICATOR] = mpi_define_communicator,
	.events[SPOOL_MPI] = on_event,
	.events[SPOOL_MPI_RESULT] = on_result,
	.events[SPOOL_MPI_THINNED] = on_thinned,
	.gap = thin,
	.location_end = end_location,
	.write_definitions = mpi_write_definitions,
	.summarize = summarize,
	.deinit = mpi_deinit,
};
