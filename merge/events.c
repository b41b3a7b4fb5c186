/* Copies events, one location at a time, with new references and times. */
#include "merge/merge.h"
#include "otf2/event_list.h"

struct copier {
	const struct merge *merge;
	const struct input *input;
	struct archive *archive;
	OTF2_EvtWriter *writer;
	OTF2_AttributeList *attributes;
	struct clock_cursor cursor;
	size_t *next_pairing; /**< In the input's list of what is unpaired. */
	uint64_t time, copied;
	uint32_t context; /**< Where unwind distances start. Followed only if call paths are cut. */
	const char *fault;
	bool write_failed;
};

static uint32_t translate(struct copier *copier, enum kind kind, uint64_t reference)
{
	if (reference != UNDEFINED && !input_translate(copier->input, kind, &reference))
		copier->fault = "an event that refers to something undefined";
	return (uint32_t)reference;
}

static void begin(struct copier *copier, uint64_t time, const OTF2_AttributeList *attributes)
{
	copier->time = max_u64(copier->time, merged_time(copier->input, &copier->cursor, time));
	uint32_t count = OTF2_AttributeList_GetNumberOfElements(attributes);
	for (uint32_t i = 0; i < count; i++) {
		OTF2_AttributeRef attribute;
		OTF2_Type type;
		OTF2_AttributeValue value;
		OTF2_AttributeList_GetAttributeByIndex(attributes, i, &attribute, &type, &value);
		if (type == OTF2_TYPE_STRING)
			value.stringRef = translate(copier, STRING, value.stringRef);
		else if (type == OTF2_TYPE_CALLING_CONTEXT)
			value.callingContextRef =
				translate(copier, CONTEXT, value.callingContextRef);
		else if (type == OTF2_TYPE_COMM)
			value.commRef = translate(copier, COMMUNICATOR, value.commRef);
		else if (type > OTF2_TYPE_DOUBLE)
			copier->fault = "an unknown kind of attribute";
		OTF2_AttributeList_AddAttribute(
			copier->attributes, translate(copier, ATTRIBUTE, attribute), type, value);
	}
}

static OTF2_CallbackCode end(struct copier *copier)
{
	copier->copied++;
	copier->write_failed = archive_failed(copier->archive);
	return copier->fault || copier->write_failed ? OTF2_CALLBACK_INTERRUPT
						     : OTF2_CALLBACK_SUCCESS;
}

static uint32_t distance_to(struct copier *copier, uint32_t reference, uint32_t distance,
			    bool is_entered)
{
	const struct merge *merge = copier->merge;
	uint32_t context = translate(copier, CONTEXT, reference);
	if (likely(!merge->has_cut_call_paths) || context >= merge->tree.count)
		return distance;
	uint32_t previous = copier->context;
	copier->context = context;
	/* The entered context itself is always new. */
	if (is_entered)
		return contexts_distance(merge, previous, merge->tree.items[context].parent) + 1;
	return contexts_distance(merge, previous, context);
}

static uint32_t leave(struct copier *copier, uint32_t reference)
{
	const struct merge *merge = copier->merge;
	uint32_t context = translate(copier, CONTEXT, reference);
	if (unlikely(merge->has_cut_call_paths) && context < merge->tree.count)
		copier->context = merge->tree.items[context].parent;
	return context;
}

static bool is_unpaired(struct copier *copier)
{
	size_t index = (*copier->next_pairing)++;
	if (index < copier->input->unpaired.count)
		return copier->input->unpaired.items[index];
	copier->fault = "an MPI event without MPI's definitions";
	return false;
}

static void pair_message(struct copier *copier, OTF2_AttributeList *attributes, bool is_sent,
			 uint32_t *tag)
{
	const struct unpaired_references *references = copier->input->mpi_references.items;
	bool hides = is_unpaired(copier);
	if (!copier->fault)
		take_attribute(attributes, references->tag, tag);
	if (hides)
		hide_tag(references, attributes, tag,
			 is_sent ? UNPAIRED_SEND_TAG : UNPAIRED_RECEIVE_TAG);
}

static void pair_collective(struct copier *copier, OTF2_AttributeList *attributes,
			    OTF2_CommRef *communicator, uint32_t *root)
{
	const struct unpaired_references *references = copier->input->mpi_references.items;
	bool hides = is_unpaired(copier);
	if (copier->fault)
		return;
	take_attribute(attributes, references->communicator, communicator);
	take_attribute(attributes, references->root, root);
	if (hides)
		hide_communicator(references, attributes, communicator, root);
}

