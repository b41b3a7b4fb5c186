#include "collectors/polling.h"

struct polling polling_start(const struct collector_context *context, const char *location_name,
			     uint64_t interval)
{
	return (struct polling){ .sink = context->sink,
				 .location = sink_location(context->sink, location_name),
				 .interval = interval,
				 .end = context->window_end,
				 .due = max_u64(context->window_start, 1) };
}

uint32_t polling_define(const struct polling *polling, uint32_t metric, enum metric_scope scope,
			int number)
{
	return sink_scoped_metric(polling->sink, metric, polling->location, scope,
				  (uint32_t)number);
}

bool polling_begin_round(struct polling *polling, uint64_t now, bool is_last)
{
	bool has_begun = polling->time;
	if (polling->time == polling->end || (now < polling->due && !(is_last && has_begun)))
		return false;
	/* The round that closes --duration comes just after it, and would be dropped. */
	polling->time = min_u64(now, polling->end);
	uint64_t lateness = has_begun && now > polling->due ? now - polling->due : 0;
	uint64_t next = now + polling->interval - lateness % polling->interval;
	polling->due = now < polling->end ? min_u64(next, polling->end) : COLLECTOR_NEVER_DUE;
	return true;
}

void polling_write(const struct polling *polling, uint32_t metric, union metric_value value)
{
	sink_reading(polling->sink, polling->location, metric, polling->time, &value, 1);
}
