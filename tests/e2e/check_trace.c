/*
 * check_trace ANCHOR: checks what OTF2's own tools do not, and prints how many events of each kind
 * there are. It reads one location at a time, so the size of a trace is no obstacle.
 */
#include <inttypes.h>
#include <otf2/otf2.h>

#include "base/hash_map.h"
#include "base/memory.h"

#define NONE OTF2_UNDEFINED_CALLING_CONTEXT

struct context {
	uint32_t region, parent, depth; /**< The root's depth is 1; 0 if undefined. */
};

struct location {
	uint64_t id, events;
	bool is_thread;
};

struct handle {
	uint64_t created, first_used; /**< Time + 1, or 0 for never. */
};

static ARRAY(struct context) contexts;
static ARRAY(struct location) locations;
static ARRAY(struct handle) handles;
static struct hash_map root_names, root_regions;
static uint64_t events, samples, regions, operations, forks, completed_tasks;

static struct {
	const struct location *location;
	uint64_t time;
	uint32_t context;
	ARRAY(uint32_t) entered;
	struct hash_map pending; /**< Operations, by handle and matching id. */
	bool begun, ended;
} now;

static void require(bool condition, const char *fault)
{
	if (condition)
		return;
	if (now.location)
		fprintf(stderr, "location %" PRIu64 " at %" PRIu64 ": ", now.location->id,
			now.time);
	fprintf(stderr, "%s\n", fault);
	exit(1);
}

static struct context context_of(uint32_t id)
{
	if (id == NONE)
		return (struct context){ NONE, NONE, 0 };
	require(id < contexts.count && contexts.items[id].depth, "undefined calling context");
	return contexts.items[id];
}

/* NONE if the context is not that deep. */
static uint32_t ancestor_at(uint32_t id, uint32_t depth)
{
	while (context_of(id).depth > depth)
		id = context_of(id).parent;
	return context_of(id).depth == depth ? id : NONE;
}

/* A frame that has moved on to another source line has another context. */
static bool same_frame(uint32_t a, uint32_t b)
{
	return context_of(a).region == context_of(b).region &&
	       context_of(a).parent == context_of(b).parent;
}

static void advance(uint64_t time)
{
	require(time >= now.time, "time falls");
	now.time = time;
	require(!now.location->is_thread || now.begun, "event before ThreadBegin");
	require(!now.ended, "event after ThreadEnd");
}

static void move_to(uint32_t id, uint32_t distance, bool enters)
{
	uint32_t depth = context_of(id).depth;
	require(!now.location->is_thread ||
			hash_map_get(&root_regions, context_of(ancestor_at(id, 1)).region, 0),
		"context is not rooted in the region 'thread'");
	require(distance <= depth + 1, "unwind distance reaches beyond the root");
	require(distance || id == now.context, "unwind distance 0, but the context has changed");
	require(!enters || distance >= 2, "unwind distance of an Enter has no new frame");
	uint32_t kept = distance ? depth + 1 - distance : depth;
	require(same_frame(ancestor_at(id, kept), ancestor_at(now.context, kept)),
		"unwind distance is too small");
	require(enters || kept == depth ||
			ancestor_at(id, kept + 1) != ancestor_at(now.context, kept + 1),
		"unwind distance is too large");
	if (now.entered.count) {
		uint32_t open = now.entered.items[now.entered.count - 1];
		uint32_t open_depth = context_of(open).depth;
		require(kept + 1 >= open_depth, "unwind distance reaches above an open region");
		require(same_frame(ancestor_at(id, open_depth), open) &&
				depth >= open_depth + enters,
			"context lies outside the open region");
	} else if (now.location->is_thread) {
		require(enters && depth == 1, "the root context is not entered first");
	}
	now.context = id;
}

static struct handle *handle_of(uint32_t id)
{
	require(id < handles.count, "undefined I/O handle");
	return &handles.items[id];
}

static void note_earliest(uint64_t *earliest)
{
	*earliest = *earliest ? min_u64(*earliest, now.time + 1) : now.time + 1;
}

/* Defines a callback from the parameters that follow the common ones, and a statement. */
#define ON_EVENT(name, parameters, ...)                                                            \
	static OTF2_CallbackCode on_##name(OTF2_LocationRef location, OTF2_TimeStamp time,         \
					   uint64_t position, void *data,                          \
					   OTF2_AttributeList *attributes, UNWRAP parameters)      \
	{                                                                                          \
		__VA_ARGS__;                                                                       \
		return OTF2_CALLBACK_SUCCESS;                                                      \
	}
