/* An OTF2 archive with plain Enter and Leave, for readers that know no calling contexts. */
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/string_set.h"
#include "otf2/archive.h"
#include "report/exports/slices.h"
#include "report/request.h"

#define LONGEST_TEXT (4 * MIB)

struct export
{
	struct trace *trace;
	struct archive archive;
	OTF2_EvtWriter *events;
	OTF2_GlobalDefWriter *definitions;
	struct string_set strings, metric_keys, node_keys;
	ARRAY(uint32_t) metric_of_series; /**< Plus 1. */
	ARRAY(uint32_t) series_of_metric;
	uint64_t *event_counts; /**< By location. */
};

static void enter(void *context, const struct event *cause, uint32_t frame, bool own)
{
	(void)own;
	struct export *export = context;
	OTF2_EvtWriter_Enter(export->events, NULL, cause->time,
			     export->trace->contexts.items[frame].region);
}

static void leave(void *context, const struct event *cause, uint32_t frame, bool own)
{
	(void)own;
	struct export *export = context;
	OTF2_EvtWriter_Leave(export->events, NULL, cause->time,
			     export->trace->contexts.items[frame].region);
}

/** Series that differ only in their location share one. */
static uint32_t metric_of(struct export *export, uint32_t index)
{
	array_cover(&export->metric_of_series, index);
	uint32_t *metric = &export->metric_of_series.items[index];
	if (!*metric) {
		const struct series *series = &export->trace->series.items[index];
		AUTO_FREE char *key =
			xasprintf("%d %s\n%s", series->mode, series->unit, series->name);
		*metric = string_set_add(&export->metric_keys, key, strlen(key)) + 1;
		if (*metric > export->series_of_metric.count)
			array_append(&export->series_of_metric, index);
	}
	return *metric - 1;
}

static bool write_location(struct export *export, const struct selection *selection)
{
	OTF2_Archive *archive = export->archive.otf2;
	export->events = OTF2_Archive_GetEvtWriter(archive, selection->location);
	if (!export->events)
		return true;
	struct slices slices = { export->trace, .sink = { enter, leave, export } };
	struct stream *stream = stream_open(export->trace, selection);
	for (const struct event *event;
	     !archive_failed(&export->archive) && (event = stream_next(stream));) {
		slices_take(&slices, event);
		if (event->kind == EVENT_METRIC)
			OTF2_EvtWriter_Metric(
				export->events, NULL, event->time, metric_of(export, event->id), 1,
				&(OTF2_Type){ OTF2_TYPE_DOUBLE },
				&(OTF2_MetricValue){ .floating_point = event->value });
	}
	slices_deinit(&slices);
	if (!archive_failed(&export->archive)) {
		OTF2_EvtWriter_GetNumberOfEvents(export->events,
						 &export->event_counts[selection->location]);
		OTF2_Archive_CloseEvtWriter(archive, export->events);
		archive_write_local_definitions(&export->archive, selection->location);
	}
	return stream_close(stream);
}

static uint32_t string(struct export *export, const char *text)
{
	size_t known = export->strings.strings.count;
	uint32_t id = string_set_add(&export->strings, text, strnlen(text, LONGEST_TEXT));
	if (id == known)
		OTF2_GlobalDefWriter_WriteString(export->definitions, id,
						 export->strings.strings.items[id].text);
	return id;
}

/** Defines a node below the root at its first use. @param key Tells it from the others. */
static uint32_t tree_node(struct export *export, const char *key, const char *name,
			  const char *class, uint32_t parent)
{
	size_t known = export->node_keys.strings.count;
	uint32_t node = string_set_add(&export->node_keys, key, strlen(key)) + 1;
	if (node > known)
		OTF2_GlobalDefWriter_WriteSystemTreeNode(export->definitions, node,
							 string(export, name),
							 string(export, class), parent);
	return node;
}

