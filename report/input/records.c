/* From OTF2's records to events. One that refers to something undefined is left out. */
#include "report/input/lane.h"

/* OTF2 dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define PARAMETERS(...) __VA_ARGS__

/** Defines a callback, whose body follows and has `lane` and `attributes`. */
#define RECORD(name, parameters, arguments)                                                        \
	static inline void take_##name(struct lane *lane, OTF2_AttributeList *attributes,          \
				       PARAMETERS parameters);                                     \
	static OTF2_CallbackCode on_##name(OTF2_LocationRef location, OTF2_TimeStamp time,         \
					   uint64_t position, void *lane,                          \
					   OTF2_AttributeList *attributes, PARAMETERS parameters)  \
	{                                                                                          \
		if (!lane_advance(lane, time))                                                     \
			return OTF2_CALLBACK_INTERRUPT;                                            \
		take_##name(lane, attributes, PARAMETERS arguments);                               \
		return OTF2_CALLBACK_SUCCESS;                                                      \
	}                                                                                          \
	static inline void take_##name(struct lane *lane, OTF2_AttributeList *attributes,          \
				       PARAMETERS parameters)

#define EVENT(name, ...) (&(struct event){ .kind = EVENT_##name, __VA_ARGS__ })

static uint32_t find(const struct lane *lane, enum definition_kind kind, uint64_t reference)
{
	return source_find(lane->trace->source, kind, reference);
}

static uint16_t error_in(const struct lane *lane, const OTF2_AttributeList *attributes)
{
	OTF2_AttributeRef attribute = lane->trace->source->errno_attribute;
	int32_t error = 0;
	if (OTF2_AttributeList_TestAttributeByID(attributes, attribute))
		OTF2_AttributeList_GetInt32(attributes, attribute, &error);
	return (uint16_t)error;
}

static uint32_t file_in(const struct lane *lane, const OTF2_AttributeList *attributes)
{
	OTF2_AttributeRef attribute = lane->trace->source->path_attribute;
	OTF2_StringRef path;
	if (!OTF2_AttributeList_TestAttributeByID(attributes, attribute) ||
	    OTF2_AttributeList_GetStringRef(attributes, attribute, &path))
		return NONE;
	return implied_file(lane->trace, path);
}

static uint64_t bytes_in(const struct lane *lane, const OTF2_AttributeList *attributes)
{
	OTF2_AttributeRef attribute = lane->trace->source->bytes_attribute;
	uint64_t bytes = 0;
	if (unlikely(lane->is_stream) &&
	    OTF2_AttributeList_TestAttributeByID(attributes, attribute))
		OTF2_AttributeList_GetUint64(attributes, attribute, &bytes);
	return bytes;
}

RECORD(CallingContextEnter, (OTF2_CallingContextRef reference, uint32_t distance),
       (reference, distance))
{
	uint32_t context = find(lane, DEFINED_CONTEXT, reference);
	if (context != NONE)
		lane_begin(lane, EVENT(ENTER, .id = context, .file = file_in(lane, attributes),
				       .bytes = bytes_in(lane, attributes)));
}

RECORD(CallingContextLeave, (OTF2_CallingContextRef reference), (reference))
{
	/* By its region, as a frame that has moved to another line leaves by another context. */
	uint32_t context = find(lane, DEFINED_CONTEXT, reference);
	if (context != NONE)
		lane_leave(lane, lane->trace->contexts.items[context].region,
			   error_in(lane, attributes));
}

/** Samples of another event than the trace's cannot be added to its own, and weigh nothing. */
static uint64_t period_of(const struct lane *lane, OTF2_InterruptGeneratorRef reference)
{
	const struct trace *trace = lane->trace;
	uint32_t index = find(lane, DEFINED_GENERATOR, reference);
	if (index == NONE || !trace->sample_period)
		return max_u64(trace->sample_period, 1);
	const struct generator *generator = &trace->source->generators.items[index];
	if (trace->sample_is_timed)
		return generator->is_timed ? generator->period : 0;
	return strcmp(generator->event, trace->sample_event) ? 0 : generator->period;
}

RECORD(CallingContextSample,
       (OTF2_CallingContextRef reference, uint32_t distance, OTF2_InterruptGeneratorRef generator),
       (reference, distance, generator))
{
	uint32_t context = find(lane, DEFINED_CONTEXT, reference);
	if (context != NONE)
		lane_add(lane, EVENT(SAMPLE, .id = context, .file = NONE,
				     .period = period_of(lane, generator)));
}

static uint32_t innermost_context(const struct lane *lane)
{
	for (size_t depth = lane->open.count; depth-- > 0;) {
		if (lane->open.items[depth].kind == EVENT_ENTER)
			return lane->open.items[depth].id;
	}
	return NONE;
}

RECORD(Enter, (OTF2_RegionRef reference), (reference))
{
	uint32_t region = find(lane, DEFINED_REGION, reference);
	if (region == NONE)
		return;
	uint32_t context = implied_context(lane->trace, innermost_context(lane), region);
	lane_begin(lane, EVENT(ENTER, .id = context, .file = NONE));
}

RECORD(Leave, (OTF2_RegionRef reference), (reference))
{
	uint32_t region = find(lane, DEFINED_REGION, reference);
	if (region != NONE)
		lane_leave(lane, region, 0);
}

