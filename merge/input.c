/* Checks an input, and takes what its anchor says. */
#include <ctype.h>

#include "base/log.h"
#include "base/strings.h"
#include "merge/merge.h"
#include "otf2/files.h"
#include "otf2/reader.h"

const char *input_property(const struct input *input, const char *name)
{
	array_for_each (property, &input->properties)
		if (!strcmp(property->name, name))
			return property->value;
	return NULL;
}

bool input_refuse(const struct input *input, const char *what)
{
	log_error("cannot merge '%s': it holds %s; name only traces as this version of lo2s "
		  "writes them",
		  input->name, what);
	return false;
}

/** Never 0. */
static uint64_t fingerprint(const char *host, const char *pairs)
{
	AUTO_FREE char *text = xasprintf("%s %s", host ? host : "", pairs);
	return hash_text(text) >> 1 | 1;
}

static bool take_anchor(struct input *input, const struct trace *trace)
{
	if (!starts_with(trace->creator, CREATOR_PREFIX))
		return input_refuse(input, "another tool's trace");
	const char *pairs = trace_property(trace, PROPERTY_CLOCK_PAIRS);
	size_t steps;
	if (!pairs || !alignment_init(&input->alignment, pairs, &steps))
		return input_refuse(input, "no LO2S::CLOCK_PAIRS to align it by");
	const char *rank = trace_property(trace, PROPERTY_RANK);
	input->rank = rank && isdigit((unsigned char)*rank) ? strtoull(rank, NULL, 10) : UNRANKED;
	input->description = xstrdup(trace->description);
	array_cover(&input->anchor, strlen(trace->anchor));
	memcpy(input->anchor.items, trace->anchor, input->anchor.count);
	array_for_each (property, &trace->properties) {
		struct property copy = { xstrdup(property->name), xstrdup(property->value) };
		array_append(&input->properties, copy);
	}
	if (trace_property(trace, PROPERTY_NOTES))
		input->notes = xstrdup(trace_property(trace, PROPERTY_NOTES));
	if (!trace_property(trace, PROPERTY_MERGED))
		input->run = fingerprint(trace_property(trace, PROPERTY_HOST), pairs);
	if (steps) {
		static const char note[] = "the wall clock was set during the run; times follow "
					   "the clock as it was at the end";
		log_warning("'%s': %s", input->name, note);
		append_text(&input->notes, "\n", note);
	}
	return true;
}

static bool has_all_events(const struct trace *trace)
{
	array_for_each (location, &trace->locations) {
		AUTO_FREE char *path = location_file(trace, location, "evt");
		if (location->event_count && !file_is_whole(path))
			return false;
	}
	return true;
}

bool input_inspect(struct input *input)
{
	struct trace *trace = trace_open(input->name);
	bool usable = trace && take_anchor(input, trace) && has_all_events(trace);
	trace_close(trace);
	return usable;
}

OTF2_Reader *input_open(const struct input *input)
{
	OTF2_Reader *reader = OTF2_Reader_Open(input->anchor.items);
	if (reader)
		OTF2_Reader_SetSerialCollectiveCallbacks(reader);
	else
		log_error("cannot read '%s'; keep it where every merging process can reach it",
			  input->anchor.items);
	return reader;
}
