/* From OTF2's records to events. One that refers to something undefined is left out. */
#include "otf2/records.h"

#include "otf2/mpi_records.h"

static uint16_t error_in(const struct batch *batch, const OTF2_AttributeList *attributes)
{
	OTF2_AttributeRef attribute = batch->trace->references->errno_attribute;
	int32_t error = 0;
	if (OTF2_AttributeList_TestAttributeByID(attributes, attribute))
		OTF2_AttributeList_GetInt32(attributes, attribute, &error);
	return (uint16_t)error;
}

static uint32_t file_in(const struct batch *batch, const OTF2_AttributeList *attributes)
{
	OTF2_AttributeRef attribute = batch->trace->references->path_attribute;
	OTF2_StringRef path;
	if (!OTF2_AttributeList_TestAttributeByID(attributes, attribute) ||
	    OTF2_AttributeList_GetStringRef(attributes, attribute, &path))
		return NONE;
	return path;
}

static uint64_t bytes_in(const struct batch *batch, const OTF2_AttributeList *attributes)
{
	return number_in(attributes, batch->trace->references->bytes_attribute);
}

static uint32_t context_in(const struct batch *batch, const OTF2_AttributeList *attributes,
			   OTF2_AttributeRef attribute)
{
	OTF2_CallingContextRef context;
	if (!OTF2_AttributeList_TestAttributeByID(attributes, attribute) ||
	    OTF2_AttributeList_GetCallingContextRef(attributes, attribute, &context))
		return NONE;
	return find(batch, DEFINED_CONTEXT, context);
}

TAKE(CallingContextEnter, OTF2_CallingContextRef reference, uint32_t distance)
{
	uint32_t context = find(batch, DEFINED_CONTEXT, reference);
	if (context == NONE)
		return;
	if (likely(!OTF2_AttributeList_GetNumberOfElements(attributes))) {
		batch_begin(batch, EVENT(ENTER, .id = context, .file = NONE));
		return;
	}
	const struct references *references = batch->trace->references;
	uint32_t file = file_in(batch, attributes);
	uint64_t period = number_in(attributes, references->period_attribute);
	uint64_t page = number_in(attributes, references->page_attribute);
	/* Its Leave then finds nothing open, and is left out. */
	if (page && period)
		batch_add(batch, EVENT(PAGE_FAULT, .id = context, .file = file, .period = period,
				       .page = page));
	else
		batch_begin(batch,
			    EVENT(ENTER, .id = context, .file = file,
				  .bytes = bytes_in(batch, attributes),
				  .look_period = (uint32_t)min_u64(period / NS_PER_US, UINT32_MAX),
				  .holder = context_in(batch, attributes,
						       references->holder_attribute) +
					    1));
}

TAKE(CallingContextLeave, OTF2_CallingContextRef reference)
{
	/* By its region, as a frame that has moved to another line leaves by another context. */
	uint32_t context = find(batch, DEFINED_CONTEXT, reference);
	if (context == NONE)
		return;
	struct event result = { 0 };
	if (unlikely(OTF2_AttributeList_GetNumberOfElements(attributes)))
		result = (struct event){
			.error = error_in(batch, attributes),
			.bytes = bytes_in(batch, attributes),
			.polled = number_in(attributes, batch->trace->references->polled_attribute)
		};
	batch_leave(batch, batch->trace->references->context_regions.items[context], &result);
}

/** Samples of another event than the trace's cannot be added to its own, and weigh nothing. */
static uint64_t period_of(const struct trace *trace, const struct generator *generator)
{
	if (!generator)
		return max_u64(trace->sample_period, 1);
	if (!trace->sample_period)
		return generator->weight;
	if (trace->sample_is_timed)
		return generator->is_timed ? generator->period : 0;
	return strcmp(generator->event, trace->sample_event) ? 0 : generator->period;
}

TAKE(CallingContextSample, OTF2_CallingContextRef reference, uint32_t distance,
     OTF2_InterruptGeneratorRef generator)
{
	uint32_t context = find(batch, DEFINED_CONTEXT, reference);
	uint32_t index = find(batch, DEFINED_GENERATOR, generator);
	const struct generator *known =
		index == NONE ? NULL : &batch->trace->references->generators.items[index];
	if (context != NONE)
		batch_add(batch, EVENT(SAMPLE, .id = context, .file = NONE,
				       .period = period_of(batch->trace, known),
				       .weight = known ? known->weight : 1));
}

