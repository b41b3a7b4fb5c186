/* Reads the global definitions. A reference to something undefined gets a harmless stand-in. */
#include "otf2/definitions.h"

#include <math.h>

#include "base/strings.h"
#include "otf2/files.h"
#include "otf2/references.h"
#include "protocol/totals.h"

/* OTF2 dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CALLBACK(name, ...) static OTF2_CallbackCode on_##name(void *data, __VA_ARGS__)
#define DONE OTF2_CALLBACK_SUCCESS

/** Appends an item to an array, and notes that a reference means it. */
#define DEFINE(trace, kind, reference, array, ...)                                                 \
	(map(trace, kind, reference, (array)->count), array_append(array, __VA_ARGS__))

static void map(struct trace *trace, enum definition_kind kind, uint64_t reference, size_t index)
{
	id_map_put(&trace->references->maps[kind], reference + 1, index);
}

static uint32_t find(const struct trace *trace, enum definition_kind kind, uint64_t reference)
{
	return references_find(trace->references, kind, reference);
}

static const char *text(const struct trace *trace, OTF2_StringRef reference)
{
	uint32_t index = find(trace, DEFINED_STRING, reference);
	return index == NONE ? "" : trace->references->strings.items[index];
}

CALLBACK(ClockProperties, uint64_t resolution, uint64_t start, uint64_t length, uint64_t wall_time)
{
	struct trace *trace = data;
	trace->references->start_ticks = start;
	trace->references->ticks_per_second = resolution ? resolution : NS_PER_S;
	trace->duration = ticks_to_nanoseconds(trace->references, length);
	return DONE;
}

CALLBACK(String, OTF2_StringRef self, const char *string)
{
	struct trace *trace = data;
	DEFINE(trace, DEFINED_STRING, self, &trace->references->strings, xstrdup(string));
	return DONE;
}

#define KNOWN(name, member)                                                                        \
	{                                                                                          \
		name##_ATTRIBUTE, offsetof(struct references, member)                              \
	}
static const struct {
	const char *name;
	size_t offset;
} known_attributes[] = {
	KNOWN(PATH, path_attribute),
	KNOWN(ERRNO, errno_attribute),
	KNOWN(BYTES, bytes_attribute),
	KNOWN(CONTEXT, context_attribute),
	KNOWN(INTERRUPTED, interrupted_attribute),
	KNOWN(OPERATION, operation_attribute),
	KNOWN(RECEIVER, receiver_attribute),
	KNOWN(POLLED, polled_attribute),
	KNOWN(PERIOD, period_attribute),
	KNOWN(HOLDER, holder_attribute),
	KNOWN(PAGE, page_attribute),
	KNOWN(SEQUENCE, sequence_attribute),
	KNOWN(TAG, unpaired.tag),
	KNOWN(COMMUNICATOR, unpaired.communicator),
	KNOWN(ROOT, unpaired.root),
};

static OTF2_AttributeRef *attribute_at(const struct trace *trace, size_t index)
{
	return (void *)trace->references + known_attributes[index].offset;
}

CALLBACK(Attribute, OTF2_AttributeRef self, OTF2_StringRef name, OTF2_StringRef description,
	 OTF2_Type type)
{
	struct trace *trace = data;
	for (size_t i = 0; i < COUNT_OF(known_attributes); i++) {
		if (!strcmp(text(trace, name), known_attributes[i].name))
			*attribute_at(trace, i) = self;
	}
	return DONE;
}

CALLBACK(Region, OTF2_RegionRef self, OTF2_StringRef name, OTF2_StringRef canonical_name,
	 OTF2_StringRef description, OTF2_RegionRole role, OTF2_Paradigm paradigm,
	 OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line, uint32_t last_line)
{
	struct trace *trace = data;
	DEFINE(trace, DEFINED_REGION, self, &trace->regions,
	       (struct region){ .name = text(trace, name),
				.canonical_name = text(trace, canonical_name),
				.description = text(trace, description),
				.file = text(trace, file),
				.line = line,
				.role = role,
				.paradigm = paradigm });
	return DONE;
}

