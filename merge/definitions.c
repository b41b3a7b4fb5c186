/* Reads definitions as rows of words, in the order of OTF2's arguments, and writes them back. */
#include "merge/merge.h"

static void add_field(struct definitions *definitions, uint64_t field)
{
	array_append(&definitions->words, field);
	definitions->list.items[definitions->list.count - 1].count++;
}

static OTF2_CallbackCode add(struct definitions *definitions, enum kind kind, uint64_t self,
			     const uint64_t *fields, size_t count)
{
	array_append(&definitions->list,
		     (struct definition){ kind, self, definitions->words.count, 0 });
	for (size_t i = 0; i < count; i++)
		add_field(definitions, fields[i]);
	definitions->understood++;
	return OTF2_CALLBACK_SUCCESS;
}

#define ADD(kind, self, ...)                                                                       \
	add(definitions, kind, self, (const uint64_t[]){ __VA_ARGS__ },                            \
	    sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
#define UNPACK(...) __VA_ARGS__
/* A callback that adds nothing makes the input be refused. */
#define ON(name, parameters, ...)                                                                  \
	static OTF2_CallbackCode on_##name(void *data, UNPACK parameters)                          \
	{                                                                                          \
		struct definitions *definitions = data;                                            \
		__VA_ARGS__;                                                                       \
		return OTF2_CALLBACK_SUCCESS;                                                      \
	}

/* clang-format off */
ON(ClockProperties, (uint64_t resolution, uint64_t start, uint64_t length, uint64_t date),
   (void)date;
   definitions->resolution = resolution;
   definitions->start = start;
   definitions->length = length;
   definitions->understood++)
ON(String, (uint32_t self, const char *text),
   ADD(STRING, self, string_set_add(definitions->strings, text, strlen(text))))
ON(Attribute, (uint32_t self, uint32_t name, uint32_t description, OTF2_Type type),
   ADD(ATTRIBUTE, self, name, description, type))
ON(Parameter, (uint32_t self, uint32_t name, OTF2_ParameterType type),
   ADD(PARAMETER, self, name, type))
ON(SystemTreeNode, (uint32_t self, uint32_t name, uint32_t class, uint32_t parent),
   ADD(NODE, self, name, class, parent))
ON(SystemTreeNodeDomain, (uint32_t node, OTF2_SystemTreeDomain domain),
   ADD(NODE_DOMAIN, 0, node, domain))
ON(LocationGroup,
   (uint32_t self, uint32_t name, OTF2_LocationGroupType type, uint32_t node, uint32_t creator),
   ADD(PROCESS, self, name, type, node, creator))
ON(LocationGroupProperty,
   (uint32_t process, uint32_t name, OTF2_Type type, OTF2_AttributeValue value),
   if (type == OTF2_TYPE_UINT64) ADD(PROCESS_PROPERTY, 0, process, name, value.uint64))
ON(Location,
   (uint64_t self, uint32_t name, OTF2_LocationType type, uint64_t events, uint32_t process),
   ADD(LOCATION, self, name, type, events, process))
ON(Region,
   (uint32_t self, uint32_t name, uint32_t canonical, uint32_t description, OTF2_RegionRole role,
    OTF2_Paradigm paradigm, OTF2_RegionFlag flags, uint32_t file, uint32_t first, uint32_t last),
   ADD(REGION, self, name, canonical, description, role, paradigm, flags, file, first, last))
ON(SourceCodeLocation, (uint32_t self, uint32_t file, uint32_t line),
   ADD(SOURCE_LINE, self, file, line))
/* The last four fields await its instruction and the trait of its code. */
ON(CallingContext, (uint32_t self, uint32_t region, uint32_t line, uint32_t parent),
   ADD(CONTEXT, self, region, line, parent, UNDEFINED, UNDEFINED, UNDEFINED, UNDEFINED))
ON(CallingContextProperty,
   (uint32_t context, uint32_t name, OTF2_Type type, OTF2_AttributeValue value),
   if (type == OTF2_TYPE_STRING) ADD(CONTEXT_PROPERTY, 0, context, name, value.stringRef))
ON(InterruptGenerator,
   (uint32_t self, uint32_t name, OTF2_InterruptGeneratorMode mode, OTF2_Base base,
    int64_t exponent, uint64_t period),
   ADD(GENERATOR, self, name, mode, base, (uint64_t)exponent, period))
ON(MetricMember,
   (uint32_t self, uint32_t name, uint32_t description, OTF2_MetricType type, OTF2_MetricMode mode,
    OTF2_Type value_type, OTF2_Base base, int64_t exponent, uint32_t unit),
   ADD(MEMBER, self, name, description, type, mode, value_type, base, (uint64_t)exponent, unit))
ON(MetricClass,
   (uint32_t self, uint8_t count, const uint32_t *members, OTF2_MetricOccurrence occurrence,
    OTF2_RecorderKind recorder),
   ADD(METRIC, self, FORM_CLASS, occurrence, recorder);
   for (size_t i = 0; i < count; i++) add_field(definitions, members[i]))
ON(MetricInstance,
   (uint32_t self, uint32_t class, uint64_t recorder, OTF2_MetricScope scope, uint64_t node),
   if (scope == OTF2_SCOPE_SYSTEM_TREE_NODE)
	   ADD(METRIC, self, FORM_INSTANCE, class, recorder, node))
ON(Paradigm, (OTF2_Paradigm paradigm, uint32_t name, OTF2_ParadigmClass class),
   ADD(PARADIGM, 0, paradigm, name, class))
ON(Comm, (uint32_t self, uint32_t name, uint32_t group, uint32_t parent, OTF2_CommFlag flags),
   ADD(COMMUNICATOR, self, name, group, parent, flags))
ON(RmaWin, (uint32_t self, uint32_t name, uint32_t communicator, OTF2_RmaWinFlag flags),
   ADD(WINDOW, self, name, communicator, flags))
ON(IoParadigm,
   (OTF2_IoParadigmRef self, uint32_t id, uint32_t name, OTF2_IoParadigmClass class,
    OTF2_IoParadigmFlag flags, uint8_t count, const OTF2_IoParadigmProperty *properties,
    const OTF2_Type *types, const OTF2_AttributeValue *values),
   (void)properties, (void)types, (void)values;
   if (!count) ADD(IO_PARADIGM, self, id, name, class, flags))
ON(IoRegularFile, (uint32_t self, uint32_t name, uint32_t node),
   ADD(IO_FILE, self, name, node))
ON(IoHandle,
   (uint32_t self, uint32_t name, uint32_t file, OTF2_IoParadigmRef paradigm,
    OTF2_IoHandleFlag flags, uint32_t communicator, uint32_t parent),
   ADD(HANDLE, self, name, file, paradigm, flags, communicator, parent))
ON(IoPreCreatedHandleState, (uint32_t handle, OTF2_IoAccessMode mode, OTF2_IoStatusFlag flags),
   ADD(HANDLE_STATE, 0, handle, mode, flags))
/* clang-format on */

/*
 * Except for MPI, a paradigm's group lists all locations in order, so other groups' members are
 * locations. MPI's has a place for each rank, and those places are the same in all inputs.
 */
static OTF2_CallbackCode on_Group(void *definitions, uint32_t self, uint32_t name,
				  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
				  uint32_t count, const uint64_t *members)
{
	bool is_mpi = paradigm == OTF2_PARADIGM_MPI;
	bool lists_all = type == OTF2_GROUP_TYPE_COMM_LOCATIONS && !is_mpi;
	for (size_t i = 0; i < count; i++)
		lists_all &= members[i] == i;
	if (lists_all || is_mpi || type == OTF2_GROUP_TYPE_COMM_GROUP) {
		ADD(GROUP, self, name, type, paradigm, flags);
		for (size_t i = 0; i < count && !lists_all; i++)
			add_field(definitions, members[i]);
	}
	return OTF2_CALLBACK_SUCCESS;
}

/* clang-format off */
#define DEFINITIONS(X)                                                                             \
	X(ClockProperties) X(String) X(Attribute) X(Parameter) X(SystemTreeNode)                   \
	X(SystemTreeNodeDomain) X(LocationGroup) X(LocationGroupProperty) X(Location) X(Region)    \
	X(SourceCodeLocation) X(CallingContext) X(CallingContextProperty) X(InterruptGenerator)    \
	X(MetricMember) X(MetricClass) X(MetricInstance) X(Paradigm) X(Group) X(Comm)              \
	X(IoParadigm) X(IoRegularFile) X(IoHandle) X(IoPreCreatedHandleState) X(RmaWin)
/* clang-format on */

bool definitions_load(struct definitions *definitions, const struct input *input)
{
	OTF2_Reader *reader = input_open(input);
	if (!reader)
		return false;
	OTF2_GlobalDefReader *file = OTF2_Reader_GetGlobalDefReader(reader);
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define SET(name) OTF2_GlobalDefReaderCallbacks_Set##name##Callback(callbacks, on_##name);
	DEFINITIONS(SET)
	uint64_t count = 0, promised = 0;
	OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &promised);
	/* Asking for one more than promised bounds a damaged file. */
	bool whole = false;
	if (file && !OTF2_Reader_RegisterGlobalDefCallbacks(reader, file, callbacks, definitions))
		whole = !OTF2_Reader_ReadGlobalDefinitions(reader, file, promised + 1, &count);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	OTF2_Reader_Close(reader);
	if (!whole || count != promised)
		return input_refuse(input, "damaged definitions");
	if (count != definitions->understood)
		return input_refuse(input, "an unknown kind of definition");
	if (definitions->resolution != NS_PER_S)
		return input_refuse(input, "times that are not nanoseconds");
	return true;
}

