#include "collectors/counters/scaling.h"

static uint64_t increase(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

bool scaling_update(struct scaling *scaling, const struct raw_counts *reading, bool is_last)
{
	uint64_t enabled = increase(scaling->enabled, reading->enabled);
	uint64_t running = increase(scaling->running, reading->running);
	if (!running && (!is_last || (enabled && !scaling->running)))
		return false;
	double factor = running && running < enabled ? (double)enabled / (double)running : 1;
	for (size_t i = 0; i < scaling->count; i++) {
		struct scaled_count *counter = &scaling->counters[i];
		uint64_t counted = increase(counter->raw, reading->counts[i]);
		if (!running && enabled)
			counter->estimate +=
				counter->estimate * (double)enabled / (double)scaling->enabled;
		counter->estimate += (double)counted * factor;
		counter->raw += counted;
	}
	scaling->enabled += enabled;
	scaling->running += running;
	return true;
}
