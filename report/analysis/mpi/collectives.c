/* Gathers the members of each collective operation, and finds whom they waited for. */
#include "report/analysis/mpi/state.h"

struct member {
	struct finished_call call; /**< That completes the operation. */
	struct arrival arrival;
};

struct operation {
	ARRAY(struct member) members;
	struct arrival
		root;  /**< Of one that sends to all. Its context is NONE until it is known. */
	size_t served; /**< So many members have had their wait for that root. */
};

static uint32_t count_members(const struct trace *trace, const struct communicator *communicator)
{
	uint32_t count = 0;
	for (size_t side = 0; side < COUNT_OF(communicator->groups); side++) {
		const struct rank_group *group = &communicator->groups[side];
		for (uint32_t i = 0; i < group->size; i++)
			count += group->members[i] < trace->ranks.count &&
				 trace->ranks.items[group->members[i]] != NONE;
	}
	return count ? count : 1;
}

static bool sends_to_all(const struct event *event)
{
	return event->mode == OTF2_COLLECTIVE_OP_BCAST ||
	       event->mode == OTF2_COLLECTIVE_OP_SCATTER ||
	       event->mode == OTF2_COLLECTIVE_OP_SCATTERV;
}

/** A member that ends before the last one has come has not waited for it. */
static void settle(struct state *mpi, const struct operation *operation, uint32_t communicator)
{
	struct arrival last = operation->members.items[0].arrival;
	uint64_t last_enter = 0, first_leave = UINT64_MAX;
	array_for_each (member, &operation->members) {
		if (member->arrival.time > last.time)
			last = member->arrival;
		last_enter = max_u64(last_enter, member->call.enter);
		first_leave = min_u64(first_leave, member->call.leave);
	}
	array_for_each (member, &operation->members) {
		estimates_learn_call(mpi, &member->call);
		add_wait(mpi, &member->call, last, WAIT_IN_COLLECTIVE, communicator);
	}
	if (last_enter > first_leave)
		return;
	mpi->communicators[communicator].synced_at = last_enter;
	if (operation->members.count == mpi->rank_count)
		mpi->all_synced_at = last_enter;
}

static void free_operation(struct operation *operation)
{
	array_free(&operation->members);
	free(operation);
}

void collective_complete(struct state *mpi, const struct finished_call *call,
			 const struct event *event)
{
	const struct trace *trace = mpi->run->trace;
	struct request_start start = request_end(mpi, event);
	mpi->sites.items[start.site].bytes += event->bytes;
	struct communicator_state *communicator = &mpi->communicators[event->id];
	if (!communicator->members)
		communicator->members =
			count_members(trace, &trace->communicators.items[event->id]);
	if (!mpi->results.knows_waits || communicator->members == 1)
		return;
	struct operation *operation =
		hash_map_get_pointer(&mpi->open_collectives, event->id, event->sequence);
	if (!operation) {
		operation = xcalloc(1, sizeof(*operation));
		operation->root.context = NONE;
		hash_map_put(&mpi->open_collectives, event->id, event->sequence,
			     (uintptr_t)operation);
	}
	array_append(&operation->members, (struct member){ *call, start.arrival });
	/* At once, as a member may have gone on to cause waits before the slowest has come. */
	if (sends_to_all(event) && event->peer == process_of(trace, event->location)->rank_index)
		operation->root = start.arrival;
	for (; operation->root.context != NONE && operation->served < operation->members.count;
	     operation->served++)
		add_wait(mpi, &operation->members.items[operation->served].call, operation->root,
			 WAIT_IN_COLLECTIVE, event->id);
	if (operation->members.count < communicator->members)
		return;
	settle(mpi, operation, event->id);
	hash_map_remove(&mpi->open_collectives, event->id, event->sequence);
	free_operation(operation);
}

void collectives_finish(struct state *mpi)
{
	hash_map_for_each_pointer (struct operation, operation, &mpi->open_collectives) {
		array_for_each (member, &operation->members) {
			if (operation->root.context == NONE)
				estimate_call(mpi, &member->call);
		}
		free_operation(operation);
	}
	hash_map_free(&mpi->open_collectives);
}