/* OTF2 stores a number as its length and up to eight bytes. */
#define NUMBER_SIZE 9

#define WRITE(name, ...) OTF2_GlobalDefWriter_Write##name(writer, __VA_ARGS__)
#define BYTE(i) ((uint8_t)fields[i])
#define WORD(i) ((uint32_t)fields[i])

size_t largest_definition(const struct merge *merge)
{
	size_t size = NUMBER_SIZE * max_u64(merge->definitions[LOCATION].strings.count,
					    merge->rank_locations.count);
	array_for_each (string, &merge->definitions[STRING].strings)
		size = max_u64(size, string->size);
	return size;
}

static void write_metric(OTF2_GlobalDefWriter *writer, uint32_t self, const uint64_t *fields,
			 size_t count)
{
	if (fields[0] == FORM_INSTANCE) {
		WRITE(MetricInstance, self, WORD(1), fields[2], OTF2_SCOPE_SYSTEM_TREE_NODE,
		      fields[3]);
		return;
	}
	OTF2_MetricMemberRef members[UINT8_MAX];
	for (size_t i = 3; i < count; i++)
		members[i - 3] = WORD(i);
	WRITE(MetricClass, self, (uint8_t)(count - 3), members, BYTE(1), BYTE(2));
}

static void write_group(const struct merge *merge, OTF2_GlobalDefWriter *writer, uint32_t self,
			const uint64_t *fields, size_t count)
{
	const uint64_t *members = fields + 4;
	count -= 4;
	AUTO_FREE uint64_t *all = NULL;
	if (fields[1] == OTF2_GROUP_TYPE_COMM_LOCATIONS && fields[2] == OTF2_PARADIGM_MPI) {
		count = merge->rank_locations.count;
		members = merge->rank_locations.items;
	} else if (fields[1] == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
		count = merge->definitions[LOCATION].strings.count;
		members = all = xcalloc(count, sizeof(*all));
		for (size_t i = 0; i < count; i++)
			all[i] = i;
	}
	WRITE(Group, self, WORD(0), BYTE(1), BYTE(2), WORD(3), (uint32_t)count, members);
}

