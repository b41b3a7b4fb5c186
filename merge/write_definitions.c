/* Writes the unified definitions. Their fields are in the order of read_definitions.c. */
#include "merge/merge.h"

/* OTF2 stores a number as its length and up to eight bytes. */
#define NUMBER_SIZE 9

#define WRITE(name, ...) OTF2_GlobalDefWriter_Write##name(writer, __VA_ARGS__)
#define BYTE(i) ((uint8_t)fields[i])
#define WORD(i) ((uint32_t)fields[i])

size_t largest_definition(const struct merge *merge)
{
	size_t size = NUMBER_SIZE * merge->definitions[LOCATION].strings.count;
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
	if (fields[1] == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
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
