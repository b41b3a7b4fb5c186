/* page/rows.js describes how spans are packed. */
#include "report/analysis/core/scopes.h"
#include "report/analysis/core/user_code.h"
#include "report/analysis/core/wait_reasons.h"
#include "report/output/html/parts.h"

#define MOST_CALLERS 4

struct packer {
	struct json_writer *json;
	struct run *run;
	const struct trace *trace;
	struct hash_map label_numbers; /**< By region and file, and source location. */
	ARRAY(const struct span *) labels;
	uint64_t grain;
};

const char *colour_of(const struct region *region)
{
	switch (classify_region(region)) {
	case REGION_BLOCKED:
	case REGION_NOT_RECORDED:
	case REGION_FOLDED:
		return "blocked";
	case REGION_PREEMPTED:
		return "preempted";
	case REGION_IO_CALL:
	case REGION_TRANSFER:
		return "io";
	case REGION_DEVICE_CALL:
		return "call";
	case REGION_MPI_CALL:
		return "mpi";
	case REGION_KERNEL:
		return "function";
	case REGION_PARALLEL:
		return "parallel";
	case REGION_BARRIER:
	case REGION_TASK_WAIT:
	case REGION_LOCK_WAIT:
	case REGION_TRACER:
		return "waiting";
	default:
		return region->paradigm == OTF2_PARADIGM_OPENMP ? "work" : "function";
	}
}

static const struct context *context_of(const struct trace *trace, const struct span *span)
{
	static const struct context none = { .region = NONE, .parent = NONE, .file = "" };
	return span->context == NONE ? &none : &trace->contexts.items[span->context];
}

static bool is_wait(const struct packer *packer, const struct span *span)
{
	return span->context != NONE && kind_of(packer->run, span->context) == REGION_BLOCKED;
}

static uint64_t label_of(struct packer *packer, const struct span *span)
{
	const struct context *context = context_of(packer->trace, span);
	uint64_t what = (uint64_t)context->region << 32 | span->file;
	uint64_t where = (uint64_t)context->line << 48 ^ (uintptr_t)context->file;
	size_t index = index_in_map(&packer->label_numbers, what,
				    is_wait(packer, span) ? span->context : where);
	if (index == packer->labels.count)
		array_append(&packer->labels, span);
	return index;
}

static void pack_track(struct packer *packer, const char *key, const struct track *track)
{
	if (!track)
		return;
	struct json_writer *json = packer->json;
	uint64_t time = 0;
	json_begin_array(json, key);
	array_for_each (span, &track->spans) {
		bool is_merged = span->count > 1;
		json_unsigned(json, NULL, span->start - time);
		json_unsigned(json, NULL, span->end - span->start);
		json_unsigned(json, NULL, span->count);
		time = span->end;
		if (is_merged) {
			json_unsigned(json, NULL, span->busy);
			packer->grain = max_u64(packer->grain, max_u64(span->end - span->start, 1));
		}
		if (!track->has_values) {
			json_unsigned(json, NULL, label_of(packer, span));
			continue;
		}
		json_number(json, NULL, span->mean);
		if (is_merged) {
			json_number(json, NULL, span->least);
			json_number(json, NULL, span->most);
		}
	}
	json_end_array(json);
}

static void pack_thread(struct packer *packer, size_t index, const struct timeline_row *row)
{
	struct json_writer *json = packer->json;
	const struct location *location = &packer->trace->locations.items[index];
	json_begin_object(json, NULL);
	json_unsigned(json, "location", index);
	json_string(json, "name", location->name);
	json_integer(
		json, "rank",
		packer->trace->processes.items[process_behind(packer->trace, location->process)]
			.rank);
	if (is_stream(location)) {
		json_bool(json, "is_stream", true);
		json_unsigned(json, "group", location->process);
	}
	json_unsigned(json, "begin", row->begin);
	json_unsigned(json, "end", row->end);
	pack_track(packer, "samples", row->tracks[TRACK_SAMPLES]);
	pack_track(packer, "blocked", row->tracks[TRACK_BLOCKED]);
	pack_track(packer, "preempted", row->tracks[TRACK_PREEMPTED]);
	pack_track(packer, "io", row->tracks[TRACK_IO]);
	pack_track(packer, "mpi", row->tracks[TRACK_MPI]);
	/* Its spans have counts although the page has merged nothing. */
	uint64_t grain = packer->grain;
	pack_track(packer, "folded", row->tracks[TRACK_FOLDED]);
	packer->grain = grain;
	json_begin_array(json, "regions");
	for (unsigned kind = TRACK_REGIONS; kind < TRACK_KINDS; kind++)
		pack_track(packer, NULL, row->tracks[kind]);
	json_end_array(json);
	json_end_object(json);
}