#define UNWRAP(...) __VA_ARGS__

ON_EVENT(ThreadBegin, (uint32_t contingent, uint64_t sequence), {
	require(!now.begun, "second ThreadBegin");
	now.begun = true;
	advance(time);
})

ON_EVENT(ThreadEnd, (uint32_t contingent, uint64_t sequence), {
	advance(time);
	now.ended = true;
})

ON_EVENT(CallingContextEnter, (uint32_t context, uint32_t distance), {
	advance(time);
	move_to(context, distance, true);
	array_append(&now.entered, context);
	regions++;
})

ON_EVENT(CallingContextLeave, (uint32_t context), {
	advance(time);
	require(now.entered.count && same_frame(context, now.entered.items[--now.entered.count]),
		"Leave does not match the open region");
	now.context = context_of(context).parent;
})

ON_EVENT(CallingContextSample, (uint32_t context, uint32_t distance, uint32_t generator), {
	advance(time);
	move_to(context, distance, false);
	samples++;
})

ON_EVENT(ThreadFork, (uint8_t paradigm, uint32_t threads), {
	advance(time);
	forks++;
})

ON_EVENT(ThreadTaskComplete, (uint32_t team, uint32_t creator, uint32_t generation), {
	advance(time);
	completed_tasks++;
})

ON_EVENT(plain_region, (uint32_t region), require(false, "plain Enter or Leave"))

ON_EVENT(Metric,
	 (uint32_t metric, uint8_t count, const OTF2_Type *types, const OTF2_MetricValue *values),
	 advance(time))

ON_EVENT(IoCreateHandle, (uint32_t handle, uint8_t mode, uint32_t creation, uint32_t status), {
	advance(time);
	note_earliest(&handle_of(handle)->created);
})

ON_EVENT(IoDuplicateHandle, (uint32_t old, uint32_t handle, uint32_t status), {
	advance(time);
	note_earliest(&handle_of(old)->first_used);
	note_earliest(&handle_of(handle)->created);
})

ON_EVENT(IoDestroyHandle, (uint32_t handle), {
	advance(time);
	note_earliest(&handle_of(handle)->first_used);
})

ON_EVENT(IoSeek, (uint32_t handle, int64_t request, uint8_t whence, uint64_t result), {
	advance(time);
	note_earliest(&handle_of(handle)->first_used);
})

ON_EVENT(IoOperationBegin,
	 (uint32_t handle, uint8_t mode, uint32_t flags, uint64_t bytes, uint64_t id), {
		 advance(time);
		 note_earliest(&handle_of(handle)->first_used);
		 require(!hash_map_get(&now.pending, handle, id), "I/O operation begins twice");
		 hash_map_put(&now.pending, handle, id, 1);
		 operations++;
	 })

ON_EVENT(IoOperationCancelled, (uint32_t handle, uint64_t id), {
	advance(time);
	require(hash_map_get(&now.pending, handle, id), "I/O operation ends without a begin");
	hash_map_remove(&now.pending, handle, id);
})

ON_EVENT(IoOperationComplete, (uint32_t handle, uint64_t bytes, uint64_t id),
	 on_IoOperationCancelled(location, time, position, data, attributes, handle, id))

static OTF2_CallbackCode on_string(void *data, uint32_t id, const char *text)
{
	if (!strcmp(text, "thread"))
		hash_map_put(&root_names, id, 0, 1);
	return OTF2_CALLBACK_SUCCESS;
}