static uint32_t defined_context_around(const struct batch *batch)
{
	for (size_t depth = batch->open.count; depth-- > 0;) {
		const struct event *open = &batch->open.items[depth];
		if (open->kind == EVENT_ENTER)
			return open->mode == PLAIN_ENTER ? NONE : open->id;
	}
	return NONE;
}

TAKE(Enter, OTF2_RegionRef reference)
{
	uint32_t region = find(batch, DEFINED_REGION, reference);
	if (region != NONE)
		batch_begin(batch, EVENT(ENTER, .id = region, .file = NONE, .mode = PLAIN_ENTER,
					 .tag = defined_context_around(batch) + 1));
}

TAKE(Leave, OTF2_RegionRef reference)
{
	uint32_t region = find(batch, DEFINED_REGION, reference);
	if (region != NONE)
		batch_leave(batch, region, NULL);
}

static double metric_value(OTF2_Type type, OTF2_MetricValue value)
{
	if (type == OTF2_TYPE_DOUBLE)
		return value.floating_point;
	return type == OTF2_TYPE_INT64 ? (double)value.signed_int : (double)value.unsigned_int;
}

static enum fold_operation operation_in(const struct batch *batch,
					const OTF2_AttributeList *attributes)
{
	const struct references *references = batch->trace->references;
	OTF2_StringRef name;
	if (!OTF2_AttributeList_TestAttributeByID(attributes, references->operation_attribute) ||
	    OTF2_AttributeList_GetStringRef(attributes, references->operation_attribute, &name))
		return FOLDED_REGION;
	uint32_t string = find(batch, DEFINED_STRING, name);
	for (enum fold_operation operation = 0; string != NONE && operation < FOLD_OPERATION_COUNT;
	     operation++) {
		if (!strcmp(references->strings.items[string], fold_operation_name(operation)))
			return operation;
	}
	return FOLDED_REGION;
}

static void take_totals(struct batch *batch, OTF2_AttributeList *attributes,
			const OTF2_MetricValue *values)
{
	const struct references *references = batch->trace->references;
	uint32_t context = context_in(batch, attributes, references->context_attribute);
	struct event_totals totals = { .interrupted = context_in(batch, attributes,
								 references->interrupted_attribute),
				       .operation = operation_in(batch, attributes) };
	for (size_t i = 0; i < TOTALS_SIZE; i++)
		totals.values[i] = values[i].unsigned_int;
	uint32_t receiver = NONE;
	take_attribute(attributes, references->receiver_attribute, &receiver);
	if (receiver < batch->trace->ranks.count)
		batch_add_totals(batch, EVENT(SENT_TOTALS, .peer = receiver), totals);
	else if (context != NONE)
		batch_add_totals(batch,
				 EVENT(TOTALS, .id = context, .file = file_in(batch, attributes)),
				 totals);
}

TAKE(Metric, OTF2_MetricRef reference, uint8_t count, const OTF2_Type *types,
     const OTF2_MetricValue *values)
{
	const struct references *references = batch->trace->references;
	uint32_t index = find(batch, DEFINED_METRIC, reference);
	if (index == NONE || references->metrics.items[index].member_count != count)
		return;
	if (references->metrics.items[index].is_totals) {
		take_totals(batch, attributes, values);
		return;
	}
	for (uint8_t i = 0; i < count; i++) {
		uint32_t member = references->metric_members
					  .items[references->metrics.items[index].first_member + i];
		double value = metric_value(types[i], values[i]);
		batch_add(batch, EVENT(METRIC, .id = index, .mode = i, .file = NONE,
				       .value = value * references->members.items[member].scale));
	}
}

/* This and ThreadEnd only bound a thread's time. */
TAKE(ThreadBegin, OTF2_CommRef contingent, uint64_t count)
{
}

TAKE(ThreadEnd, OTF2_CommRef contingent, uint64_t count)
{
}

