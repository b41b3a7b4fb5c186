#include <stdarg.h>

#include "base/log.h"
#include "base/nearest.h"
#include "collectors/events/lookup.h"

#define BLANKS " \t\r\n"
/* To perf, H and P are other modifiers than h and p. */
#define MODIFIERS "uUkKhp"
#define MAX_PRECISION 3

void name_list_free(name_list *names)
{
	array_for_each (name, names)
		free(*name);
	array_free(names);
}

bool lookup_fail(struct lookup *lookup, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!lookup->error)
		lookup->error = xstrdup(text);
	return true;
}

/** Cuts the last group of modifiers off the name. @return false if there is none. */
static bool take_modifiers(char *name, struct event *event)
{
	char *colon = strrchr(name, ':'), *slash = strrchr(name, '/');
	char *mark = colon && (!slash || colon > slash) ? colon : slash;
	if (!mark || !mark[1] || mark[1 + strspn(mark + 1, MODIFIERS)] ||
	    (mark == slash && slash == strchr(name, '/')))
		return false;
	event->user |= strpbrk(mark, "uU") != NULL;
	event->kernel |= strpbrk(mark, "kK") != NULL;
	event->hypervisor |= strchr(mark, 'h') != NULL;
	event->has_levels = event->user || event->kernel || event->hypervisor;
	for (const char *letter = mark; *letter; letter++)
		event->precision += *letter == 'p';
	mark[mark == slash] = '\0';
	return true;
}

static char *explain_unknown(const char *sources, const char *name, const char *base)
{
	name_list names = { 0 };
	generic_names(&names);
	sysfs_names(sources, true, &names);
	sysfs_names(sources, false, &names);
	preset_names(&names);
	libpfm_names(!strstr(base, "::"), &names);
	const char *nearest = nearest_name(base, (const char *const *)names.items, names.count);
	char *error = nearest ? xasprintf("unknown event '%s'; did you mean '%s'?", name, nearest)
			      : xasprintf("unknown event '%s'; lo2s-run --list-events shows the "
					  "names",
					  name);
	name_list_free(&names);
	return error;
}

static bool refuse_modifiers(struct lookup *lookup, const char *name)
{
	AUTO_FREE char *start = xmemdup(name, strcspn(name, ":"));
	struct event_encoding unused;
	return generic_encode(start, &unused) &&
	       lookup_fail(lookup, "its modifiers can be u, k, h, p, pp and ppp");
}

char *event_resolve_in(const char *sources, const char *name, struct event *ret)
{
	name += strspn(name, BLANKS);
	size_t length = strlen(name);
	while (length && strchr(BLANKS, name[length - 1]))
		length--;
	*ret = (struct event){ .name = xmemdup(name, length), .scale = 1 };
	AUTO_FREE char *base = xstrdup(ret->name);
	while (take_modifiers(base, ret))
		continue;

	/* The libraries come last, so that perf's names never load them. */
	struct lookup lookup = { sources, ret, NULL };
	bool known = generic_find(&lookup, base) || sysfs_find(&lookup, base) ||
		     refuse_modifiers(&lookup, base) || preset_find(&lookup, base) ||
		     libpfm_find(&lookup, base);
	if (ret->precision > MAX_PRECISION)
		lookup_fail(&lookup, "the highest precision is :ppp");
	AUTO_FREE char *cause = lookup.error;
	AUTO_FREE char *written = xmemdup(name, length);
	char *error = !known  ? explain_unknown(sources, written, base)
		      : cause ? xasprintf("cannot use the event '%s': %s", written, cause)
			      : NULL;
	if (error)
		event_deinit(ret);
	return error;
}

bool event_resolve(const char *name, struct event *ret)
{
	AUTO_FREE char *error = event_resolve_in(EVENT_SOURCES, name, ret);
	if (error)
		log_error("%s", error);
	return !error;
}

void event_deinit(struct event *event)
{
	array_for_each (encoding, &event->encodings) {
		free(encoding->pmu);
		array_free(&encoding->cpus);
	}
	array_free(&event->encodings);
	free(event->name);
	free(event->unit);
	*event = (struct event){ 0 };
}

void event_apply(const struct event *event, size_t encoding, struct perf_event_attr *attr)
{
	const struct event_encoding *chosen = &event->encodings.items[encoding];
	attr->type = chosen->type;
	attr->config = chosen->config;
	attr->config1 = chosen->config1;
	attr->config2 = chosen->config2;
	attr->precise_ip = event->precision & MAX_PRECISION;
	if (event->has_levels) {
		attr->exclude_user = !event->user;
		attr->exclude_kernel = !event->kernel;
		attr->exclude_hv = !event->hypervisor;
	}
}