static void define_group(struct export *export, uint32_t index)
{
	const struct process *group = &export->trace->processes.items[index];
	AUTO_FREE char *host = xasprintf("host %s", group->host);
	uint32_t node = tree_node(export, host, group->host, "node", 0);
	if (group->device_node != NONE) {
		AUTO_FREE char *device = xasprintf("device %u", group->device_node);
		node = tree_node(export, device, group->device, "accelerator", node);
	}
	OTF2_GlobalDefWriter_WriteLocationGroup(
		export->definitions, index, string(export, group->name),
		group->is_accelerator ? OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
				      : OTF2_LOCATION_GROUP_TYPE_PROCESS,
		node, group->is_accelerator ? group->creator : OTF2_UNDEFINED_LOCATION_GROUP);
}

static void define_locations(struct export *export, const struct selection *selection)
{
	const struct trace *trace = export->trace;
	OTF2_GlobalDefWriter *writer = export->definitions;
	uint32_t machine = string(export, "machine");
	OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, machine, machine,
						 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	for (uint32_t i = 0; i < trace->processes.count; i++)
		define_group(export, i);
	for (uint32_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (selection_has(selection, trace, i))
			OTF2_GlobalDefWriter_WriteLocation(
				writer, i, string(export, location->name), location->type,
				export->event_counts[i], location->process);
	}
}

static void write_definitions(struct export *export, const struct selection *selection)
{
	const struct trace *trace = export->trace;
	OTF2_GlobalDefWriter *writer = export->definitions =
		OTF2_Archive_GetGlobalDefWriter(export->archive.otf2);
	if (!writer)
		return;
	OTF2_GlobalDefWriter_WriteClockProperties(writer, NS_PER_S, selection->from,
						  min_u64(selection->to, trace->duration) -
							  selection->from,
						  OTF2_UNDEFINED_TIMESTAMP);
	define_locations(export, selection);
	for (uint32_t i = 0; i < trace->regions.count; i++) {
		const struct region *region = &trace->regions.items[i];
		OTF2_GlobalDefWriter_WriteRegion(writer, i, string(export, region->name),
						 string(export, region->canonical_name),
						 string(export, region->description), region->role,
						 region->paradigm, OTF2_REGION_FLAG_NONE,
						 string(export, region->file), region->line, 0);
	}
	for (uint32_t i = 0; i < export->series_of_metric.count; i++) {
		const struct series *series =
			&trace->series.items[export->series_of_metric.items[i]];
		OTF2_GlobalDefWriter_WriteMetricMember(
			writer, i, string(export, series->name),
			string(export, series->description), OTF2_METRIC_TYPE_OTHER, series->mode,
			OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string(export, series->unit));
		OTF2_GlobalDefWriter_WriteMetricClass(writer, i, 1, &i, OTF2_METRIC_ASYNCHRONOUS,
						      OTF2_RECORDER_KIND_CPU);
	}
}

static bool write_archive(struct export *export, const struct request *request)
{
	const struct trace *trace = export->trace;
	bool whole = true;
	if (archive_open(&export->archive, request->output_name, LONGEST_TEXT)) {
		OTF2_Archive_SetDescription(export->archive.otf2, trace->description);
		OTF2_Archive_SetCreator(export->archive.otf2, "lo2s-report " LO2S_VERSION);
	}
	struct selection one = request->selection;
	for (one.location = 0;
	     whole && one.location < trace->locations.count && !archive_failed(&export->archive);
	     one.location++)
		whole = !selection_has(&one, trace, one.location) || write_location(export, &one);
	if (!archive_failed(&export->archive))
		write_definitions(export, &request->selection);
	if (archive_close(&export->archive) || !whole)
		return whole;
	log_error("cannot write into '%s': %s; choose another folder with -o", request->output_name,
		  OTF2_Error_GetDescription(export->archive.error));
	return false;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	return remove(path);
}

bool write_otf2_regions(const struct request *request)
{
	if (mkdir(request->output_name, 0777)) {
		log_error("cannot create the folder '%s': %m; name a new one with -o",
			  request->output_name);
		return false;
	}
	AUTO_FREE uint64_t *counts = xcalloc(request->trace->locations.count, sizeof(*counts));
	struct export export = { request->trace, .event_counts = counts };
	bool written = write_archive(&export, request);
	if (!written)
		nftw(request->output_name, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	string_set_free(&export.strings);
	string_set_free(&export.metric_keys);
	string_set_free(&export.node_keys);
	array_free(&export.metric_of_series);
	array_free(&export.series_of_metric);
	return written;
}
