/* The messages of folded calls, which a thread counts by their receiver. */
#include "writer/drain/modules/mpi/state.h"
#include "writer/drain/modules/sites.h"

void mpi_read_receivers(struct thread *thread, uint64_t time)
{
	const struct fold_area *area = fold_area_of(thread);
	struct mpi_thread *own = thread->mpi;
	uint64_t since = own->read_at;
	own->read_at = time;
	if (!area || thread->state->are_totals_closed)
		return;
	size_t count = min_u64(area->receiver_count, MAX_RECEIVERS);
	for (size_t i = 0; i < count; i++) {
		const struct receiver_totals *receiver = &area->receivers[i];
		struct receiver_reading now = { .messages = receiver->messages };
		now.bytes = receiver->bytes;
		array_cover(&own->seen, i);
		struct receiver_reading *seen = &own->seen.items[i];
		if (now.messages <= seen->messages || now.bytes < seen->bytes)
			continue;
		struct fold_totals gain = { 0 };
		gain.values[TOTAL_COUNT] = now.messages - seen->messages;
		gain.values[TOTAL_BYTES] = now.bytes - seen->bytes;
		*seen = now;
		struct totals_key key = { .interrupted = thread->process->mpi->job,
					  .file = receiver->rank + 1,
					  .operation = FOLDED_SEND };
		if (!is_in_pause(thread->process, receiver->pause) && !thread->state->before_window)
			totals_add(&thread->totals, key, &gain, since, time);
	}
}
