#include "collectors/tracefs/format.h"

#if HAVE_LIBTRACEEVENT
#include <event-parse.h>

#include "base/lazy_library.h"
#include "base/procfs.h"

LAZY_LIBRARY(traceevent, "libtraceevent.so.1", tep_alloc, tep_free, tep_parse_format);

static struct trace_field field_from(const struct tep_format_field *field)
{
	bool is_scalar =
		!(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_STRING | TEP_FIELD_IS_DYNAMIC));
	size_t size = (size_t)field->size;
	return (struct trace_field){
		.name = xstrdup(field->name),
		.offset = (size_t)field->offset,
		.size = size,
		.is_integer = is_scalar && (size == 1 || size == 2 || size == 4 || size == 8),
		.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
	};
}

char *trace_format_init(struct trace_format *format, const struct tracefs *tracefs,
			const char *name)
{
	*format = (struct trace_format){ 0 };
	if (!lazy_library_load(&traceevent_library))
		return xasprintf("%s; install libtraceevent", traceevent_library.failure);
	AUTO_FREE char *group = xstrdup(name);
	char *own_name = group;
	strsep(&own_name, ":");
	AUTO_FREE char *text =
		read_text("%s/events/%s/%s/format", tracefs->folder, group, own_name);
	if (!text)
		return xasprintf("cannot read the format of %s in %s: %m; that takes root, and a "
				 "kernel that has this tracepoint",
				 name, tracefs->folder);
	struct tep_handle *parser = traceevent.tep_alloc();
	struct tep_event *event = NULL;
	bool parsed =
		parser && !traceevent.tep_parse_format(parser, &event, text, strlen(text), group);
	if (parsed) {
		format->id = (uint16_t)event->id;
		for (struct tep_format_field *each = event->format.fields; each; each = each->next)
			array_append(&format->fields, field_from(each));
	}
	traceevent.tep_free(parser);
	return parsed ? NULL
		      : xasprintf("libtraceevent cannot read the format of %s; install a newer one",
				  name);
}
#else
char *trace_format_init(struct trace_format *format, const struct tracefs *tracefs,
			const char *name)
{
	(void)tracefs;
	(void)name;
	*format = (struct trace_format){ 0 };
	return xstrdup("this lo2s was built without libtraceevent; install libtraceevent-dev, then "
		       "build it again");
}
#endif

void trace_format_deinit(struct trace_format *format)
{
	array_for_each (field, &format->fields)
		free(field->name);
	array_free(&format->fields);
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	array_for_each (field, &format->fields) {
		if (!strcmp(field->name, name))
			return field;
	}
	return NULL;
}

static bool record_has(const struct trace_record *record, const struct trace_field *field)
{
	return field && field->offset <= record->size &&
	       field->size <= record->size - field->offset;
}

uint64_t trace_record_integer(const struct trace_record *record, const struct trace_field *field)
{
	if (!record_has(record, field) || !field->is_integer)
		return 0;
	_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
	uint64_t value = 0;
	memcpy(&value, record->bytes + field->offset, field->size);
	uint64_t sign = field->is_signed ? UINT64_C(1) << (8 * field->size - 1) : 0;
	return (value ^ sign) - sign;
}

void trace_record_text(const struct trace_record *record, const struct trace_field *field,
		       char *ret, size_t size)
{
	memset(ret, 0, size);
	if (record_has(record, field))
		memcpy(ret, record->bytes + field->offset, min_u64(field->size, size - 1));
}
