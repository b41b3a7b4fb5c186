/* An OTF2 archive with plain Enter and Leave, for readers that know no calling contexts. */
#include <errno.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/string_set.h"
#include "otf2/archive.h"
#include "report/output/exports/slices.h"
#include "report/output/request.h"

#define LONGEST_TEXT (4 * MIB)
#define USUAL_DEFINITION (128 * KIB)
#define BYTES_PER_MEMBER 9

struct exporter {
	struct trace *trace;
	struct archive archive;
	OTF2_EvtWriter *events;
	OTF2_GlobalDefWriter *definitions;
	struct string_set strings, metric_keys, node_keys;
	ARRAY(uint32_t) metric_of_series; /**< Plus 1. */
	ARRAY(struct series) series_of_metric;
	uint64_t *event_counts; /**< By location. */
	/** Viewers pair messages by their order, which a part of the trace would upset. */
	bool has_messages;
	size_t largest_definition;
};

static void enter(void *context, const struct event *cause, uint32_t frame, bool own)
{
	(void)own;
	struct exporter *exporter = context;
	OTF2_EvtWriter_Enter(exporter->events, NULL, cause->time,
			     exporter->trace->contexts.items[frame].region);
}

static void leave(void *context, const struct event *cause, uint32_t frame, bool own)
{
	(void)own;
	struct exporter *exporter = context;
	OTF2_EvtWriter_Leave(exporter->events, NULL, cause->time,
			     exporter->trace->contexts.items[frame].region);
}

/** Series that differ only in their location share one. */
static uint32_t metric_like(struct exporter *exporter, struct series series)
{
	AUTO_FREE char *key = xasprintf("%d %s\n%s", series.mode, series.unit, series.name);
	uint32_t metric = string_set_add(&exporter->metric_keys, key, strlen(key));
	if (metric == exporter->series_of_metric.count) {
		series.name = strchr(exporter->metric_keys.strings.items[metric].text, '\n') + 1;
		array_append(&exporter->series_of_metric, series);
	}
	return metric;
}

static uint32_t metric_of(struct exporter *exporter, uint32_t index)
{
	array_cover(&exporter->metric_of_series, index);
	uint32_t *metric = &exporter->metric_of_series.items[index];
	if (!*metric)
		*metric = metric_like(exporter, exporter->trace->series.items[index]) + 1;
	return *metric - 1;
}

static void write_value(struct exporter *exporter, uint64_t time, uint32_t metric, double value)
{
	OTF2_EvtWriter_Metric(exporter->events, NULL, time, metric, 1,
			      &(OTF2_Type){ OTF2_TYPE_DOUBLE },
			      &(OTF2_MetricValue){ .floating_point = value });
}

/** Without calling contexts, the region's name is a part of each metric's. */
static void write_totals(struct exporter *exporter, const struct event *event)
{
	static const struct {
		enum totals_member member;
		const char *name, *unit;
	} members[] = { { TOTAL_COUNT, "count", "#" },
			{ TOTAL_TIME, "time", "ns" },
			{ TOTAL_BYTES, "bytes", "B" } };
	const struct trace *trace = exporter->trace;
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		uint64_t value = event->totals->values[members[i].member];
		if (!value)
			continue;
		AUTO_FREE char *name = xasprintf(
			"folded %s of %s", members[i].name,
			trace->regions.items[trace->contexts.items[event->id].region].name);
		struct series series = { .name = name,
					 .description = "",
					 .unit = members[i].unit,
					 .mode = OTF2_METRIC_ACCUMULATED_LAST };
		write_value(exporter, event->time, metric_like(exporter, series), (double)value);
	}
}

static void write_message(struct exporter *exporter, const struct event *event)
{
	if (!exporter->has_messages || event->peer == NONE || event->mode == MESSAGE_UNPAIRED)
		return;
	(event->kind == EVENT_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
		exporter->events, NULL, event->time, event->peer, event->id, event->tag,
		event->bytes);
}

static bool take(void *context, const struct event *event)
{
	struct exporter *exporter = context;
	if (event->kind == EVENT_METRIC)
		write_value(exporter, event->time, metric_of(exporter, event->id), event->value);
	else if (event->kind == EVENT_TOTALS)
		write_totals(exporter, event);
	else if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)
		write_message(exporter, event);
	return !archive_failed(&exporter->archive);
}

