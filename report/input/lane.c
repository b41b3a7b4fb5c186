#include "report/input/lane.h"

#include <inttypes.h>

#include "base/log.h"

/** Deeper nesting means that ends are missing; the innermost is then ended for the next. */
#define MAX_OPEN 65536

static inline void append(struct lane *lane, const struct event *event)
{
	array_append(&lane->batch, *event);
	struct event *added = &lane->batch.items[lane->batch.count - 1];
	added->time = lane->time;
	added->location = lane->location;
}

static void enter_window(struct lane *lane)
{
	append(lane, &(struct event){ .kind = EVENT_BEGIN, .file = NONE });
	array_for_each (event, &lane->open)
		append(lane, event);
	array_for_each (event, &lane->readings)
		append(lane, event);
	array_free(&lane->readings);
	lane->state = LANE_IN_WINDOW;
}

static inline void end_innermost(struct lane *lane, uint16_t error)
{
	struct event event = lane->open.items[--lane->open.count];
	event.kind = event.kind == EVENT_ENTER	? EVENT_LEAVE
		     : event.kind == EVENT_FORK ? EVENT_JOIN
						: EVENT_TEAM_END;
	event.error = error;
	if (likely(lane->state == LANE_IN_WINDOW))
		append(lane, &event);
}

static void finish(struct lane *lane)
{
	while (lane->open.count)
		end_innermost(lane, 0);
	if (lane->state == LANE_IN_WINDOW)
		append(lane, &(struct event){ .kind = EVENT_END, .file = NONE });
	lane->state = LANE_ENDED;
}

static bool cross_window(struct lane *lane, uint64_t time)
{
	const struct selection *selection = lane->selection;
	if (lane->state == LANE_UNREAD) {
		lane->state = LANE_BEFORE_WINDOW;
		lane->time = time;
	}
	if (lane->state == LANE_BEFORE_WINDOW && time >= selection->from &&
	    lane->time <= selection->to) {
		lane->time = max_u64(lane->time, selection->from);
		enter_window(lane);
	}
	lane->time = min_u64(time, selection->to);
	if (time > selection->to)
		finish(lane);
	return time <= selection->to;
}

bool lane_advance(struct lane *lane, uint64_t ticks)
{
	const struct source *source = lane->trace->source;
	uint64_t time = source_nanoseconds(source, ticks - min_u64(ticks, source->start_ticks));
	time = max_u64(time, lane->time);
	if (unlikely(lane->state != LANE_IN_WINDOW || time > lane->selection->to))
		return cross_window(lane, time);
	lane->time = time;
	return true;
}

static void remember_reading(struct lane *lane, const struct event *event)
{
	array_for_each (reading, &lane->readings) {
		if (reading->id == event->id) {
			*reading = *event;
			return;
		}
	}
	array_append(&lane->readings, *event);
}

void lane_add(struct lane *lane, struct event *event)
{
	if (likely(lane->state == LANE_IN_WINDOW))
		append(lane, event);
	else if (event->kind == EVENT_METRIC)
		remember_reading(lane, event);
}

void lane_begin(struct lane *lane, struct event *event)
{
	if (unlikely(lane->open.count == MAX_OPEN))
		end_innermost(lane, 0);
	/* A Leave that is still owed by now was never written. */
	if (event->kind == EVENT_ENTER)
		lane->left_early.count = 0;
	array_append(&lane->open, *event);
	lane_add(lane, event);
}

static uint32_t region_entered(const struct lane *lane, const struct event *open)
{
	return open->kind == EVENT_ENTER ? lane->trace->contexts.items[open->id].region : NONE;
}

void lane_end(struct lane *lane, enum event_kind opening, uint32_t id)
{
	for (size_t depth = lane->open.count; depth-- > 0;) {
		const struct event *open = &lane->open.items[depth];
		if (open->kind != opening || (id != NONE && open->id != id))
			continue;
		for (const struct event *inner = open + 1;
		     inner < lane->open.items + lane->open.count; inner++) {
			if (inner->kind == EVENT_ENTER && lane->left_early.count < MAX_OPEN)
				array_append(&lane->left_early, region_entered(lane, inner));
		}
		while (lane->open.count > depth)
			end_innermost(lane, 0);
		return;
	}
}

void lane_leave(struct lane *lane, uint32_t region, uint16_t error)
{
	size_t depth = lane->open.count;
	while (depth && region_entered(lane, &lane->open.items[depth - 1]) != region)
		depth--;
	/* EZTrace ends a team before it leaves the team's region. */
	size_t early = lane->left_early.count;
	if (unlikely(early && lane->left_early.items[early - 1] == region)) {
		lane->left_early.count--;
		return;
	}
	while (depth && lane->open.count >= depth)
		end_innermost(lane, lane->open.count == depth ? error : 0);
}

