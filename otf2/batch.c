#include "otf2/batch.h"

#include "otf2/references.h"

/** Deeper nesting means that ends are missing; the innermost is then ended for the next. */
#define MAX_OPEN 65536

static inline void append(struct batch *batch, const struct event *event)
{
	pack_event(&batch->events, batch->time - batch->packed_time, event);
	batch->packed_time = batch->time;
}

static void enter_window(struct batch *batch)
{
	append(batch, &(struct event){ .kind = EVENT_BEGIN, .file = NONE });
	array_for_each (event, &batch->open)
		append(batch, event);
	array_for_each (event, &batch->readings)
		append(batch, event);
	array_free(&batch->readings);
	batch->state = BATCH_IN_WINDOW;
	batch->has_begun = true;
}

static inline void end_innermost(struct batch *batch, const struct event *result)
{
	struct event event = batch->open.items[--batch->open.count];
	if (event.kind == EVENT_ENTER)
		event.kind = EVENT_LEAVE;
	else if (event.kind == EVENT_FORK)
		event.kind = EVENT_JOIN;
	else
		event.kind = EVENT_TEAM_END;
	if (result) {
		event.error = result->error;
		event.bytes = max_u64(event.bytes, result->bytes);
		event.polled = result->polled;
	}
	if (likely(batch->state == BATCH_IN_WINDOW))
		append(batch, &event);
}

void batch_finish(struct batch *batch)
{
	while (batch->open.count)
		end_innermost(batch, NULL);
	if (batch->has_begun && batch->state != BATCH_ENDED)
		append(batch, &(struct event){ .kind = EVENT_END, .file = NONE });
	batch->state = BATCH_ENDED;
}

static bool cross_window(struct batch *batch, uint64_t time)
{
	const struct selection *selection = batch->selection;
	if (batch->state == BATCH_UNREAD) {
		batch->state = BATCH_BEFORE_WINDOW;
		batch->time = time;
	}
	if (batch->state == BATCH_BEFORE_WINDOW && time >= selection->from &&
	    batch->time <= selection->to) {
		batch->time = max_u64(batch->time, selection->from);
		enter_window(batch);
	}
	batch->time = min_u64(time, selection->to);
	if (time <= selection->to)
		return true;
	if (!batch->trace->has_totals ||
	    time - selection->to > longest_totals_period(selection->to)) {
		batch_finish(batch);
		return false;
	}
	while (batch->state == BATCH_IN_WINDOW && batch->open.count)
		end_innermost(batch, NULL);
	batch->state = BATCH_AFTER_WINDOW;
	return true;
}

bool batch_advance(struct batch *batch, uint64_t ticks)
{
	const struct references *references = batch->trace->references;
	uint64_t time = ticks_to_nanoseconds(references, excess(ticks, references->start_ticks));
	time = sync_points_apply(&process_of(batch->trace, batch->location)->correction,
				 &batch->correction_cursor, time);
	time = batch->record_time = max_u64(time, batch->record_time);
	if (unlikely(batch->state != BATCH_IN_WINDOW || time > batch->selection->to))
		return cross_window(batch, time);
	batch->time = time;
	return true;
}

static void remember_reading(struct batch *batch, const struct event *event)
{
	array_for_each (reading, &batch->readings) {
		if (reading->id == event->id && reading->mode == event->mode) {
			*reading = *event;
			return;
		}
	}
	array_append(&batch->readings, *event);
}

void batch_add(struct batch *batch, struct event *event)
{
	if (likely(batch->state == BATCH_IN_WINDOW))
		append(batch, event);
	else if (event->kind == EVENT_METRIC)
		remember_reading(batch, event);
}

/** How many of @p count things that are spread evenly over the totals' time lie before @p time. */
static uint64_t count_before(const struct event_totals *totals, uint64_t count, uint64_t time)
{
	if (time <= totals->start)
		return 0;
	if (time >= totals->end)
		return count;
	return (uint64_t)((unsigned __int128)count * (time - totals->start) /
			  (totals->end - totals->start));
}

/** In whole instances, and so that neighbouring windows add up. @return Whether any are left. */
static bool cut_to_window(struct event_totals *totals, const struct selection *window)
{
	uint64_t count = max_u64(totals->values[TOTAL_COUNT], 1);
	uint64_t first = count_before(totals, count, window->from);
	uint64_t last = count_before(totals, count, window->to);
	for (size_t i = 0; i < TOTALS_SIZE; i++) {
		unsigned __int128 value = totals->values[i];
		if (total_is_sum(i))
			totals->values[i] =
				(uint64_t)(value * last / count - value * first / count);
	}
	totals->start = max_u64(totals->start, window->from);
	totals->end = min_u64(totals->end, window->to);
	return last > first;
}

void batch_add_totals(struct batch *batch, struct event *event, struct event_totals totals)
{
	uint64_t time = batch->record_time;
	totals.end = excess(time, totals.values[TOTAL_ENDED]);
	totals.start = min_u64(excess(time, totals.values[TOTAL_BEGAN]), totals.end);
	if (batch->state == BATCH_BEFORE_WINDOW || !cut_to_window(&totals, batch->selection))
		return;
	if (!batch->has_begun)
		append(batch, &(struct event){ .kind = EVENT_BEGIN, .file = NONE });
	batch->has_begun = true;
	struct event_totals *kept = xreallocarray(NULL, 1, sizeof(*kept));
	*kept = totals;
	event->totals = kept;
	append(batch, event);
}

void batch_begin(struct batch *batch, struct event *event)
{
	if (unlikely(batch->open.count == MAX_OPEN))
		end_innermost(batch, NULL);
	/* A Leave that is still owed by now was never written. */
	if (event->kind == EVENT_ENTER)
		batch->left_early.count = 0;
	array_append(&batch->open, *event);
	batch_add(batch, event);
}

static uint32_t region_entered(const struct batch *batch, const struct event *open)
{
	if (open->kind != EVENT_ENTER)
		return NONE;
	return open->mode == PLAIN_ENTER
		       ? open->id
		       : batch->trace->references->context_regions.items[open->id];
}

void batch_end(struct batch *batch, enum event_kind opening, uint32_t id)
{
	for (size_t depth = batch->open.count; depth-- > 0;) {
		const struct event *open = &batch->open.items[depth];
		if (open->kind != opening || (id != NONE && open->id != id))
			continue;
		for (const struct event *inner = open + 1;
		     inner < batch->open.items + batch->open.count; inner++) {
			if (inner->kind == EVENT_ENTER && batch->left_early.count < MAX_OPEN)
				array_append(&batch->left_early, region_entered(batch, inner));
		}
		while (batch->open.count > depth)
			end_innermost(batch, NULL);
		return;
	}
}

void batch_leave(struct batch *batch, uint32_t region, const struct event *result)
{
	size_t depth = batch->open.count;
	while (depth && region_entered(batch, &batch->open.items[depth - 1]) != region)
		depth--;
	/* EZTrace ends a team before it leaves the team's region. */
	size_t early = batch->left_early.count;
	if (unlikely(early && batch->left_early.items[early - 1] == region)) {
		batch->left_early.count--;
		return;
	}
	while (depth && batch->open.count >= depth)
		end_innermost(batch, batch->open.count == depth ? result : NULL);
}
