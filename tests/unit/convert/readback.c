#include "tests/unit/convert/readback.h"

#include <inttypes.h>
#include <otf2/otf2.h>

#include "tests/unit/unit.h"

#define NONE UINT32_MAX
#define FORK_MARK (NONE - 1)
#define UNUSED __attribute__((unused))
#define EVENT                                                                                      \
	UNUSED OTF2_LocationRef location, OTF2_TimeStamp time, UNUSED uint64_t position,           \
		void *data, OTF2_AttributeList *attributes

struct context {
	uint32_t region, line, parent;
};

struct state {
	struct readback result;
	FILE *events, *definitions;
	uint64_t start, end;
	ARRAY(char *) strings;
	ARRAY(uint32_t) region_names, lines;
	ARRAY(struct context) contexts;
	ARRAY(uint64_t) event_counts;
	int64_t pending_operations;
	/* Of the location being read. */
	ARRAY(uint32_t) entered, constructs;
	uint32_t current;
	uint64_t time;
	bool running;
};

static const char *text(const struct state *state, uint32_t string)
{
	assert_true(string < state->strings.count);
	return state->strings.items[string];
}

static OTF2_CallbackCode on_clock(void *data, UNUSED uint64_t resolution, uint64_t start,
				  uint64_t length, UNUSED uint64_t wall_time)
{
	struct state *state = data;
	state->start = start;
	state->end = start + length;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef self, const char *string)
{
	struct state *state = data;
	assert_int_equal(self, state->strings.count);
	array_append(&state->strings, xstrdup(string));
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_node(void *data, uint32_t self, uint32_t name, UNUSED uint32_t class,
				 uint32_t parent)
{
	struct state *state = data;
	fprintf(state->definitions, "node %u in %d: %s\n", self, (int)parent, text(state, name));
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, uint32_t name,
				     UNUSED OTF2_LocationType type, uint64_t events, uint32_t group)
{
	struct state *state = data;
	assert_int_equal(self, state->event_counts.count);
	array_append(&state->event_counts, events);
	fprintf(state->definitions, "location in %u: %s\n", group, text(state, name));
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_file(void *data, UNUSED uint32_t self, uint32_t name,
				 UNUSED uint32_t scope)
{
	struct state *state = data;
	fprintf(state->definitions, "file %s\n", text(state, name));
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_group(void *data, UNUSED uint32_t self, uint32_t name,
				  OTF2_GroupType type, UNUSED OTF2_Paradigm paradigm,
				  UNUSED OTF2_GroupFlag flags, uint32_t count,
				  const uint64_t *members)
{
	struct state *state = data;
	if (type != OTF2_GROUP_TYPE_COMM_GROUP)
		return OTF2_CALLBACK_SUCCESS;
	fprintf(state->definitions, "group %s:", text(state, name));
	for (uint32_t i = 0; i < count; i++)
		fprintf(state->definitions, " %" PRIu64, members[i]);
	fputc('\n', state->definitions);
	return OTF2_CALLBACK_SUCCESS;
}

/* NOLINTNEXTLINE(readability-function-size): OTF2 sets the parameters. */
static OTF2_CallbackCode on_region(void *data, UNUSED uint32_t self, uint32_t name,
				   UNUSED uint32_t canonical_name, UNUSED uint32_t description,
				   UNUSED OTF2_RegionRole role, UNUSED OTF2_Paradigm paradigm,
				   UNUSED OTF2_RegionFlag flags, UNUSED uint32_t file,
				   UNUSED uint32_t first_line, UNUSED uint32_t last_line)
{
	array_append(&((struct state *)data)->region_names, name);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_line(void *data, UNUSED uint32_t self, UNUSED uint32_t file,
				 uint32_t line)
{
	array_append(&((struct state *)data)->lines, line);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(void *data, uint32_t self, uint32_t region, uint32_t line,
				    uint32_t parent)
{
	struct state *state = data;
	assert_int_equal(self, state->contexts.count);
	assert_true(region < state->region_names.count);
	assert_true(self ? parent < self : parent == NONE);
	array_append(&state->contexts, (struct context){ region, line, parent });
	return OTF2_CALLBACK_SUCCESS;
}

static uint32_t parent_of(const struct state *state, uint32_t context)
{
	assert_true(context < state->contexts.count);
	return state->contexts.items[context].parent;
}

static bool lies_in(const struct state *state, uint32_t context, uint32_t ancestor)
{
	while (context != ancestor && context != NONE)
		context = parent_of(state, context);
	return context == ancestor;
}

static void print_path(const struct state *state, uint32_t reference)
{
	if (parent_of(state, reference) == NONE)
		return;
	const struct context *context = &state->contexts.items[reference];
	print_path(state, context->parent);
	fprintf(state->events, "/%s", text(state, state->region_names.items[context->region]));
	if (context->line != NONE)
		fprintf(state->events, "[%u]", state->lines.items[context->line]);
}

static void advance(struct state *state, uint64_t time)
{
	assert_true(state->running);
	assert_in_range(time, state->time, state->end);
	state->time = time;
}

/** @param context Its path follows the text, unless it is NONE. */
PRINTF_LIKE(5)
static OTF2_CallbackCode print_event(struct state *state, uint64_t time,
				     const OTF2_AttributeList *attributes, uint32_t context,
				     const char *format, ...)
{
	advance(state, time);
	fprintf(state->events, "%" PRIu64 " ", time);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(state->events, format, arguments);
	va_end(arguments);
	if (context != NONE)
		print_path(state, context);
	for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(attributes); i++) {
		OTF2_AttributeRef attribute;
		OTF2_Type type;
		OTF2_AttributeValue value;
		OTF2_AttributeList_GetAttributeByIndex(attributes, i, &attribute, &type, &value);
		if (type == OTF2_TYPE_STRING)
			fprintf(state->events, " path=%s", text(state, value.stringRef));
		else if (type == OTF2_TYPE_INT32)
			fprintf(state->events, " errno=%d", value.int32);
		else
			fprintf(state->events, " offset=%" PRIu64, value.uint64);
	}
	fputc('\n', state->events);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_thread_begin(EVENT, UNUSED uint32_t comm, UNUSED uint64_t sequence)
{
	(void)attributes;
	struct state *state = data;
	assert_false(state->running);
	state->running = true;
	advance(state, time);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_thread_end(EVENT, UNUSED uint32_t comm, UNUSED uint64_t sequence)
{
	(void)attributes;
	struct state *state = data;
	advance(state, time);
	assert_int_equal(state->entered.count + state->constructs.count, 0);
	state->running = false;
	return OTF2_CALLBACK_SUCCESS;
}

static void check_distance(struct state *state, uint32_t context, uint32_t distance)
{
	uint32_t expected = 1;
	for (uint32_t up = context; !lies_in(state, state->current, up); up = parent_of(state, up))
		expected++;
	assert_int_equal(distance, expected);
	if (state->entered.count)
		assert_true(
			lies_in(state, context, state->entered.items[state->entered.count - 1]));
}

static OTF2_CallbackCode on_enter(EVENT, uint32_t context, uint32_t distance)
{
	struct state *state = data;
	check_distance(state, parent_of(state, context), distance - 1);
	array_append(&state->entered, context);
	state->current = context;
	if (state->entered.count > 1)
		return print_event(state, time, attributes, context, "enter %u ", distance);
	assert_int_equal(parent_of(state, context), NONE);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_leave(EVENT, uint32_t context)
{
	struct state *state = data;
	assert_true(state->entered.count);
	assert_int_equal(state->entered.items[--state->entered.count], context);
	state->current = parent_of(state, context);
	return state->entered.count ? print_event(state, time, attributes, context, "leave ")
				    : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_sample(EVENT, uint32_t context, uint32_t distance,
				   UNUSED uint32_t generator)
{
	struct state *state = data;
	check_distance(state, context, distance);
	state->current = context;
	state->result.samples++;
	return print_event(state, time, attributes, context, "sample %u ", distance);
}

static OTF2_CallbackCode on_metric(EVENT, UNUSED uint32_t metric, UNUSED uint8_t count,
				   UNUSED const OTF2_Type *types, const OTF2_MetricValue *values)
{
	return print_event(data, time, attributes, NONE, "cpu %" PRId64, values[0].signed_int);
}

static void end_construct(struct state *state, uint32_t construct)
{
	assert_true(state->constructs.count);
	assert_int_equal(state->constructs.items[--state->constructs.count], construct);
}

static OTF2_CallbackCode on_fork(EVENT, UNUSED OTF2_Paradigm model, uint32_t threads)
{
	array_append(&((struct state *)data)->constructs, FORK_MARK);
	return print_event(data, time, attributes, NONE, "fork %u", threads);
}

static OTF2_CallbackCode on_join(EVENT, UNUSED OTF2_Paradigm model)
{
	end_construct(data, FORK_MARK);
	return print_event(data, time, attributes, NONE, "join");
}

static OTF2_CallbackCode on_team_begin(EVENT, uint32_t team)
{
	array_append(&((struct state *)data)->constructs, team);
	return print_event(data, time, attributes, NONE, "team %u", team);
}

static OTF2_CallbackCode on_team_end(EVENT, uint32_t team)
{
	end_construct(data, team);
	return print_event(data, time, attributes, NONE, "end of team %u", team);
}

static OTF2_CallbackCode on_task(EVENT, uint32_t team, uint32_t rank, uint32_t number)
{
	return print_event(data, time, attributes, NONE, "task %u.%u of %u", rank, number, team);
}

static OTF2_CallbackCode on_io_create(EVENT, uint32_t handle, OTF2_IoAccessMode mode,
				      OTF2_IoCreationFlag creation, OTF2_IoStatusFlag status)
{
	return print_event(data, time, attributes, NONE, "open %u: %u %u %u", handle, mode,
			   creation, status);
}

static OTF2_CallbackCode on_io_begin(EVENT, uint32_t handle, UNUSED OTF2_IoOperationMode mode,
				     UNUSED OTF2_IoOperationFlag flags, uint64_t bytes, uint64_t id)
{
	((struct state *)data)->pending_operations++;
	return print_event(data, time, attributes, NONE, "begin %u#%" PRIu64 ": %" PRIu64, handle,
			   id, bytes);
}

static OTF2_CallbackCode on_io_complete(EVENT, uint32_t handle, uint64_t bytes, uint64_t id)
{
	((struct state *)data)->pending_operations--;
	return print_event(data, time, attributes, NONE, "complete %u#%" PRIu64 ": %" PRIu64,
			   handle, id, bytes);
}

static OTF2_CallbackCode on_io_cancel(EVENT, uint32_t handle, uint64_t id)
{
	((struct state *)data)->pending_operations--;
	return print_event(data, time, attributes, NONE, "cancel %u#%" PRIu64, handle, id);
}

static void read_definitions(OTF2_Reader *reader, struct state *state)
{
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define ON(record, function)                                                                       \
	OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, function)
	ON(ClockProperties, on_clock);
	ON(String, on_string);
	ON(SystemTreeNode, on_node);
	ON(Location, on_location);
	ON(IoRegularFile, on_file);
	ON(Group, on_group);
	ON(Region, on_region);
	ON(SourceCodeLocation, on_line);
	ON(CallingContext, on_context);
#undef ON
	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
	OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, state);
	uint64_t count;
	assert_int_equal(OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count), 0);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
}

static void read_events(OTF2_Reader *reader, struct state *state)
{
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
#define ON(record, function) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, function)
	ON(ThreadBegin, on_thread_begin);
	ON(ThreadEnd, on_thread_end);
	ON(CallingContextEnter, on_enter);
	ON(CallingContextLeave, on_leave);
	ON(CallingContextSample, on_sample);
	ON(Metric, on_metric);
	ON(ThreadFork, on_fork);
	ON(ThreadJoin, on_join);
	ON(ThreadTeamBegin, on_team_begin);
	ON(ThreadTeamEnd, on_team_end);
	ON(ThreadTaskCreate, on_task);
	ON(IoCreateHandle, on_io_create);
	ON(IoOperationBegin, on_io_begin);
	ON(IoOperationComplete, on_io_complete);
	ON(IoOperationCancelled, on_io_cancel);
#undef ON
	OTF2_Reader_OpenEvtFiles(reader);
	for (uint64_t location = 0, count; location < state->event_counts.count; location++) {
		state->time = state->start;
		state->current = NONE;
		OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
		OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, state);
		assert_int_equal(OTF2_Reader_ReadAllLocalEvents(reader, events, &count), 0);
		assert_int_equal(count, state->event_counts.items[location]);
		assert_false(state->running);
		OTF2_Reader_CloseEvtReader(reader, events);
	}
	assert_int_equal(state->pending_operations, 0);
	OTF2_EvtReaderCallbacks_Delete(callbacks);
}

static char *read_properties(OTF2_Reader *reader)
{
	char *result;
	size_t size;
	FILE *lines = open_memstream(&result, &size);
	uint32_t count;
	AUTO_FREE char **names = NULL;
	OTF2_Reader_GetPropertyNames(reader, &count, &names);
	for (uint32_t i = 0; i < count; i++) {
		AUTO_FREE char *value = NULL;
		OTF2_Reader_GetProperty(reader, names[i], &value);
		fprintf(lines, "%s=%s\n", names[i], value);
	}
	fclose(lines);
	return result;
}

struct readback read_archive(const char *folder)
{
	AUTO_FREE char *anchor = xasprintf("%s/traces.otf2", folder);
	OTF2_Reader *reader = OTF2_Reader_Open(anchor);
	assert_non_null(reader);
	OTF2_Reader_SetSerialCollectiveCallbacks(reader);
	struct state state = { 0 };
	size_t events_size, definitions_size;
	state.events = open_memstream(&state.result.events, &events_size);
	state.definitions = open_memstream(&state.result.definitions, &definitions_size);
	read_definitions(reader, &state);
	read_events(reader, &state);
	OTF2_Reader_GetDescription(reader, &state.result.description);
	state.result.properties = read_properties(reader);
	state.result.contexts = state.contexts.count;
	OTF2_Reader_Close(reader);
	fclose(state.events);
	fclose(state.definitions);
	array_for_each (string, &state.strings)
		free(*string);
	array_free(&state.strings);
	array_free(&state.region_names);
	array_free(&state.lines);
	array_free(&state.contexts);
	array_free(&state.event_counts);
	array_free(&state.entered);
	array_free(&state.constructs);
	return state.result;
}

void readback_free(struct readback *readback)
{
	free(readback->events);
	free(readback->description);
	free(readback->properties);
	free(readback->definitions);
}