static char *file_of(const struct lane *lane, const char *suffix)
{
	return xasprintf("%s/%" PRIu64 ".%s", lane->trace->source->stem,
			 lane->trace->locations.items[lane->location].reference, suffix);
}

/** They say how other tools' local references and clocks map to the global ones. */
static OTF2_ErrorCode read_mappings(const struct lane *lane)
{
	struct source *source = lane->trace->source;
	uint32_t index = lane->location;
	uint64_t reference = lane->trace->locations.items[index].reference;
	array_cover(&source->has_mappings, index);
	if (source->has_mappings.items[index])
		return OTF2_SUCCESS;
	source->has_mappings.items[index] = true;
	OTF2_DefReader *reader = OTF2_Reader_GetDefReader(source->reader, reference);
	if (!reader)
		return OTF2_SUCCESS;
	AUTO_FREE char *path = file_of(lane, "def");
	uint64_t most = source_most_records(path), count = 0;
	OTF2_ErrorCode error =
		OTF2_Reader_ReadLocalDefinitions(source->reader, reader, most + 1, &count);
	OTF2_Reader_CloseDefReader(source->reader, reader);
	return count > most ? OTF2_ERROR_INVALID_RECORD : error;
}

static bool report_damage(const struct lane *lane, OTF2_ErrorCode error)
{
	AUTO_FREE char *path = file_of(lane, "evt");
	log_error("'%s' is damaged (%s); copy the trace again", path,
		  OTF2_Error_GetDescription(error));
	return false;
}

static bool open_reader(struct lane *lane)
{
	struct source *source = lane->trace->source;
	const struct location *location = &lane->trace->locations.items[lane->location];
	lane->is_stream = is_stream(location);
	if (!lane->position) {
		AUTO_FREE char *events = file_of(lane, "evt"), *definitions = file_of(lane, "def");
		if (!location->event_count && access(events, F_OK)) {
			lane->state = LANE_ENDED;
			return true;
		}
		if (!source_file_is_whole(events) ||
		    (!access(definitions, F_OK) && !source_file_is_whole(definitions)))
			return false;
		/* Other tools' counts may be too low. */
		bool is_ours = trace_property(lane->trace, "LO2S::LOST_EVENTS");
		lane->most_records = is_ours ? location->event_count : source_most_records(events);
	}
	lane->reader = OTF2_Reader_GetEvtReader(source->reader, location->reference);
	if (!lane->reader)
		return report_damage(lane, OTF2_ERROR_FILE_INTERACTION);
	OTF2_ErrorCode error = read_mappings(lane);
	/* Back to the last record that was read, as there may be no next one to seek. */
	if (!error && lane->position &&
	    !(error = OTF2_EvtReader_Seek(lane->reader, lane->position)))
		error = OTF2_EvtReader_ReadEvents(lane->reader, 1, &(uint64_t){ 0 });
	OTF2_EvtReader_SetCallbacks(lane->reader, record_callbacks(), lane);
	return !error || report_damage(lane, error);
}

bool lane_refill(struct lane *lane, uint64_t records)
{
	lane->batch.count = lane->taken = 0;
	if (!lane->reader && lane->state != LANE_ENDED && !open_reader(lane))
		return false;
	while (!lane->batch.count && lane->state != LANE_ENDED) {
		uint64_t read = 0;
		OTF2_ErrorCode error = OTF2_EvtReader_ReadEvents(lane->reader, records, &read);
		lane->position += read;
		if (error && error != OTF2_ERROR_INTERRUPTED_BY_CALLBACK)
			return report_damage(lane, error);
		if (lane->position > lane->most_records)
			return report_damage(lane, OTF2_ERROR_INVALID_RECORD);
		if (read == records || lane->state == LANE_ENDED)
			continue;
		if (lane->position < lane->trace->locations.items[lane->location].event_count &&
		    trace_property(lane->trace, "LO2S::LOST_EVENTS"))
			return report_damage(lane, OTF2_ERROR_END_OF_BUFFER);
		finish(lane);
	}
	if (lane->state == LANE_ENDED)
		lane_put_aside(lane);
	return true;
}

void lane_put_aside(struct lane *lane)
{
	if (lane->reader)
		OTF2_Reader_CloseEvtReader(lane->trace->source->reader, lane->reader);
	lane->reader = NULL;
}

void lane_deinit(struct lane *lane)
{
	lane_put_aside(lane);
	array_free(&lane->batch);
	array_free(&lane->open);
	array_free(&lane->left_early);
	array_free(&lane->readings);
}
