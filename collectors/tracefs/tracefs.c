#include "collectors/tracefs/tracefs.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>

#include "base/log.h"
#include "base/nearest.h"
#include "base/procfs.h"
#include "base/shell_word.h"

static struct {
	char *folder;
	char *listing;
	ARRAY(const char *) names; /**< "group:name", sorted. */
} tracefs;

/** Takes the first mount of a type that can be read. @param denied_ret The first that cannot. */
static void search_mounts(const char *type, const char *subfolder, char **denied_ret)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[2 * PATH_MAX];
	while (mounts && !tracefs.listing && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, type) != 0)
			continue;
		tracefs.listing = read_text("%s%s/available_events", mount.mnt_dir, subfolder);
		if (tracefs.listing)
			tracefs.folder = xasprintf("%s%s", mount.mnt_dir, subfolder);
		else if (errno != ENOENT && denied_ret && !*denied_ret)
			*denied_ret = xstrdup(mount.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *tracefs_load(void)
{
	if (tracefs.listing)
		return NULL;
	AUTO_FREE char *denied = NULL;
	search_mounts("tracefs", "", &denied);
	/* A look into debugfs makes the kernel mount tracefs there. */
	if (!tracefs.listing)
		search_mounts("debugfs", "/tracing", NULL);
	if (tracefs.listing) {
		for (char *rest = tracefs.listing, *line; (line = strsep(&rest, "\n"));) {
			if (strchr(line, ':'))
				array_append(&tracefs.names, line);
		}
		if (tracefs.names.count)
			qsort(tracefs.names.items, tracefs.names.count, sizeof(char *),
			      compare_names);
		return NULL;
	}
	if (!denied)
		return xstrdup("tracefs is not mounted; as root, run: mount -t tracefs tracefs "
			       "/sys/kernel/tracing");
	AUTO_FREE char *word = shell_word(denied);
	return xasprintf("this user cannot read tracefs; use sudo lo2s-run -u, or an administrator "
			 "can allow it with: mount -o remount,mode=750,gid=%u %s",
			 getgid(), word);
}

static char *as_listed(const char *word)
{
	char *name = xstrdup(word), *end = name;
	for (; *word; word++) {
		if (!strchr(" \t\r\n", *word))
			*end++ = (char)(*word == '/' ? ':' : *word);
	}
	*end = '\0';
	return name;
}

const char *tracefs_find(const char *word)
{
	AUTO_FREE char *wanted = as_listed(word);
	const char *found = NULL;
	array_for_each (name, &tracefs.names) {
		if (!strcmp(*name, wanted) || (!found && !strcasecmp(*name, wanted)))
			found = *name;
	}
	return found;
}

const char *tracefs_suggest(const char *word)
{
	AUTO_FREE char *wanted = as_listed(word);
	const char *colon = strchr(wanted, ':');
	array_for_each (name, &tracefs.names) {
		if (!strcasecmp(strchr(*name, ':') + 1, colon ? colon + 1 : wanted))
			return *name;
	}
	return nearest_name(wanted, tracefs.names.items, tracefs.names.count);
}

bool tracefs_print_list(void)
{
	AUTO_FREE char *reason = tracefs_load();
	if (reason)
		log_error("cannot list tracepoints: %s", reason);
	array_for_each (name, &tracefs.names)
		puts(*name);
	return !reason;
}

#if HAVE_LIBTRACEEVENT
#include <event-parse.h>

#include "base/lazy_library.h"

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

char *trace_format_init(struct trace_format *format, const char *name)
{
	*format = (struct trace_format){ 0 };
	if (!lazy_library_load(&traceevent_library))
		return xasprintf("%s; install libtraceevent", traceevent_library.failure);
	AUTO_FREE char *group = xstrdup(name);
	char *own_name = group;
	strsep(&own_name, ":");
	AUTO_FREE char *text = read_text("%s/events/%s/%s/format", tracefs.folder, group, own_name);
	if (!text)
		return xasprintf("cannot read the format of %s in %s: %m; that takes root, and a "
				 "kernel that has this tracepoint",
				 name, tracefs.folder);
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
char *trace_format_init(struct trace_format *format, const char *name)
{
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
