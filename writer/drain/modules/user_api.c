/* The regions and metrics that a program records through lo2s.h. */
#include <inttypes.h>

#include "writer/drain/core/hooks.h"
#include "writer/drain/core/metrics.h"
#include "writer/drain/core/timeline.h"

/* A program that makes names up, or never ends its regions, must not fill the memory. */
#define MAX_REGION_NAMES 16384
#define MAX_METRIC_NAMES 1024
#define MAX_DEPTH 256

struct user_api_thread {
	uint64_t regions_too_deep; /**< Those that have begun and are not shown. */
};

struct user_api_run {
	struct bounded_names regions, metrics;
	uint64_t stray_ends, regions_too_deep, dropped_values;
	bool has_merged_regions;
};

/** @return NULL for a damaged record, which is counted. */
static const char *name_of(struct thread *thread, const struct user_record *record)
{
	if (strlen(record->name) <= MAX_USER_NAME)
		return *record->name ? record->name : "<unnamed>";
	thread->state->damaged_records++;
	return NULL;
}

static uint32_t region_named(struct drain_state *state, const char *name)
{
	uint32_t *region =
		bounded_name_id(&state->user_api->regions, name, strlen(name), MAX_REGION_NAMES);
	if (!region) {
		state->user_api->has_merged_regions = true;
		return defs_region(&state->defs, ROLE_USER, NAMING_PLAIN, "<other regions>");
	}
	if (!*region)
		*region = defs_region(&state->defs, ROLE_USER, NAMING_PLAIN, name);
	return *region;
}

static void begin_region(struct thread *thread, const void *data)
{
	const struct user_record *record = data;
	const char *name = name_of(thread, record);
	if (!name)
		return;
	if (thread->scopes.count >= MAX_DEPTH) {
		thread->user_api->regions_too_deep++;
		if (thread->stream)
			thread->state->user_api->regions_too_deep++;
		return;
	}
	thread->user_api->regions_too_deep = 0;
	uint32_t region = region_named(thread->state, name);
	timeline_enter(thread, record->header.time, SCOPE_USER, region, region);
}

/** Its region must not lie outside an OpenMP construct that is still open. */
static const struct scope *region_to_end(const struct thread *thread)
{
	for (size_t i = thread->scopes.count; i-- > 0;) {
		const struct scope *scope = &thread->scopes.items[i];
		if (scope->type == SCOPE_USER)
			return scope;
		if (scope->type == SCOPE_FORK ||
		    (scope->type == SCOPE_CONSTRUCT && !scope->ends_with_frame))
			break;
	}
	return NULL;
}

static void end_region(struct thread *thread, const void *data)
{
	const struct record *record = data;
	if (thread->user_api->regions_too_deep && thread->scopes.count >= MAX_DEPTH) {
		thread->user_api->regions_too_deep--;
		return;
	}
	const struct scope *scope = region_to_end(thread);
	if (scope)
		timeline_close(thread, scope, record->time);
	else
		thread->state->user_api->stray_ends++;
}

static void write_metric(struct thread *thread, const void *data)
{
	const struct user_record *record = data;
	struct drain_state *state = thread->state;
	const char *name = name_of(thread, record);
	if (!name || !thread->stream)
		return;
	/* Tools would take it for the thread's CPU number. */
	if (!strcmp(name, CPU_METRIC))
		name = "CPU (user)";
	uint32_t *metric =
		bounded_name_id(&state->user_api->metrics, name, strlen(name), MAX_METRIC_NAMES);
	if (!metric) {
		state->user_api->dropped_values++;
		return;
	}
	struct metric_member member = { .name = name,
					.mode = METRIC_ABSOLUTE_POINT,
					.type = METRIC_DOUBLE };
	if (!*metric)
		*metric = metric_define(state, &member, 1);
	metric_write_on_thread(thread, *metric, record->header.time,
			       &(union metric_value){ .real = record->value }, 1);
}

static void finish(struct drain_state *state)
{
	struct user_api_run *run = state->user_api;
	if (run->stray_ends)
		defs_note(&state->defs,
			  "%" PRIu64
			  " calls of lo2s_region_end had no open region; end each region on its "
			  "own thread, and in the OpenMP construct in which it began",
			  run->stray_ends);
	if (run->has_merged_regions)
		defs_note(&state->defs,
			  "%d names of user regions are kept, and later ones are <other regions>; "
			  "put changing numbers into lo2s_metric",
			  MAX_REGION_NAMES);
	defs_loss(&state->defs, run->regions_too_deep,
		  "user regions were nested more than 256 deep; call lo2s_region_end for each "
		  "lo2s_region_begin");
	defs_loss(&state->defs, run->dropped_values,
		  "values of user metrics were dropped; give lo2s_metric at most 1024 names");
	bounded_names_free(&run->regions);
	bounded_names_free(&run->metrics);
}

const struct drain_module user_api_drain_module = {
	.run_size = sizeof(struct user_api_run),
	.thread_size = sizeof(struct user_api_thread),
	.records[RECORD_USER_BEGIN] = TAKE(begin_region, struct user_record),
	.records[RECORD_USER_END] = TAKE(end_region, struct record),
	.records[RECORD_USER_METRIC] = TAKE(write_metric, struct user_record),
	.finish = finish,
};