static OTF2_ErrorCode write_simple(OTF2_GlobalDefWriter *writer, enum kind kind, uint32_t self,
				   const uint64_t *fields)
{
	switch (kind) {
	case ATTRIBUTE:
		return WRITE(Attribute, self, WORD(0), WORD(1), BYTE(2));
	case PARAMETER:
		return WRITE(Parameter, self, WORD(0), BYTE(1));
	case NODE:
		return WRITE(SystemTreeNode, self, WORD(0), WORD(1), WORD(2));
	case NODE_DOMAIN:
		return WRITE(SystemTreeNodeDomain, WORD(0), BYTE(1));
	case PROCESS:
		return WRITE(LocationGroup, self, WORD(0), BYTE(1), WORD(2), WORD(3));
	case PROCESS_PROPERTY:
		return WRITE(LocationGroupProperty, WORD(0), WORD(1), OTF2_TYPE_UINT64,
			     (OTF2_AttributeValue){ .uint64 = fields[2] });
	case LOCATION:
		return WRITE(Location, self, WORD(0), BYTE(1), fields[2], WORD(3));
	case REGION:
		return WRITE(Region, self, WORD(0), WORD(1), WORD(2), BYTE(3), BYTE(4), WORD(5),
			     WORD(6), WORD(7), WORD(8));
	case SOURCE_LINE:
		return WRITE(SourceCodeLocation, self, WORD(0), WORD(1));
	case CONTEXT:
		return WRITE(CallingContext, self, WORD(0), WORD(1), WORD(2));
	case CONTEXT_PROPERTY:
		return WRITE(CallingContextProperty, WORD(0), WORD(1), OTF2_TYPE_STRING,
			     (OTF2_AttributeValue){ .stringRef = WORD(2) });
	case GENERATOR:
		return WRITE(InterruptGenerator, self, WORD(0), BYTE(1), BYTE(2),
			     (int64_t)fields[3], fields[4]);
	case MEMBER:
		return WRITE(MetricMember, self, WORD(0), WORD(1), BYTE(2), BYTE(3), BYTE(4),
			     BYTE(5), (int64_t)fields[6], WORD(7));
	case PARADIGM:
		return WRITE(Paradigm, BYTE(0), WORD(1), BYTE(2));
	case WINDOW:
		return WRITE(RmaWin, self, WORD(0), WORD(1), WORD(2));
	case COMMUNICATOR:
		return WRITE(Comm, self, WORD(0), WORD(1), WORD(2), WORD(3));
	case IO_PARADIGM:
		return WRITE(IoParadigm, (uint8_t)self, WORD(0), WORD(1), BYTE(2), WORD(3), 0, NULL,
			     NULL, NULL);
	case IO_FILE:
		return WRITE(IoRegularFile, self, WORD(0), WORD(1));
	case HANDLE:
		return WRITE(IoHandle, self, WORD(0), WORD(1), BYTE(2), WORD(3), WORD(4), WORD(5));
	case HANDLE_STATE:
		return WRITE(IoPreCreatedHandleState, WORD(0), BYTE(1), WORD(2));
	default:
		return OTF2_ERROR_INVALID_ARGUMENT;
	}
}

void write_definitions(const struct merge *merge, struct archive *archive)
{
	OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(archive->otf2);
	if (!writer) {
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
		return;
	}
	WRITE(ClockProperties, NS_PER_S, merge->start, merge->end - merge->start, merge->start);
	for (enum kind kind = STRING; kind < KINDS; kind++) {
		const struct string_set *set = &merge->definitions[kind];
		for (uint32_t i = 0; i < set->strings.count && !archive_failed(archive); i++) {
			const struct string *key = &set->strings.items[i];
			if (kind == STRING) {
				WRITE(String, i, key->text);
				continue;
			}
			const uint64_t *fields = (const uint64_t *)(const void *)key->text + 1;
			size_t count = key->size / sizeof(*fields) - 1;
			if (kind == METRIC)
				write_metric(writer, i, fields, count);
			else if (kind == GROUP)
				write_group(merge, writer, i, fields, count);
			else
				archive_fail(archive, write_simple(writer, kind, i, fields));
		}
	}
}