CALLBACK(SourceCodeLocation, OTF2_SourceCodeLocationRef self, OTF2_StringRef file, uint32_t line)
{
	struct trace *trace = data;
	DEFINE(trace, DEFINED_SOURCE_LINE, self, &trace->references->source_lines,
	       (struct source_line){ text(trace, file), line });
	return DONE;
}

CALLBACK(CallingContext, OTF2_CallingContextRef self, OTF2_RegionRef region,
	 OTF2_SourceCodeLocationRef source, OTF2_CallingContextRef parent)
{
	struct trace *trace = data;
	struct context context = { .region = find(trace, DEFINED_REGION, region),
				   .parent = find(trace, DEFINED_CONTEXT, parent),
				   .file = "",
				   .instruction = "" };
	uint32_t line = find(trace, DEFINED_SOURCE_LINE, source);
	if (line != NONE) {
		context.file = trace->references->source_lines.items[line].file;
		context.line = trace->references->source_lines.items[line].line;
	}
	if (context.region == NONE)
		return DONE;
	DEFINE(trace, DEFINED_CONTEXT, self, &trace->contexts, context);
	array_append(&trace->references->context_regions, context.region);
	return DONE;
}

CALLBACK(CallingContextProperty, OTF2_CallingContextRef owner, OTF2_StringRef name, OTF2_Type type,
	 OTF2_AttributeValue value)
{
	struct trace *trace = data;
	uint32_t context = find(trace, DEFINED_CONTEXT, owner);
	if (context == NONE || type != OTF2_TYPE_STRING)
		return DONE;
	if (!strcmp(text(trace, name), PROPERTY_INSTRUCTION))
		trace->contexts.items[context].instruction = text(trace, value.stringRef);
	for (enum code_trait trait = 0;
	     trait < CODE_TRAIT_COUNT && !strcmp(text(trace, name), PROPERTY_CODE); trait++)
		if (!strcmp(text(trace, value.stringRef), code_trait_text(trait)))
			trace->contexts.items[context].trait = trait;
	return DONE;
}

CALLBACK(InterruptGenerator, OTF2_InterruptGeneratorRef self, OTF2_StringRef name,
	 OTF2_InterruptGeneratorMode mode, OTF2_Base base, int64_t exponent, uint64_t period)
{
	struct trace *trace = data;
	bool is_timed = mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME;
	double value = (double)period * pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent) *
		       (is_timed ? 1e9 : 1);
	period = value < 0x1p63 ? (uint64_t)(value + 0.5) : 0;
	/* Other tools give perf's clocks as counts, of nanoseconds. */
	is_timed |=
		strstr(text(trace, name), "cpu-clock") || strstr(text(trace, name), "task-clock");
	if (!strcmp(text(trace, name), DEVICE_GENERATOR)) {
		trace->device_sample_period = period;
		return DONE;
	}
	struct generator generator = { text(trace, name), period, .weight = 1, is_timed };
	const char *weight = strstr(generator.event, WEIGHT_INFIX);
	if (weight) {
		generator.weight = strtoull(weight + strlen(WEIGHT_INFIX), NULL, 10);
		char *event = xmemdup(generator.event, (size_t)(weight - generator.event));
		array_append(&trace->references->strings, event);
		generator.event = event;
	}
	DEFINE(trace, DEFINED_GENERATOR, self, &trace->references->generators, generator);
	if (weight)
		return DONE;
	/* A rank without samples has one without a name. */
	if (*trace->sample_event && (trace->sample_is_timed || !*text(trace, name)))
		return DONE;
	trace->sample_event = text(trace, name);
	trace->sample_is_timed = is_timed;
	trace->sample_period = period;
	return DONE;
}

static const char *host_of(const struct trace *trace, OTF2_SystemTreeNodeRef reference)
{
	uint32_t node = find(trace, DEFINED_NODE, reference);
	return node == NONE ? "" : trace->references->nodes.items[node].host;
}

