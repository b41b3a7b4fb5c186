/* The receives and collective operations that have been started and not completed. */
#include "report/analysis/mpi/state.h"

static struct request_start start_here(const struct state *mpi, uint32_t location)
{
	return (struct request_start){ arrival_of(mpi, location), mpi->threads[location].site };
}

void request_begin(struct state *mpi, const struct event *event)
{
	if (!event->match)
		return;
	uint32_t process = process_index(mpi, event->location);
	struct request_start *start =
		hash_map_get_pointer(&mpi->open_requests, process, event->match);
	if (!start)
		start = xcalloc(1, sizeof(*start));
	*start = start_here(mpi, event->location);
	hash_map_put(&mpi->open_requests, process, event->match, (uintptr_t)start);
}

struct request_start request_end(struct state *mpi, const struct event *event)
{
	uint32_t process = process_index(mpi, event->location);
	AUTO_FREE struct request_start *start =
		event->match ? hash_map_get_pointer(&mpi->open_requests, process, event->match)
			     : NULL;
	if (!start)
		return start_here(mpi, event->location);
	hash_map_remove(&mpi->open_requests, process, event->match);
	return *start;
}