static bool write_location(struct exporter *exporter, const struct selection *selection)
{
	OTF2_Archive *archive = exporter->archive.otf2;
	exporter->events = OTF2_Archive_GetEvtWriter(archive, selection->location);
	if (!exporter->events)
		return true;
	bool whole = read_slices(exporter->trace, selection,
				 (struct slice_sink){ enter, leave, take, exporter });
	if (!archive_failed(&exporter->archive)) {
		OTF2_EvtWriter_GetNumberOfEvents(exporter->events,
						 &exporter->event_counts[selection->location]);
		OTF2_Archive_CloseEvtWriter(archive, exporter->events);
		archive_write_local_definitions(&exporter->archive, selection->location);
	}
	return whole;
}

static uint32_t string(struct exporter *exporter, const char *text)
{
	size_t known = exporter->strings.strings.count;
	uint32_t id = string_set_add(&exporter->strings, text,
				     strnlen(text, exporter->largest_definition));
	if (id == known)
		OTF2_GlobalDefWriter_WriteString(exporter->definitions, id,
						 exporter->strings.strings.items[id].text);
	return id;
}

/** Defines a node below the root at its first use. @param key Tells it from the others. */
static uint32_t tree_node(struct exporter *exporter, const char *key, const char *name,
			  const char *class, uint32_t parent)
{
	size_t known = exporter->node_keys.strings.count;
	uint32_t node = string_set_add(&exporter->node_keys, key, strlen(key)) + 1;
	if (node > known)
		OTF2_GlobalDefWriter_WriteSystemTreeNode(exporter->definitions, node,
							 string(exporter, name),
							 string(exporter, class), parent);
	return node;
}

static void define_group(struct exporter *exporter, uint32_t index)
{
	const struct process *group = &exporter->trace->processes.items[index];
	AUTO_FREE char *host = xasprintf("host %s", group->host);
	uint32_t node = tree_node(exporter, host, group->host, "node", 0);
	if (group->device_node != NONE) {
		AUTO_FREE char *device = xasprintf("device %u", group->device_node);
		node = tree_node(exporter, device, group->device, "accelerator", node);
	}
	OTF2_GlobalDefWriter_WriteLocationGroup(
		exporter->definitions, index, string(exporter, group->name),
		group->is_accelerator ? OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
				      : OTF2_LOCATION_GROUP_TYPE_PROCESS,
		node, group->is_accelerator ? group->creator : OTF2_UNDEFINED_LOCATION_GROUP);
}

static void define_locations(struct exporter *exporter, const struct selection *selection)
{
	const struct trace *trace = exporter->trace;
	OTF2_GlobalDefWriter *writer = exporter->definitions;
	uint32_t machine = string(exporter, "machine");
	OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, machine, machine,
						 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	for (uint32_t i = 0; i < trace->processes.count; i++)
		define_group(exporter, i);
	for (uint32_t i = 0; i < trace->locations.count; i++) {
		const struct location *location = &trace->locations.items[i];
		if (selection_has(selection, trace, i))
			OTF2_GlobalDefWriter_WriteLocation(
				writer, i, string(exporter, location->name), location->type,
				exporter->event_counts[i], location->process);
	}
}