/* NOLINTNEXTLINE(readability-function-size): the parameters are OTF2's. */
static OTF2_CallbackCode on_region(void *data, uint32_t id, uint32_t name, uint32_t canonical_name,
				   uint32_t description, uint8_t role, uint8_t paradigm,
				   uint32_t flags, uint32_t file, uint32_t begin, uint32_t end)
{
	if (hash_map_get(&root_names, name, 0))
		hash_map_put(&root_regions, id, 0, 1);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(void *data, uint32_t id, uint32_t region, uint32_t line,
				    uint32_t parent)
{
	uint32_t depth = context_of(parent).depth + 1;
	array_cover(&contexts, id);
	contexts.items[id] = (struct context){ region, parent, depth };
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, uint64_t id, uint32_t name, uint8_t type,
				     uint64_t count, uint32_t group)
{
	array_append(&locations,
		     (struct location){ id, count, type == OTF2_LOCATION_TYPE_CPU_THREAD });
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_handle(void *data, uint32_t id, uint32_t name, uint32_t file,
				   uint8_t paradigm, uint32_t flags, uint32_t comm, uint32_t parent)
{
	array_cover(&handles, id);
	handles.items[id].created = !!(flags & OTF2_IO_HANDLE_FLAG_PRE_CREATED);
	return OTF2_CALLBACK_SUCCESS;
}

static void read_definitions(OTF2_Reader *reader)
{
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
	OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
	OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
	OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, on_context);
	OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
	OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback(callbacks, on_handle);
	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
	uint64_t count;
	require(definitions &&
			!OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks,
								NULL) &&
			!OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count),
		"cannot read the definitions");
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
}

static OTF2_EvtReaderCallbacks *event_callbacks(void)
{
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
#define REGISTER(name) OTF2_EvtReaderCallbacks_Set##name##Callback(callbacks, on_##name)
	REGISTER(ThreadBegin);
	REGISTER(ThreadEnd);
	REGISTER(CallingContextEnter);
	REGISTER(CallingContextLeave);
	REGISTER(CallingContextSample);
	REGISTER(ThreadFork);
	REGISTER(ThreadTaskComplete);
	REGISTER(Metric);
	REGISTER(IoCreateHandle);
	REGISTER(IoDuplicateHandle);
	REGISTER(IoDestroyHandle);
	REGISTER(IoSeek);
	REGISTER(IoOperationBegin);
	REGISTER(IoOperationCancelled);
	REGISTER(IoOperationComplete);
	OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_plain_region);
	OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_plain_region);
	return callbacks;
}

static void check_location(OTF2_Reader *reader, const OTF2_EvtReaderCallbacks *callbacks,
			   const struct location *location)
{
	now.location = location;
	now.time = 0;
	now.context = NONE;
	now.begun = now.ended = false;

	uint64_t count = 0;
	OTF2_EvtReader *stream = OTF2_Reader_GetEvtReader(reader, location->id);
	OTF2_DefReader *mappings = OTF2_Reader_GetDefReader(reader, location->id);
	if (mappings) {
		require(!OTF2_Reader_ReadAllLocalDefinitions(reader, mappings, &count),
			"cannot read the local definitions");
		OTF2_Reader_CloseDefReader(reader, mappings);
	}
	require(stream && !OTF2_Reader_RegisterEvtCallbacks(reader, stream, callbacks, NULL) &&
			!OTF2_Reader_ReadAllLocalEvents(reader, stream, &count),
		"cannot read the events");
	OTF2_Reader_CloseEvtReader(reader, stream);

	require(count == location->events, "the definition states another number of events");
	require(!now.entered.count, "a region is never left");
	require(!now.pending.count, "an I/O operation never ends");
	require(!location->is_thread || now.ended, "no ThreadEnd");
	events += count;
	now.location = NULL;
}

int main(int argc, char **argv)
{
	require(argc == 2, "usage: check_trace ANCHOR");
	OTF2_Reader *reader = OTF2_Reader_Open(argv[1]);
	require(reader && !OTF2_Reader_SetSerialCollectiveCallbacks(reader), "cannot open it");
	read_definitions(reader);
	array_for_each (location, &locations)
		OTF2_Reader_SelectLocation(reader, location->id);
	require(!OTF2_Reader_OpenDefFiles(reader) && !OTF2_Reader_OpenEvtFiles(reader),
		"cannot open the locations' files");
	OTF2_EvtReaderCallbacks *callbacks = event_callbacks();
	array_for_each (location, &locations)
		check_location(reader, callbacks, location);
	OTF2_EvtReaderCallbacks_Delete(callbacks);
	array_for_each (handle, &handles)
		require(!handle->first_used ||
				(handle->created && handle->created <= handle->first_used),
			"an I/O handle is used before it is created");
	OTF2_Reader_Close(reader);

	printf("locations %zu\nevents %" PRIu64 "\nsamples %" PRIu64 "\nregions %" PRIu64
	       "\nio_operations %" PRIu64 "\nforks %" PRIu64 "\ncompleted_tasks %" PRIu64 "\n",
	       locations.count, events, samples, regions, operations, forks, completed_tasks);
	return 0;
}