CALLBACK(SystemTreeNode, OTF2_SystemTreeNodeRef self, OTF2_StringRef name, OTF2_StringRef class,
	 OTF2_SystemTreeNodeRef parent)
{
	struct trace *trace = data;
	/* Score-P calls the whole cluster a machine, and a host a node. */
	bool is_host =
		!strcmp(text(trace, class), MACHINE_CLASS) || !strcmp(text(trace, class), "node");
	struct tree_node node = { text(trace, name),
				  is_host ? text(trace, name) : host_of(trace, parent), is_host };
	trace->cpu_count += !strcmp(text(trace, class), CPU_CLASS);
	DEFINE(trace, DEFINED_NODE, self, &trace->references->nodes, node);
	return DONE;
}

/** The number that follows the last @p mark in a name, or -1. */
static int number_after(const char *name, const char *mark)
{
	int number = -1;
	for (const char *at = name; (at = strstr(at, mark));) {
		at += strlen(mark);
		size_t digits = strspn(at, "0123456789");
		if (digits && digits < 10 && (!at[digits] || at[digits] == ')'))
			number = (int)strtol(at, NULL, 10);
	}
	return number;
}

static void describe_accelerator(const struct trace *trace, struct process *group, uint32_t node)
{
	if (node != NONE && !trace->references->nodes.items[node].is_host) {
		group->device = trace->references->nodes.items[node].name;
		group->device_node = node;
	}
	if (group->rank == NO_RANK && group->creator != NONE)
		group->rank = trace->processes.items[group->creator].rank;
}

CALLBACK(LocationGroup, OTF2_LocationGroupRef self, OTF2_StringRef name,
	 OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node, OTF2_LocationGroupRef creator)
{
	struct trace *trace = data;
	const char *of_all = trace_property(trace, PROPERTY_RANK);
	int rank =
		of_all ? rank_read_number(&of_all) : number_after(text(trace, name), "MPI Rank ");
	struct process group = { .name = text(trace, name),
				 .host = host_of(trace, node),
				 .rank = rank,
				 .rank_index = NONE,
				 .is_accelerator = type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
				 .creator = find(trace, DEFINED_PROCESS, creator),
				 .device = text(trace, name),
				 .device_node = NONE };
	if (group.is_accelerator)
		describe_accelerator(trace, &group, find(trace, DEFINED_NODE, node));
	DEFINE(trace, DEFINED_PROCESS, self, &trace->processes, group);
	return DONE;
}

CALLBACK(LocationGroupProperty, OTF2_LocationGroupRef owner, OTF2_StringRef name, OTF2_Type type,
	 OTF2_AttributeValue value)
{
	struct trace *trace = data;
	uint32_t process = find(trace, DEFINED_PROCESS, owner);
	if (process == NONE || type != OTF2_TYPE_UINT64)
		return DONE;
	if (!strcmp(text(trace, name), PROPERTY_RANK) && value.uint64 <= MAX_RANK)
		trace->processes.items[process].rank = (int)value.uint64;
	else if (!strcmp(text(trace, name), PROPERTY_ALLOWED_CPUS) && value.uint64 <= UINT16_MAX)
		trace->processes.items[process].allowed_cpus = (uint32_t)value.uint64;
	return DONE;
}

CALLBACK(Location, OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType type,
	 uint64_t event_count, OTF2_LocationGroupRef group)
{
	struct trace *trace = data;
	if (find(trace, DEFINED_LOCATION, self) != NONE || self == OTF2_UNDEFINED_LOCATION)
		return DONE;
	if (find(trace, DEFINED_PROCESS, group) == NONE)
		DEFINE(trace, DEFINED_PROCESS, group, &trace->processes,
		       (struct process){ .name = "",
					 .host = "",
					 .rank = NO_RANK,
					 .rank_index = NONE,
					 .creator = NONE,
					 .device = "",
					 .device_node = NONE });
	/* OTF2 has no type for a device. */
	bool is_device = starts_with(text(trace, name), BLOCK_LOCATION_PREFIX "/dev/");
	if (is_device)
		type = OTF2_LOCATION_TYPE_UNKNOWN;
	int tid = number_after(text(trace, name), " (");
	if (tid < 0)
		tid = number_after(text(trace, name), THREAD_LOCATION_INFIX);
	struct location location = { .name = text(trace, name),
				     .type = type,
				     .process = find(trace, DEFINED_PROCESS, group),
				     .tid = tid < 0 ? 0 : tid,
				     .event_count = event_count,
				     .reference = self,
				     .is_block_device = is_device };
	if (type == OTF2_LOCATION_TYPE_CPU_THREAD && tid > 0)
		hash_map_put(&trace->references->threads_by_tid, location.process, (uint64_t)tid,
			     trace->locations.count + 1);
	DEFINE(trace, DEFINED_LOCATION, self, &trace->locations, location);
	return DONE;
}