TAKE(ThreadFork, OTF2_Paradigm paradigm, uint32_t requested)
{
	batch_begin(batch, EVENT(FORK, .file = NONE));
}

TAKE(ThreadJoin, OTF2_Paradigm paradigm)
{
	batch_end(batch, EVENT_FORK, NONE);
}

TAKE(ThreadTeamBegin, OTF2_CommRef reference)
{
	uint32_t team = find(batch, DEFINED_TEAM, reference);
	if (team != NONE)
		batch_begin(batch, EVENT(TEAM_BEGIN, .id = team, .file = NONE));
}

TAKE(ThreadTeamEnd, OTF2_CommRef reference)
{
	uint32_t team = find(batch, DEFINED_TEAM, reference);
	if (team != NONE)
		batch_end(batch, EVENT_TEAM_BEGIN, team);
}

TAKE(ThreadTaskCreate, OTF2_CommRef team, uint32_t creator, uint32_t number)
{
	batch_add(batch, EVENT(TASK_CREATE, .file = NONE));
}

TAKE(ThreadTaskComplete, OTF2_CommRef team, uint32_t creator, uint32_t number)
{
	batch_add(batch, EVENT(TASK_COMPLETE, .file = NONE));
}

TAKE(ThreadAcquireLock, OTF2_Paradigm paradigm, uint32_t lock, uint32_t order)
{
	batch_add(batch, EVENT(LOCK_ACQUIRE, .id = lock, .file = NONE));
}

TAKE(ThreadReleaseLock, OTF2_Paradigm paradigm, uint32_t lock, uint32_t order)
{
	batch_add(batch, EVENT(LOCK_RELEASE, .id = lock, .file = NONE));
}

static void add_io(struct batch *batch, struct event *event)
{
	event->file = find(batch, DEFINED_HANDLE, event->id);
	if (event->file != NONE)
		batch_add(batch, event);
}

TAKE(IoCreateHandle, OTF2_IoHandleRef handle, OTF2_IoAccessMode mode, OTF2_IoCreationFlag creation,
     OTF2_IoStatusFlag status)
{
	add_io(batch, EVENT(IO_OPEN, .id = handle));
}

TAKE(IoDestroyHandle, OTF2_IoHandleRef handle)
{
	add_io(batch, EVENT(IO_CLOSE, .id = handle));
}

TAKE(IoOperationBegin, OTF2_IoHandleRef handle, OTF2_IoOperationMode mode,
     OTF2_IoOperationFlag flags, uint64_t bytes, uint64_t match)
{
	add_io(batch, EVENT(IO_BEGIN, .id = handle, .mode = mode, .match = match,
			    .bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes));
}

TAKE(IoOperationComplete, OTF2_IoHandleRef handle, uint64_t bytes, uint64_t match)
{
	add_io(batch, EVENT(IO_COMPLETE, .id = handle, .match = match,
			    .error = error_in(batch, attributes),
			    .bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes));
}

TAKE(IoOperationCancelled, OTF2_IoHandleRef handle, uint64_t match)
{
	add_io(batch, EVENT(IO_CANCEL, .id = handle, .match = match));
}

#define REF(kind, reference) reference
#define DISTANCE(context, distance, is_enter) distance
#define LEFT(context) context
#define IGNORE(...)
#define READ(name, parameters, ...)                                                                \
	EVENT_CALLBACK(name, parameters)                                                           \
	{                                                                                          \
		if (!batch_advance(data, time))                                                    \
			return OTF2_CALLBACK_INTERRUPT;                                            \
		take_##name(data, attributes AND(__VA_ARGS__));                                    \
		return OTF2_CALLBACK_SUCCESS;                                                      \
	}
OTF2_EVENTS(READ, IGNORE)
OTF2_PAIRED_EVENTS(READ, READ)

static OTF2_EvtReaderCallbacks *callbacks;

static void create_callbacks(void)
{
	callbacks = OTF2_EvtReaderCallbacks_New();
	OTF2_EVENTS(SET_EVENT_CALLBACK, IGNORE)
	OTF2_PAIRED_EVENTS(SET_EVENT_CALLBACK, SET_EVENT_CALLBACK)
}

const OTF2_EvtReaderCallbacks *record_callbacks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, create_callbacks);
	return callbacks;
}
