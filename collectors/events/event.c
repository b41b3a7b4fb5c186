#include "collectors/events/event.h"

void event_deinit(struct event *event)
{
	array_for_each (encoding, &event->encodings) {
		free(encoding->pmu);
		array_free(&encoding->cpus);
	}
	array_free(&event->encodings);
	free(event->name);
	free(event->unit);
	*event = (struct event){ 0 };
}

void event_apply(const struct event *event, size_t encoding, struct perf_event_attr *attr)
{
	const struct event_encoding *chosen = &event->encodings.items[encoding];
	attr->type = chosen->type;
	attr->config = chosen->config;
	attr->config1 = chosen->config1;
	attr->config2 = chosen->config2;
	attr->precise_ip = event->precision & MAX_PRECISION;
	if (event->has_levels) {
		attr->exclude_user = !event->user;
		attr->exclude_kernel = !event->kernel;
		attr->exclude_hv = !event->hypervisor;
	}
}
