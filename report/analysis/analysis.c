/* Hands each event to the topics that want it. */
#include "report/analysis/topic.h"

/* A topic may use what those before it have made of the same event. */
static const struct topic *const topics[] = {
	&cpu_time_topic,      &threads_topic, &cpus_topic,	   &profile_topic,
	&instructions_topic,  &openmp_topic,  &user_regions_topic, &ranks_topic,
	&files_topic,	      &metrics_topic, &counters_topic,	   &syscalls_topic,
	&block_devices_topic, &energy_topic,  &accelerators_topic, &contention_topic,
};

enum {
	TOPICS = COUNT_OF(topics)
};

struct dispatch {
	bool is_active[TOPICS];
	event_handler *handlers[EVENT_KINDS][TOPICS + 1]; /**< Each row ends with NULL. */
};

static void subscribe(struct dispatch *dispatch, const struct topic *topic)
{
	for (size_t kind = 0; kind < EVENT_KINDS; kind++) {
		event_handler **slot = dispatch->handlers[kind];
		while (*slot)
			slot++;
		*slot = topic->on[kind];
	}
}

struct analysis *analysis_create(const struct trace *trace, const struct selection *selection)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	analysis->trace = trace;
	analysis->selection = *selection;
	analysis->duration = excess(min_u64(selection->to, trace->duration), selection->from);
	analysis->region_kinds = xcalloc(trace->regions.count + 1, 1);
	for (size_t i = 0; i < trace->regions.count; i++)
		analysis->region_kinds[i] = (uint8_t)classify_region(&trace->regions.items[i]);
	pauses_create(analysis);
	analysis->dispatch = xcalloc(1, sizeof(*analysis->dispatch));
	for (size_t i = 0; i < TOPICS; i++) {
		analysis->dispatch->is_active[i] = topics[i]->create(analysis);
		if (analysis->dispatch->is_active[i])
			subscribe(analysis->dispatch, topics[i]);
	}
	return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
	if (!analysis)
		return;
	for (size_t i = 0; i < TOPICS; i++)
		if (analysis->dispatch->is_active[i])
			topics[i]->destroy(analysis);
	places_destroy(analysis);
	array_for_each (finding, &analysis->findings)
		free(finding->evidence);
	array_free(&analysis->findings);
	array_free(&analysis->mpi_calls);
	pauses_destroy(analysis);
	free(analysis->dispatch);
	free(analysis->region_kinds);
	free(analysis);
}

void analysis_take(struct analysis *analysis, const struct event *event)
{
	analysis->now = event->time;
	if (unlikely(analysis->offload) && event->kind != EVENT_METRIC &&
	    is_stream(&analysis->trace->locations.items[event->location])) {
		accelerators_take(analysis, event);
		return;
	}
	struct event moved, shifted;
	if (unlikely(analysis->occupancy) && event->kind == EVENT_SAMPLE) {
		moved = *event;
		moved.location = cpus_place_sample(analysis, event->location);
		if (moved.location == NONE)
			return;
		event = &moved;
	}
	if (unlikely(analysis->occupancy) && is_left_out_cpu(analysis, event->location)) {
		if (cpus_topic.on[event->kind])
			cpus_topic.on[event->kind](analysis, event);
		return;
	}
	if (unlikely(analysis->pauses)) {
		shifted = *event;
		shifted.time = time_without_pauses(analysis, event);
		event = &shifted;
	}
	for (event_handler **handler = analysis->dispatch->handlers[event->kind]; *handler;
	     handler++)
		(*handler)(analysis, event);
}

void analysis_finish(struct analysis *analysis)
{
	places_create(analysis);
	pauses_finish(analysis);
	for (size_t i = 0; i < TOPICS; i++)
		if (analysis->dispatch->is_active[i])
			topics[i]->finish(analysis);
	rank_findings(analysis);
}

struct analysis *analysis_run(struct trace *trace, const struct selection *selection)
{
	struct stream *stream = stream_open(trace, selection);
	struct analysis *analysis = analysis_create(trace, selection);
	for (const struct event *event; (event = stream_next(stream));)
		analysis_take(analysis, event);
	if (!stream_close(stream)) {
		analysis_destroy(analysis);
		return NULL;
	}
	analysis_finish(analysis);
	return analysis;
}
