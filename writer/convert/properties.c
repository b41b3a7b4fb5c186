#include "writer/convert/properties.h"

#include <inttypes.h>

#define MAX_NOTES_SIZE (32 * KIB)

static void set_property(OTF2_Archive *archive, const char *name, const char *value)
{

	/* To OTF2, an empty value is a request to remove the property. */
	if (*value)
		OTF2_Archive_SetProperty(archive, name, value, true);
}

/** Frees @p item. */
static void append_item(struct bytes *list, const char *separator, char *item)
{
	if (list->count)
		bytes_append(list, separator, strlen(separator));
	bytes_append(list, item, strlen(item));
	free(item);
}

/** Frees @p list. */
static void set_list(OTF2_Archive *archive, const char *name, struct bytes *list)
{
	bytes_append(list, "", 1);
	set_property(archive, name, (const char *)list->items);
	array_free(list);
}

static void append_clock_pair(struct bytes *list, const struct wall_pair *pair)
{
	append_item(list, " ",
		    xasprintf("%" PRIu64 ":%" PRIu64, pair->trace_time, pair->wall_time));
}

static void set_clock_pairs(const struct trace *trace, OTF2_Archive *archive)
{
	struct bytes list = { 0 };
	for (size_t i = 0; i < trace->clock.kept.count; i++) {
		const struct wall_pair *pair = &trace->clock.kept.items[i];
		if (pair->trace_time != trace->clock.last.trace_time)
			append_clock_pair(&list, pair);
	}
	if (trace->clock.seen)
		append_clock_pair(&list, &trace->clock.last);
	set_list(archive, PROPERTY_CLOCK_PAIRS, &list);
}

static void set_notes(const struct trace *trace, OTF2_Archive *archive)
{
	const struct messages *kinds[] = { &trace->losses, &trace->notes,
					   &trace->unusable_binaries };
	struct bytes list = { 0 };
	size_t left_out = 0;
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
		for (size_t i = 0; i < kinds[kind]->counts.count; i++) {
			if (list.count < MAX_NOTES_SIZE)
				append_item(&list, "\n", messages_line(kinds[kind], i));
			else
				left_out++;
		}
	}
	if (left_out)
		append_item(&list, "\n", xasprintf("and %zu more", left_out));
	set_list(archive, PROPERTY_NOTES, &list);
}

void write_properties(const struct trace *trace, OTF2_Archive *archive)
{
	OTF2_Archive_SetCreator(archive, CREATOR_PREFIX LO2S_VERSION);
	if (trace->command)
		OTF2_Archive_SetDescription(archive, trace->command);
	const char *host = trace_property(trace, PROPERTY_HOST);
	if (host)
		OTF2_Archive_SetMachineName(archive, host);
	for (size_t i = 0; i < trace->property_values.count; i++) {
		AUTO_FREE char *name = xasprintf(PROPERTY_PREFIX "%s",
						 trace->property_names.strings.items[i].text);
		set_property(archive, name, trace->property_values.items[i]);
	}
	if (!trace_property(trace, PROPERTY_EXIT_STATUS))
		set_property(archive, PROPERTY_EXIT_STATUS, UNKNOWN_EXIT_STATUS);
	AUTO_FREE char *lost = xasprintf("%" PRIu64, trace->losses.total);
	set_property(archive, PROPERTY_LOST_EVENTS, lost);
	set_clock_pairs(trace, archive);
	set_notes(trace, archive);
	if (!trace->finished)
		set_property(archive, PROPERTY_RECOVERED, "true");
}