static void pack_series(struct packer *packer, const struct series *series, const struct plot *plot)
{
	struct json_writer *json = packer->json;
	const char *scope = series->scope;
	if (!*scope && series->thread == NONE)
		scope = packer->trace->locations.items[series->location].name;
	json_begin_object(json, NULL);
	json_string(json, "name", series->name);
	json_string(json, "unit", series->unit);
	json_string(json, "scope", scope);
	json_unsigned(json, "thread", series->thread);
	json_bool(json, "is_rate", plot->is_rate);
	json_bool(json, "is_cpu", plot->is_cpu);
	pack_track(packer, "spans", plot->track);
	json_end_object(json);
}

/** The user's innermost functions, and the call that waits. */
static char *describe_call_path(const struct run *run, uint32_t blocked)
{
	char *path = xstrdup(library_call_at(run, blocked));
	size_t shown = 0;
	for (uint32_t at = blocked; at != NONE && shown < MOST_CALLERS;
	     at = parent_context(run, at)) {
		if (!is_user_function(run, at))
			continue;
		AUTO_FREE char *inner = path;
		path = xasprintf("%s%s%s", name_of(run, at), *inner ? " > " : "", inner);
		shown++;
	}
	return path;
}

static void pack_wait(struct packer *packer, const struct span *span)
{
	enum wait_reason reason = wait_reason_at(packer->run, span->context, span->file);
	bool is_known = reason != REASON_UNKNOWN;
	struct source_location source =
		is_known ? user_source(packer->run, span->context) : UNKNOWN_SOURCE;
	AUTO_FREE char *variable = awaited_variable(packer->run, span->context);
	AUTO_FREE char *name = xasprintf(BLOCKED_NAME " %s %s", wait_reason_name(reason),
					 variable ? variable : "");
	AUTO_FREE char *path = describe_call_path(packer->run, span->context);
	name[strlen(name) - !variable] = '\0';
	json_begin_array(packer->json, NULL);
	json_string(packer->json, NULL, "blocked");
	json_string(packer->json, NULL, is_known ? name : BLOCKED_NAME);
	json_string(packer->json, NULL, source.file);
	json_unsigned(packer->json, NULL, source.line);
	json_string(packer->json, NULL, is_known ? path : "");
	json_end_array(packer->json);
}

static void pack_label(struct packer *packer, const struct span *span)
{
	if (is_wait(packer, span)) {
		pack_wait(packer, span);
		return;
	}
	const struct trace *trace = packer->trace;
	const struct context *context = context_of(trace, span);
	const struct region *region =
		context->region == NONE ? NULL : &trace->regions.items[context->region];
	json_begin_array(packer->json, NULL);
	json_string(packer->json, NULL, region ? colour_of(region) : "io");
	json_string(packer->json, NULL, region ? region->name : "request");
	json_string(packer->json, NULL, context->file);
	json_unsigned(packer->json, NULL, context->line);
	if (span->file != NONE)
		json_string(packer->json, NULL, trace->files.items[span->file].path);
	json_end_array(packer->json);
}

void json_timeline(struct json_writer *json, struct run *run, const struct timeline *timeline)
{
	const struct trace *trace = timeline->trace;
	struct packer packer = { .json = json, .run = run, .trace = trace };
	json_begin_object(json, "timeline");
	json_begin_array(json, "threads");
	for (size_t i = 0; i < trace->locations.count; i++)
		if (timeline->rows[i])
			pack_thread(&packer, i, timeline->rows[i]);
	json_end_array(json);
	json_begin_array(json, "series");
	for (size_t i = 0; i < timeline->plots.count; i++)
		if (timeline->plots.items[i].track &&
		    !is_helpers_series(timeline, &trace->series.items[i]))
			pack_series(&packer, &trace->series.items[i], &timeline->plots.items[i]);
	json_end_array(json);
	json_begin_array(json, "labels");
	array_for_each (span, &packer.labels)
		pack_label(&packer, *span);
	json_end_array(json);
	json_messages(json, &timeline->messages);
	json_unsigned(json, "omitted_helpers", timeline->omitted_helpers);
	json_unsigned(json, "grain", packer.grain);
	json_unsigned(json, "omitted_threads", timeline->omitted_threads);
	json_unsigned(json, "omitted_series", timeline->omitted_series);
	json_unsigned(json, "omitted_regions", timeline->omitted_regions);
	json_end_object(json);
	array_free(&packer.labels);
	hash_map_free(&packer.label_numbers);
}