#define REF(kind, reference) translate(copier, kind, reference)
#define DISTANCE(context, distance, is_enter) distance_to(copier, context, distance, is_enter)
#define LEFT(context) leave(copier, context)
#define COPY_AFTER(preparation, name, parameters, ...)                                             \
	EVENT_CALLBACK(name, parameters)                                                           \
	{                                                                                          \
		struct copier *copier = data;                                                      \
		preparation;                                                                       \
		begin(copier, time, attributes);                                                   \
		OTF2_EvtWriter_##name(copier->writer, copier->attributes,                          \
				      copier->time AND(__VA_ARGS__));                              \
		return end(copier);                                                                \
	}
#define COPY(...) COPY_AFTER((void)0, __VA_ARGS__)
enum {
	IS_SEND_MpiRecv = 0,
	IS_SEND_MpiIrecv = 0,
	IS_SEND_MpiSend = 1,
	IS_SEND_MpiIsend = 1
};
#define COPY_MESSAGE(name, ...)                                                                    \
	COPY_AFTER((pair_message(copier, attributes, IS_SEND_##name, &tag),                        \
		    comm = REF(COMMUNICATOR, comm)),                                               \
		   name, __VA_ARGS__)
#define COPY_COLLECTIVE(...)                                                                       \
	COPY_AFTER((pair_collective(copier, attributes, &comm, &root),                             \
		    comm = REF(COMMUNICATOR, comm)),                                               \
		   __VA_ARGS__)
OTF2_EVENTS(COPY, COPY)
OTF2_PAIRED_EVENTS(COPY_MESSAGE, COPY_COLLECTIVE)

static void read_location(struct copier *copier, OTF2_Reader *reader,
			  const struct input_location *location)
{
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
	OTF2_EVENTS(SET_EVENT_CALLBACK, SET_EVENT_CALLBACK)
	OTF2_PAIRED_EVENTS(SET_EVENT_CALLBACK, SET_EVENT_CALLBACK)
	OTF2_EvtReader *file = OTF2_Reader_GetEvtReader(reader, location->reference);
	uint64_t count = 0;
	/* Asking for one more than promised shows a surplus, and bounds a damaged file. */
	bool whole = false;
	if (file && !OTF2_Reader_RegisterEvtCallbacks(reader, file, callbacks, copier))
		whole = !OTF2_Reader_ReadLocalEvents(reader, file, location->events + 1, &count);
	OTF2_EvtReaderCallbacks_Delete(callbacks);
	if (file)
		OTF2_Reader_CloseEvtReader(reader, file);
	/* Errors of reading reach the archive too. One of writing has interrupted a callback. */
	if (copier->fault || copier->write_failed)
		return;
	if (!whole || count != location->events)
		copier->fault = "damaged events";
	else if (count != copier->copied)
		copier->fault = "an unknown kind of event";
}

static bool copy_location(const struct merge *merge, const struct input *input,
			  struct archive *archive, OTF2_Reader *reader,
			  const struct input_location *location, size_t *next_pairing)
{
	uint64_t merged = location->reference;
	input_translate(input, LOCATION, &merged);
	struct copier copier = { .merge = merge,
				 .input = input,
				 .context = NONE,
				 .next_pairing = next_pairing,
				 .archive = archive,
				 .writer = OTF2_Archive_GetEvtWriter(archive->otf2, merged) };
	if (!copier.writer) {
		archive_fail(archive, OTF2_ERROR_FILE_INTERACTION);
		return true;
	}
	copier.attributes = OTF2_AttributeList_New();
	if (location->events)
		read_location(&copier, reader, location);
	OTF2_AttributeList_Delete(copier.attributes);
	if (copier.fault)
		return input_refuse(input, copier.fault);
	if (!archive_failed(archive))
		OTF2_Archive_CloseEvtWriter(archive->otf2, copier.writer);
	if (!archive_failed(archive))
		archive_write_local_definitions(archive, merged);
	return true;
}

bool copy_events(const struct merge *merge, const struct input *input, struct archive *archive)
{
	OTF2_Reader *reader = input_open(input);
	if (!reader)
		return false;
	array_for_each (location, &input->locations)
		OTF2_Reader_SelectLocation(reader, location->reference);
	OTF2_Reader_OpenEvtFiles(reader);
	bool usable = true;
	size_t next_pairing = 0;
	for (size_t i = 0; i < input->locations.count && usable && !archive_failed(archive); i++)
		usable = copy_location(merge, input, archive, reader, &input->locations.items[i],
				       &next_pairing);
	OTF2_Reader_Close(reader);
	return usable;
}