/** Events name their peers by the ranks of the whole job, so every communicator has all those. */
static void define_communicators(struct exporter *exporter)
{
	enum {
		LOCATIONS,
		RANKS
	};
	const struct trace *trace = exporter->trace;
	OTF2_GlobalDefWriter *writer = exporter->definitions;
	uint32_t count = (uint32_t)trace->ranks.count, name = string(exporter, "MPI");
	AUTO_FREE uint64_t *members = xcalloc(count, sizeof(*members));
	for (uint32_t i = 0; i < count; i++)
		members[i] = trace->ranks.items[i] == NONE ? OTF2_UNDEFINED_LOCATION
							   : trace->ranks.items[i];
	OTF2_GlobalDefWriter_WriteGroup(writer, LOCATIONS, name, OTF2_GROUP_TYPE_COMM_LOCATIONS,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, count, members);
	for (uint32_t i = 0; i < count; i++)
		members[i] = i;
	OTF2_GlobalDefWriter_WriteGroup(writer, RANKS, name, OTF2_GROUP_TYPE_COMM_GROUP,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, count, members);
	for (uint32_t i = 0; i < trace->communicators.count; i++) {
		AUTO_FREE char *text = xasprintf("communicator %u", i);
		OTF2_GlobalDefWriter_WriteComm(writer, i, string(exporter, text), RANKS,
					       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
	}
}

static void write_definitions(struct exporter *exporter, const struct selection *selection)
{
	const struct trace *trace = exporter->trace;
	OTF2_GlobalDefWriter *writer = exporter->definitions =
		OTF2_Archive_GetGlobalDefWriter(exporter->archive.otf2);
	if (!writer)
		return;
	OTF2_GlobalDefWriter_WriteClockProperties(writer, NS_PER_S, selection->from,
						  min_u64(selection->to, trace->duration) -
							  selection->from,
						  OTF2_UNDEFINED_TIMESTAMP);
	define_locations(exporter, selection);
	if (exporter->has_messages)
		define_communicators(exporter);
	for (uint32_t i = 0; i < trace->regions.count; i++) {
		const struct region *region = &trace->regions.items[i];
		OTF2_GlobalDefWriter_WriteRegion(
			writer, i, string(exporter, region->name),
			string(exporter, region->canonical_name),
			string(exporter, region->description), region->role, region->paradigm,
			OTF2_REGION_FLAG_NONE, string(exporter, region->file), region->line, 0);
	}
	for (uint32_t i = 0; i < exporter->series_of_metric.count; i++) {
		const struct series *series = &exporter->series_of_metric.items[i];
		OTF2_GlobalDefWriter_WriteMetricMember(
			writer, i, string(exporter, series->name),
			string(exporter, series->description), OTF2_METRIC_TYPE_OTHER, series->mode,
			OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string(exporter, series->unit));
		OTF2_GlobalDefWriter_WriteMetricClass(writer, i, 1, &i, OTF2_METRIC_ASYNCHRONOUS,
						      OTF2_RECORDER_KIND_CPU);
	}
}

/** OTF2 clears a chunk of this size for every location, so it should be no larger than needed. */
static size_t largest_definition(const struct trace *trace)
{
	size_t size = max_u64(USUAL_DEFINITION, BYTES_PER_MEMBER * trace->ranks.count);
	array_for_each (region, &trace->regions) {
		size = max_u64(size, strnlen(region->name, LONGEST_TEXT));
		size = max_u64(size, strnlen(region->canonical_name, LONGEST_TEXT));
	}
	return size;
}

static bool write_archive(struct exporter *exporter, const struct request *request)
{
	const struct trace *trace = exporter->trace;
	bool whole = true;
	exporter->largest_definition = largest_definition(trace);
	if (archive_open(&exporter->archive, request->output_name, exporter->largest_definition)) {
		OTF2_Archive_SetDescription(exporter->archive.otf2, trace->description);
		OTF2_Archive_SetCreator(exporter->archive.otf2, "lo2s-report " LO2S_VERSION);
	}
	struct selection one = request->selection;
	for (one.location = 0; one.location < trace->locations.count; one.location++) {
		if (!whole || archive_failed(&exporter->archive))
			break;
		if (selection_has(&one, trace, one.location))
			whole = write_location(exporter, &one);
	}
	if (!archive_failed(&exporter->archive))
		write_definitions(exporter, &request->selection);
	bool is_closed = archive_close(&exporter->archive);
	if (is_closed || !whole)
		return whole;
	log_error("cannot write into '%s': %s; choose another folder with -o", request->output_name,
		  OTF2_Error_GetDescription(exporter->archive.error));
	return false;
}

bool write_otf2_regions(const struct request *request)
{
	if (mkdir(request->output_name, 0777)) {
		log_error("cannot create the folder '%s': %m; name a new one with -o",
			  request->output_name);
		return false;
	}
	/* It lasts until the program exits. */
	static struct exporter exporter;
	exporter.trace = request->trace;
	exporter.has_messages = request->trace->ranks.count &&
				selection_is_whole(&request->selection, request->trace);
	exporter.event_counts = xcalloc(request->trace->locations.count, sizeof(uint64_t));
	bool written = write_archive(&exporter, request);
	if (!written)
		remove_tree(request->output_name);
	return written;
}