/** EZTrace tells its ranks apart in no other way. */
static void define_ranks(struct trace *trace, uint32_t count, const uint64_t *locations)
{
	for (uint32_t i = (uint32_t)trace->ranks.count; i < count; i++) {
		uint32_t location = find(trace, DEFINED_LOCATION, locations[i]);
		array_append(&trace->ranks, location);
		if (location == NONE)
			continue;
		struct process *process =
			&trace->processes.items[trace->locations.items[location].process];
		process->rank_index = i;
		if (process->rank == NO_RANK)
			process->rank = (int)i;
	}
}

static void define_rank_group(struct trace *trace, OTF2_GroupRef self, struct rank_group group,
			      const uint64_t *members)
{
	group.members = xcalloc(group.size, sizeof(*group.members));
	for (uint32_t i = 0; i < group.size; i++)
		group.members[i] = (uint32_t)min_u64(members[i], NONE);
	DEFINE(trace, DEFINED_RANK_GROUP, self, &trace->references->rank_groups, group);
}

CALLBACK(Group, OTF2_GroupRef self, OTF2_StringRef name, OTF2_GroupType type,
	 OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t size, const uint64_t *members)
{
	struct trace *trace = data;
	struct references *references = trace->references;
	bool is_self = type == OTF2_GROUP_TYPE_COMM_SELF;
	if (paradigm == OTF2_PARADIGM_MPI && type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
		define_ranks(trace, size, members);
	else if (paradigm == OTF2_PARADIGM_MPI && (is_self || type == OTF2_GROUP_TYPE_COMM_GROUP))
		define_rank_group(
			trace, self,
			(struct rank_group){ .size = size,
					     .is_self = is_self,
					     .has_global_ranks =
						     flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS },
			members);
	if (paradigm == OTF2_PARADIGM_MPI ||
	    (type != OTF2_GROUP_TYPE_COMM_LOCATIONS && type != OTF2_GROUP_TYPE_COMM_GROUP))
		return DONE;
	uint32_t all = references->all_locations[paradigm];
	struct team ranks = all ? references->groups.items[all - 1] : (struct team){ 0 };
	struct team group = { size, xcalloc(size, sizeof(*group.locations)) };
	for (uint32_t i = 0; i < size; i++) {
		if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
			group.locations[i] = find(trace, DEFINED_LOCATION, members[i]);
		else
			group.locations[i] =
				members[i] < ranks.size ? ranks.locations[members[i]] : NONE;
	}
	DEFINE(trace, DEFINED_GROUP, self, &references->groups, group);
	if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
		references->all_locations[paradigm] = (uint32_t)references->groups.count;
	return DONE;
}

static void define_communicator(struct trace *trace, OTF2_CommRef self, const char *name,
				OTF2_GroupRef first, OTF2_GroupRef second)
{
	uint32_t groups[] = { find(trace, DEFINED_RANK_GROUP, first),
			      find(trace, DEFINED_RANK_GROUP, second) };
	struct communicator communicator = {
		.reference = self,
		.is_inter = groups[1] != NONE || starts_with(name, INTERCOMMUNICATOR_PREFIX)
	};
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		if (groups[i] != NONE)
			communicator.groups[i] = trace->references->rank_groups.items[groups[i]];
	}
	if (communicator.groups[0].is_self && !strcmp(name, SELF_NAME))
		trace->references->unpaired.self = self;
	if (groups[0] != NONE)
		DEFINE(trace, DEFINED_COMMUNICATOR, self, &trace->communicators, communicator);
}

