#include "report/output/exports/slices.h"

struct open_slice {
	uint32_t context;
	size_t shown_before, shown_after;
};

struct slices {
	const struct trace *trace;
	struct slice_sink sink;
	ARRAY(uint32_t) shown, call_path; /**< Contexts. */
	ARRAY(struct open_slice) open;
};

static const struct context *context_at(const struct slices *slices, uint32_t context)
{
	return &slices->trace->contexts.items[context];
}

static bool is_named(const struct slices *slices, uint32_t context, const char *name)
{
	return !strcmp(slices->trace->regions.items[context_at(slices, context)->region].name,
		       name);
}

static void leave_until(struct slices *slices, const struct event *cause, size_t count, bool own)
{
	while (slices->shown.count > count) {
		uint32_t frame = slices->shown.items[--slices->shown.count];
		slices->sink.leave(slices->sink.context, cause, frame, own);
	}
}

static void enter(struct slices *slices, const struct event *cause, uint32_t frame, bool own)
{
	array_append(&slices->shown, frame);
	slices->sink.enter(slices->sink.context, cause, frame, own);
}

static struct open_slice innermost(const struct slices *slices)
{
	return slices->open.count ? slices->open.items[slices->open.count - 1]
				  : (struct open_slice){ .context = NONE };
}

/** Shows the frames from the innermost open region down to @p context, keeping those that stay. */
static void move_to(struct slices *slices, const struct event *cause, uint32_t context)
{
	struct open_slice open = innermost(slices);
	slices->call_path.count = 0;
	for (; context != open.context && context != NONE;
	     context = context_at(slices, context)->parent)
		array_append(&slices->call_path, context);
	size_t kept = open.shown_after, left = slices->call_path.count;
	while (left && kept < slices->shown.count &&
	       context_at(slices, slices->shown.items[kept])->region ==
		       context_at(slices, slices->call_path.items[left - 1])->region) {
		kept++;
		left--;
	}
	leave_until(slices, cause, kept, false);
	while (left)
		enter(slices, cause, slices->call_path.items[--left], false);
}

static void take_enter(struct slices *slices, const struct event *event)
{
	uint32_t parent = context_at(slices, event->id)->parent;
	/* A preempted thread stays where it was. A launch's call path is not the device's. */
	bool stays = is_named(slices, event->id, PREEMPTED_NAME) ||
		     is_stream(&slices->trace->locations.items[event->location]);
	if (!stays)
		move_to(slices, event, parent);
	size_t before = stays ? slices->shown.count : innermost(slices).shown_after;
	if (parent != NONE || !is_named(slices, event->id, THREAD_ROOT_NAME))
		enter(slices, event, event->id, true);
	array_append(&slices->open, (struct open_slice){ .context = event->id,
							 .shown_before = before,
							 .shown_after = slices->shown.count });
}

static void take_leave(struct slices *slices, const struct event *event)
{
	struct open_slice open = innermost(slices);
	slices->open.count--;
	leave_until(slices, event, open.shown_after, false);
	if (open.shown_after > open.shown_before)
		leave_until(slices, event, open.shown_after - 1, true);
	leave_until(slices, event, open.shown_before, false);
}

bool read_slices(struct trace *trace, const struct selection *selection, struct slice_sink sink)
{
	struct slices slices = { .trace = trace, .sink = sink };
	struct stream *stream = stream_open(trace, selection);
	for (const struct event *event; (event = stream_next(stream));) {
		if (event->kind == EVENT_ENTER)
			take_enter(&slices, event);
		else if (event->kind == EVENT_LEAVE && slices.open.count)
			take_leave(&slices, event);
		else if (event->kind == EVENT_SAMPLE)
			move_to(&slices, event, event->id);
		else if (event->kind == EVENT_END)
			leave_until(&slices, event, 0, false);
		if (!sink.take(sink.context, event))
			break;
	}
	array_free(&slices.shown);
	array_free(&slices.call_path);
	array_free(&slices.open);
	return stream_close(stream);
}
