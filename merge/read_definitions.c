/* Reads an input's definitions as rows of words, in the order of OTF2's arguments. */
#include "merge/merge.h"

struct loader {
	struct definitions *definitions;
	struct string_set *strings;
	uint64_t understood;
};

static void add_field(struct loader *loader, uint64_t field)
{
	struct definitions *definitions = loader->definitions;
	array_append(&definitions->words, field);
	definitions->list.items[definitions->list.count - 1].count++;
}

static OTF2_CallbackCode add(struct loader *loader, enum kind kind, uint64_t self,
			     const uint64_t *fields, size_t count)
{
	struct definitions *definitions = loader->definitions;
	array_append(&definitions->list,
		     (struct definition){ kind, self, definitions->words.count, 0 });
	for (size_t i = 0; i < count; i++)
		add_field(loader, fields[i]);
	loader->understood++;
	return OTF2_CALLBACK_SUCCESS;
}

#define ADD(kind, self, ...)                                                                       \
	add(loader, kind, self, (const uint64_t[]){ __VA_ARGS__ },                                 \
	    sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
#define UNPACK(...) __VA_ARGS__
/* A callback that adds nothing makes the input be refused. */
#define ON(name, parameters, ...)                                                                  \
	static OTF2_CallbackCode on_##name(void *data, UNPACK parameters)                          \
	{                                                                                          \
		struct loader *loader = data;                                                      \
		__VA_ARGS__;                                                                       \
		return OTF2_CALLBACK_SUCCESS;                                                      \
	}

/* clang-format off */
ON(ClockProperties, (uint64_t resolution, uint64_t start, uint64_t length, uint64_t date),
   (void)date;
   loader->definitions->resolution = resolution;
   loader->definitions->start = start;
   loader->definitions->length = length;
   loader->understood++)
ON(String, (uint32_t self, const char *text),
   ADD(STRING, self, string_set_add(loader->strings, text, strlen(text))))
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
/* The last two fields await its property. */
ON(CallingContext, (uint32_t self, uint32_t region, uint32_t line, uint32_t parent),
   ADD(CONTEXT, self, region, line, parent, UNDEFINED, UNDEFINED))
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
   for (size_t i = 0; i < count; i++) add_field(loader, members[i]))
ON(MetricInstance,
   (uint32_t self, uint32_t class, uint64_t recorder, OTF2_MetricScope scope, uint64_t node),
   if (scope == OTF2_SCOPE_SYSTEM_TREE_NODE)
	   ADD(METRIC, self, FORM_INSTANCE, class, recorder, node))
ON(Paradigm, (OTF2_Paradigm paradigm, uint32_t name, OTF2_ParadigmClass class),
   ADD(PARADIGM, 0, paradigm, name, class))
ON(Comm, (uint32_t self, uint32_t name, uint32_t group, uint32_t parent, OTF2_CommFlag flags),
   ADD(COMMUNICATOR, self, name, group, parent, flags))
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

/* A paradigm's group lists all locations in order, so other groups' members are locations. */
static OTF2_CallbackCode on_Group(void *loader, uint32_t self, uint32_t name, OTF2_GroupType type,
				  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count,
				  const uint64_t *members)
{
	bool lists_all = type == OTF2_GROUP_TYPE_COMM_LOCATIONS;
	for (size_t i = 0; i < count; i++)
		lists_all &= members[i] == i;
	if (lists_all || type == OTF2_GROUP_TYPE_COMM_GROUP) {
		ADD(GROUP, self, name, type, paradigm, flags);
		for (size_t i = 0; i < count && !lists_all; i++)
			add_field(loader, members[i]);
	}
	return OTF2_CALLBACK_SUCCESS;
}

/* clang-format off */
#define DEFINITIONS(X)                                                                             \
	X(ClockProperties) X(String) X(Attribute) X(Parameter) X(SystemTreeNode)                   \
	X(SystemTreeNodeDomain) X(LocationGroup) X(LocationGroupProperty) X(Location) X(Region)    \
	X(SourceCodeLocation) X(CallingContext) X(CallingContextProperty) X(InterruptGenerator)    \
	X(MetricMember) X(MetricClass) X(MetricInstance) X(Paradigm) X(Group) X(Comm)              \
	X(IoParadigm) X(IoRegularFile) X(IoHandle) X(IoPreCreatedHandleState)
/* clang-format on */

static OTF2_GlobalDefReaderCallbacks *new_callbacks(void)
{
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define SET(name) OTF2_GlobalDefReaderCallbacks_Set##name##Callback(callbacks, on_##name);
	DEFINITIONS(SET)
	return callbacks;
}

bool definitions_load(struct definitions *definitions, const struct input *input,
		      struct string_set *strings)
{
	OTF2_Reader *reader = input_open(input);
	if (!reader)
		return false;
	struct loader loader = { definitions, strings, 0 };
	OTF2_GlobalDefReader *file = OTF2_Reader_GetGlobalDefReader(reader);
	OTF2_GlobalDefReaderCallbacks *callbacks = new_callbacks();
	uint64_t count = 0, promised = 0;
	OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &promised);
	/* Asking for one more than promised bounds a damaged file. */
	bool whole = false;
	if (file && !OTF2_Reader_RegisterGlobalDefCallbacks(reader, file, callbacks, &loader))
		whole = !OTF2_Reader_ReadGlobalDefinitions(reader, file, promised + 1, &count);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	OTF2_Reader_Close(reader);
	if (!whole || count != promised)
		return input_refuse(input, "damaged definitions");
	if (count != loader.understood)
		return input_refuse(input, "an unknown kind of definition");
	if (definitions->resolution != NS_PER_S)
		return input_refuse(input, "times that are not nanoseconds");
	return true;
}