CALLBACK(InterComm, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef first,
	 OTF2_GroupRef second, OTF2_CommRef common, OTF2_CommFlag flags)
{
	define_communicator(data, self, text(data, name), first, second);
	return DONE;
}

CALLBACK(RmaWin, OTF2_RmaWinRef self, OTF2_StringRef name, OTF2_CommRef reference,
	 OTF2_RmaWinFlag flags)
{
	/* Each has a communicator of its own here, as its fences are numbered apart. */
	struct trace *trace = data;
	uint32_t index = find(trace, DEFINED_COMMUNICATOR, reference);
	if (index == NONE)
		return DONE;
	struct communicator copy = trace->communicators.items[index];
	DEFINE(trace, DEFINED_WINDOW, self, &trace->communicators, copy);
	return DONE;
}

CALLBACK(Comm, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef members, OTF2_CommRef parent,
	 OTF2_CommFlag flags)
{
	struct trace *trace = data;
	define_communicator(trace, self, text(trace, name), members, OTF2_UNDEFINED_GROUP);
	uint32_t group = find(trace, DEFINED_GROUP, members);
	if (group != NONE && trace->references->groups.items[group].size)
		DEFINE(trace, DEFINED_TEAM, self, &trace->teams,
		       trace->references->groups.items[group]);
	return DONE;
}

CALLBACK(MetricMember, OTF2_MetricMemberRef self, OTF2_StringRef name, OTF2_StringRef description,
	 OTF2_MetricType type, OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
	 int64_t exponent, OTF2_StringRef unit)
{
	struct trace *trace = data;
	struct metric_member member = {
		{ text(trace, name), text(trace, description), text(trace, unit), .mode = mode },
		pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent),
	};
	DEFINE(trace, DEFINED_MEMBER, self, &trace->references->members, member);
	return DONE;
}

CALLBACK(MetricClass, OTF2_MetricRef self, uint8_t count, const OTF2_MetricMemberRef *members,
	 OTF2_MetricOccurrence occurrence, OTF2_RecorderKind recorder)
{
	struct trace *trace = data;
	struct references *references = trace->references;
	struct metric metric = { (uint32_t)references->metric_members.count, count, "",
				 .scope_location = NONE };
	for (uint8_t i = 0; i < count; i++) {
		uint32_t member = find(trace, DEFINED_MEMBER, members[i]);
		if (member == NONE)
			return DONE;
		array_append(&references->metric_members, member);
		if (!i && count == TOTALS_SIZE)
			metric.is_totals = !strcmp(references->members.items[member].series.name,
						   FIRST_TOTALS_METRIC);
	}
	trace->has_totals |= metric.is_totals;
	DEFINE(trace, DEFINED_METRIC, self, &references->metrics, metric);
	return DONE;
}

CALLBACK(MetricInstance, OTF2_MetricRef self, OTF2_MetricRef class, OTF2_LocationRef recorder,
	 OTF2_MetricScope kind, uint64_t scope)
{
	struct trace *trace = data;
	struct references *references = trace->references;
	uint32_t index = find(trace, DEFINED_METRIC, class);
	if (index == NONE)
		return DONE;
	struct metric metric = references->metrics.items[index];
	uint32_t location = find(trace, DEFINED_LOCATION, scope);
	uint32_t process = find(trace, DEFINED_PROCESS, scope);
	uint32_t node = find(trace, DEFINED_NODE, scope);
	if (kind == OTF2_SCOPE_LOCATION && location != NONE) {
		metric.scope = trace->locations.items[location].name;
		metric.scope_location = location;
	} else if (kind == OTF2_SCOPE_LOCATION_GROUP && process != NONE) {
		metric.scope = trace->processes.items[process].name;
	} else if (kind == OTF2_SCOPE_SYSTEM_TREE_NODE && node != NONE) {
		metric.scope = references->nodes.items[node].name;
	}
	DEFINE(trace, DEFINED_METRIC, self, &references->metrics, metric);
	return DONE;
}

