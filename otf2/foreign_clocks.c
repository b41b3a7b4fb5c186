#include "otf2/foreign_clocks.h"

#include "base/strings.h"
#include "otf2/pairing.h"
#include "otf2/stream.h"

bool correct_foreign_clocks(struct trace *trace)
{
	if (trace->ranks.count < 2 || starts_with(trace->creator, CREATOR_PREFIX))
		return true;
	struct pairing pairing = { .is_counted = true };
	/* EZTrace starts a clock for each process, even on one host. */
	for (uint32_t i = 0; i < trace->processes.count; i++)
		array_append(&pairing.clocks, (struct event_clock){ .host = i });
	array_for_each (location, &trace->ranks)
		array_append(&pairing.has_rank, *location != NONE);
	AUTO_FREE uint64_t *ends = xcalloc(trace->processes.count, sizeof(*ends));
	struct stream *stream = stream_open(trace, &WHOLE_TRACE);
	for (const struct event *event; (event = stream_next(stream));) {
		uint32_t process = trace->locations.items[event->location].process;
		ends[process] = event->time;
		if (is_for_pairing(event))
			pairing_add(&pairing, trace, event,
				    (struct common_terms){ process, event->id, event->time });
	}
	bool is_whole = stream_close(stream);
	pairing_solve(&pairing);
	for (size_t i = 0; i < trace->processes.count; i++) {
		trace->processes.items[i].correction = pairing.clocks.items[i].correction;
		trace->duration = max_u64(trace->duration, ends[i] + pairing.clocks.items[i].shift);
	}
	pairing_free(&pairing);
	return is_whole;
}
