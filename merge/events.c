/* Copies events, one location at a time, with new references and times. */
#include "merge/contexts.h"

struct copier {
	const struct merge *merge;
	const struct input *input;
	struct archive *archive;
	OTF2_EvtWriter *writer;
	OTF2_AttributeList *attributes;
	size_t cursor;
	uint64_t time, copied;
	uint32_t context; /**< That unwind distances start from. Followed only if paths are cut. */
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
	copier->time = max_u64(copier->time,
			       alignment_apply(&copier->input->alignment, &copier->cursor, time));
	uint32_t count = OTF2_AttributeList_GetNumberOfElements(attributes);
	for (uint32_t i = 0; i < count; i++) {
		OTF2_AttributeRef attribute;
		OTF2_Type type;
		OTF2_AttributeValue value;
		OTF2_AttributeList_GetAttributeByIndex(attributes, i, &attribute, &type, &value);
		if (type == OTF2_TYPE_STRING)
			value.stringRef = translate(copier, STRING, value.stringRef);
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
	if (likely(!merge->has_cut_paths) || context >= merge->tree.count)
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
	if (unlikely(merge->has_cut_paths) && context < merge->tree.count)
		copier->context = merge->tree.items[context].parent;
	return context;
}

#define NEW(kind, reference) translate(copier, kind, reference)
/* clang-format off */
/* Each kind's parameters, and what is written for them. */
#define EVENTS(X)                                                                                  \
	X(CallingContextEnter, (uint32_t context, uint32_t distance),                              \
	  NEW(CONTEXT, context), distance_to(copier, context, distance, true))                     \
	X(CallingContextLeave, (uint32_t context), leave(copier, context))                         \
	X(CallingContextSample, (uint32_t context, uint32_t distance, uint32_t generator),         \
	  NEW(CONTEXT, context), distance_to(copier, context, distance, false),                    \
	  NEW(GENERATOR, generator))                                                               \
	X(Metric,                                                                                  \
	  (uint32_t metric, uint8_t count, const OTF2_Type *types, const OTF2_MetricValue *values),\
	  NEW(METRIC, metric), count, types, values)                                               \
	X(ParameterUnsignedInt, (uint32_t parameter, uint64_t value),                              \
	  NEW(PARAMETER, parameter), value)                                                        \
	X(ThreadBegin, (uint32_t threads, uint64_t number), NEW(COMMUNICATOR, threads), number)    \
	X(ThreadEnd, (uint32_t threads, uint64_t number), NEW(COMMUNICATOR, threads), number)      \
	X(ThreadFork, (OTF2_Paradigm model, uint32_t threads), model, threads)                     \
	X(ThreadJoin, (OTF2_Paradigm model), model)                                                \
	X(ThreadTeamBegin, (uint32_t team), NEW(COMMUNICATOR, team))                               \
	X(ThreadTeamEnd, (uint32_t team), NEW(COMMUNICATOR, team))                                 \
	X(ThreadAcquireLock, (OTF2_Paradigm model, uint32_t lock, uint32_t order),                 \
	  model, lock, order)                                                                      \
	X(ThreadReleaseLock, (OTF2_Paradigm model, uint32_t lock, uint32_t order),                 \
	  model, lock, order)                                                                      \
	X(ThreadTaskCreate, (uint32_t team, uint32_t creator, uint32_t number),                    \
	  NEW(COMMUNICATOR, team), creator, number)                                                \
	X(ThreadTaskSwitch, (uint32_t team, uint32_t creator, uint32_t number),                    \
	  NEW(COMMUNICATOR, team), creator, number)                                                \
	X(ThreadTaskComplete, (uint32_t team, uint32_t creator, uint32_t number),                  \
	  NEW(COMMUNICATOR, team), creator, number)                                                \
	X(IoCreateHandle,                                                                          \
	  (uint32_t handle, OTF2_IoAccessMode mode, OTF2_IoCreationFlag creation,                  \
	   OTF2_IoStatusFlag status),                                                              \
	  NEW(HANDLE, handle), mode, creation, status)                                             \
	X(IoDestroyHandle, (uint32_t handle), NEW(HANDLE, handle))                                 \
	X(IoDuplicateHandle, (uint32_t handle, uint32_t copy, OTF2_IoStatusFlag status),           \
	  NEW(HANDLE, handle), NEW(HANDLE, copy), status)                                          \
	X(IoSeek, (uint32_t handle, int64_t request, OTF2_IoSeekOption whence, uint64_t result),   \
	  NEW(HANDLE, handle), request, whence, result)                                            \
	X(IoDeleteFile, (OTF2_IoParadigmRef paradigm, uint32_t file),                              \
	  (uint8_t)NEW(IO_PARADIGM, paradigm), NEW(IO_FILE, file))                                 \
	X(IoOperationBegin,                                                                        \
	  (uint32_t handle, OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags, uint64_t bytes, \
	   uint64_t id),                                                                           \
	  NEW(HANDLE, handle), mode, flags, bytes, id)                                             \
	X(IoOperationIssued, (uint32_t handle, uint64_t id), NEW(HANDLE, handle), id)              \
	X(IoOperationComplete, (uint32_t handle, uint64_t bytes, uint64_t id),                     \
	  NEW(HANDLE, handle), bytes, id)                                                          \
	X(IoOperationCancelled, (uint32_t handle, uint64_t id), NEW(HANDLE, handle), id)
/* clang-format on */

#define UNPACK(...) __VA_ARGS__
#define DEFINE_CALLBACK(name, parameters, ...)                                                     \
	static OTF2_CallbackCode on_##name(OTF2_LocationRef location, OTF2_TimeStamp time,         \
					   uint64_t position, void *data,                          \
					   OTF2_AttributeList *attributes, UNPACK parameters)      \
	{                                                                                          \
		(void)location, (void)position;                                                    \
		struct copier *copier = data;                                                      \
		begin(copier, time, attributes);                                                   \
		OTF2_EvtWriter_##name(copier->writer, copier->attributes, copier->time,            \
				      __VA_ARGS__);                                                \
		return end(copier);                                                                \
	}
EVENTS(DEFINE_CALLBACK)

static void read_location(struct copier *copier, OTF2_Reader *reader,
			  const struct input_location *location)
{
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
#define SET_CALLBACK(name, ...) OTF2_EvtReaderCallbacks_Set##name##Callback(callbacks, on_##name);
	EVENTS(SET_CALLBACK)
	OTF2_EvtReader *file = OTF2_Reader_GetEvtReader(reader, location->reference);
	uint64_t count = 0;
	/* One more than promised shows a surplus, and ends the reading of a damaged file. */
	bool whole = file && !OTF2_Reader_RegisterEvtCallbacks(reader, file, callbacks, copier) &&
		     !OTF2_Reader_ReadLocalEvents(reader, file, location->events + 1, &count);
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
			  const struct input_location *location)
{
	uint64_t merged = location->reference;
	input_translate(input, LOCATION, &merged);
	struct copier copier = { .merge = merge,
				 .input = input,
				 .context = NONE,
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
	for (size_t i = 0; i < input->locations.count && usable && !archive_failed(archive); i++)
		usable = copy_location(merge, input, archive, reader, &input->locations.items[i]);
	OTF2_Reader_Close(reader);
	return usable;
}