CALLBACK(IoParadigm, OTF2_IoParadigmRef self, OTF2_StringRef id, OTF2_StringRef name,
	 OTF2_IoParadigmClass class, OTF2_IoParadigmFlag flags, uint8_t count,
	 const OTF2_IoParadigmProperty *properties, const OTF2_Type *types,
	 const OTF2_AttributeValue *values)
{
	uint32_t string = find(data, DEFINED_STRING, id);
	if (string != NONE)
		map(data, DEFINED_IO_PARADIGM, self, string);
	return DONE;
}

CALLBACK(IoRegularFile, OTF2_IoFileRef self, OTF2_StringRef name, OTF2_SystemTreeNodeRef scope)
{
	uint32_t file = implied_file(data, name);
	if (file != NONE)
		map(data, DEFINED_FILE, self, file);
	return DONE;
}

CALLBACK(IoHandle, OTF2_IoHandleRef self, OTF2_StringRef name, OTF2_IoFileRef reference,
	 OTF2_IoParadigmRef paradigm, OTF2_IoHandleFlag flags, OTF2_CommRef owners,
	 OTF2_IoHandleRef parent)
{
	struct trace *trace = data;
	uint32_t file = find(trace, DEFINED_FILE, reference);
	if (file == NONE)
		file = implied_file(trace, name);
	if (file == NONE)
		return DONE;
	uint32_t id = find(trace, DEFINED_IO_PARADIGM, paradigm);
	/* A program may open the same device as a file. */
	if (id != NONE && !strcmp(trace->references->strings.items[id], BLOCK_IO_PARADIGM)) {
		struct file device = { .path = trace->files.items[file].path,
				       .is_block_device = true };
		file = (uint32_t)trace->files.count;
		array_append(&trace->files, device);
	}
	map(trace, DEFINED_HANDLE, self, file);
	return DONE;
}

/* clang-format off */
#define DEFINITIONS(X)                                                                             \
	X(ClockProperties) X(String) X(Attribute) X(Region) X(SourceCodeLocation)                  \
	X(CallingContext) X(CallingContextProperty) X(InterruptGenerator) X(SystemTreeNode)        \
	X(LocationGroup) X(LocationGroupProperty) X(Location) X(Group) X(Comm) X(MetricMember)     \
	X(MetricClass) X(MetricInstance) X(IoParadigm) X(IoRegularFile) X(IoHandle)               \
	X(InterComm) X(RmaWin)
/* clang-format on */

OTF2_ErrorCode definitions_read(struct trace *trace)
{
	struct references *references = trace->references;
	references->ticks_per_second = NS_PER_S;
	for (size_t i = 0; i < COUNT_OF(known_attributes); i++)
		*attribute_at(trace, i) = OTF2_UNDEFINED_ATTRIBUTE;
	trace->sample_event = "";
	OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(references->reader);
	if (!reader)
		return OTF2_ERROR_FILE_INTERACTION;
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define LISTEN(name) OTF2_GlobalDefReaderCallbacks_Set##name##Callback(callbacks, on_##name);
	DEFINITIONS(LISTEN)
	OTF2_GlobalDefReaderCallbacks_SetIoDirectoryCallback(callbacks, on_IoRegularFile);
	OTF2_Reader_RegisterGlobalDefCallbacks(references->reader, reader, callbacks, trace);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	AUTO_FREE char *path = xasprintf("%s.def", trace->stem);
	uint64_t most = file_most_records(path), count = 0;
	OTF2_ErrorCode error =
		OTF2_Reader_ReadGlobalDefinitions(references->reader, reader, most + 1, &count);
	OTF2_Reader_CloseGlobalDefReader(references->reader, reader);
	return count > most ? OTF2_ERROR_INVALID_RECORD : error;
}