RECORD(Metric,
       (OTF2_MetricRef reference, uint8_t count, const OTF2_Type *types,
	const OTF2_MetricValue *values),
       (reference, count, types, values))
{
	const struct source *source = lane->trace->source;
	uint32_t index = find(lane, DEFINED_METRIC, reference);
	if (index == NONE || source->metrics.items[index].member_count != count)
		return;
	uint32_t first = implied_first_series(lane->trace, lane->location, index);
	for (uint8_t i = 0; i < count; i++) {
		uint32_t member =
			source->metric_members.items[source->metrics.items[index].first_member + i];
		double value = types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
			       : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
							     : (double)values[i].unsigned_int;
		lane_add(lane, EVENT(METRIC, .id = first + i, .file = NONE,
				     .value = value * source->members.items[member].scale));
	}
}

/* This and ThreadEnd only bound a thread's time. */
RECORD(ThreadBegin, (OTF2_CommRef contingent, uint64_t count), (contingent, count))
{
}

RECORD(ThreadFork, (OTF2_Paradigm paradigm, uint32_t requested), (paradigm, requested))
{
	lane_begin(lane, EVENT(FORK, .file = NONE));
}

RECORD(ThreadJoin, (OTF2_Paradigm paradigm), (paradigm))
{
	lane_end(lane, EVENT_FORK, NONE);
}

RECORD(ThreadTeamBegin, (OTF2_CommRef reference), (reference))
{
	uint32_t team = find(lane, DEFINED_TEAM, reference);
	if (team != NONE)
		lane_begin(lane, EVENT(TEAM_BEGIN, .id = team, .file = NONE));
}

RECORD(ThreadTeamEnd, (OTF2_CommRef reference), (reference))
{
	uint32_t team = find(lane, DEFINED_TEAM, reference);
	if (team != NONE)
		lane_end(lane, EVENT_TEAM_BEGIN, team);
}

RECORD(ThreadTaskCreate, (OTF2_CommRef team, uint32_t creator, uint32_t number),
       (team, creator, number))
{
	lane_add(lane, EVENT(TASK_CREATE, .file = NONE));
}

RECORD(ThreadTaskComplete, (OTF2_CommRef team, uint32_t creator, uint32_t number),
       (team, creator, number))
{
	lane_add(lane, EVENT(TASK_COMPLETE, .file = NONE));
}

RECORD(ThreadAcquireLock, (OTF2_Paradigm paradigm, uint32_t lock, uint32_t order),
       (paradigm, lock, order))
{
	lane_add(lane, EVENT(LOCK_ACQUIRE, .id = lock, .file = NONE));
}

RECORD(ThreadReleaseLock, (OTF2_Paradigm paradigm, uint32_t lock, uint32_t order),
       (paradigm, lock, order))
{
	lane_add(lane, EVENT(LOCK_RELEASE, .id = lock, .file = NONE));
}

static void add_io(struct lane *lane, struct event *event)
{
	event->file = find(lane, DEFINED_HANDLE, event->id);
	if (event->file != NONE)
		lane_add(lane, event);
}

RECORD(IoCreateHandle,
       (OTF2_IoHandleRef handle, OTF2_IoAccessMode mode, OTF2_IoCreationFlag creation,
	OTF2_IoStatusFlag status),
       (handle, mode, creation, status))
{
	add_io(lane, EVENT(IO_OPEN, .id = handle));
}

RECORD(IoDestroyHandle, (OTF2_IoHandleRef handle), (handle))
{
	add_io(lane, EVENT(IO_CLOSE, .id = handle));
}

RECORD(IoOperationBegin,
       (OTF2_IoHandleRef handle, OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags,
	uint64_t bytes, uint64_t match),
       (handle, mode, flags, bytes, match))
{
	add_io(lane, EVENT(IO_BEGIN, .id = handle, .mode = mode, .match = match,
			   .bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes));
}

RECORD(IoOperationComplete, (OTF2_IoHandleRef handle, uint64_t bytes, uint64_t match),
       (handle, bytes, match))
{
	add_io(lane,
	       EVENT(IO_COMPLETE, .id = handle, .match = match, .error = error_in(lane, attributes),
		     .bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes));
}

RECORD(IoOperationCancelled, (OTF2_IoHandleRef handle, uint64_t match), (handle, match))
{
	add_io(lane, EVENT(IO_CANCEL, .id = handle, .match = match));
}

const OTF2_EvtReaderCallbacks *record_callbacks(void)
{
	static OTF2_EvtReaderCallbacks *callbacks;
	if (callbacks)
		return callbacks;
	callbacks = OTF2_EvtReaderCallbacks_New();
#define LISTEN(name) OTF2_EvtReaderCallbacks_Set##name##Callback(callbacks, on_##name)
	LISTEN(CallingContextEnter), LISTEN(CallingContextLeave), LISTEN(CallingContextSample);
	LISTEN(Enter), LISTEN(Leave), LISTEN(Metric), LISTEN(ThreadBegin);
	OTF2_EvtReaderCallbacks_SetThreadEndCallback(callbacks, on_ThreadBegin);
	LISTEN(ThreadFork), LISTEN(ThreadJoin), LISTEN(ThreadTeamBegin), LISTEN(ThreadTeamEnd);
	LISTEN(ThreadTaskCreate), LISTEN(ThreadTaskComplete);
	LISTEN(ThreadAcquireLock), LISTEN(ThreadReleaseLock);
	LISTEN(IoCreateHandle), LISTEN(IoDestroyHandle), LISTEN(IoOperationBegin);
	LISTEN(IoOperationComplete), LISTEN(IoOperationCancelled);
	return callbacks;
}
