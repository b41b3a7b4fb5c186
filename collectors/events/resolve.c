#include "collectors/events/resolve.h"

#include "base/log.h"
#include "base/nearest.h"
#include "collectors/events/lookup.h"
#include "collectors/events/open.h"
#include "options/option_text.h"

/* To perf, H and P are other modifiers than h and p. */
#define MODIFIERS "uUkKhp"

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
		if (*letter == 'p')
			event->precision++;
	/* A slash is part of the name, and a colon is not. */
	char *end = mark == slash ? mark + 1 : mark;
	*end = '\0';
	return true;
}

static char *explain_unknown(const char *pmu_folder, const char *name, const char *base)
{
	AUTO_STRINGS string_list names = { 0 };
	generic_names(&names);
	sysfs_names(pmu_folder, true, &names);
	sysfs_names(pmu_folder, false, &names);
	preset_names(&names);
	libpfm_names(!strstr(base, "::"), &names);
	const char *nearest = nearest_in_list(base, &names);
	if (nearest)
		return xasprintf("unknown event '%s'; did you mean '%s'?", name, nearest);
	return xasprintf("unknown event '%s'; lo2s-run --list-events shows the names", name);
}

static bool generic_find(struct lookup *lookup, const char *name)
{
	struct event_encoding encoding;
	if (!generic_encode(name, &encoding))
		return false;
	if (encoding.type == PERF_TYPE_SOFTWARE)
		array_append(&lookup->event->encodings, encoding);
	else
		sysfs_add_for_cores(lookup, encoding);
	return true;
}

static bool refuse_modifiers(struct lookup *lookup, const char *name)
{
	AUTO_FREE char *start = xmemdup(name, strcspn(name, ":"));
	if (!generic_encode(start, &(struct event_encoding){ 0 }))
		return false;
	return lookup_fail(lookup, "its modifiers can be u, k, h, p, pp and ppp");
}

char *event_resolve_in(const char *pmu_folder, const char *name, struct event *ret)
{
	/* The libraries come last, so that perf's names never load them. */
	static bool (*const finders[])(struct lookup *, const char *) = {
		generic_find, sysfs_find, refuse_modifiers, preset_find, libpfm_find,
	};
	AUTO_FREE char *written = trimmed(name, strlen(name));
	*ret = (struct event){ .name = xstrdup(written), .scale = 1 };
	AUTO_FREE char *base = xstrdup(written);
	while (take_modifiers(base, ret))
		continue;

	struct lookup lookup = { .pmu_folder = pmu_folder, .event = ret };
	bool known = false;
	for (size_t i = 0; !known && i < COUNT_OF(finders); i++)
		known = finders[i](&lookup, base);
	if (ret->precision > MAX_PRECISION)
		lookup_fail(&lookup, "the highest precision is :ppp");
	AUTO_FREE char *cause = lookup.error;
	if (known && !cause)
		return NULL;
	event_deinit(ret);
	if (!known)
		return explain_unknown(pmu_folder, written, base);
	return xasprintf("cannot use the event '%s': %s", written, cause);
}

bool event_resolve(const char *name, struct event *ret)
{
	AUTO_FREE char *error = event_resolve_in(PMU_FOLDER, name, ret);
	if (error)
		log_error("%s", error);
	return !error;
}

bool event_resolve_topdown_leader(const struct event *event, struct event *ret)
{
	const char *name = event->name, *word = strcasestr(name, "topdown-");
	const char *pmu = event->encodings.items[0].pmu;
	if (!word || !pmu)
		return false;
	/* Earlier processors count their topdown events like any others. */
	AUTO_FREE char *terms = read_text(PMU_FOLDER "/%s/events/slots", pmu);
	if (!terms)
		return false;
	AUTO_FREE char *slots =
		xasprintf("%.*sslots%s", (int)(word - name), name, word + strcspn(word, ":/"));
	AUTO_FREE char *error = event_resolve_in(PMU_FOLDER, slots, ret);
	return !error;
}

#define REMARK_COLUMN 46

enum scope {
	SCOPE_NONE,
	SCOPE_CPU,
	SCOPE_THREAD,
};

static bool opens(const struct event *event, size_t encoding, int tid, int cpu)
{
	/* An ordinary user must exclude the kernel, but some PMUs can exclude nothing. */
	for (int excludes = 1; excludes >= 0; excludes--) {
		struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5 };
		attr.exclude_kernel = attr.exclude_hv = excludes != 0;
		event_apply(event, encoding, &attr);
		if (!perf_probe(attr, tid, cpu))
			return true;
	}
	return false;
}

/** That of its weakest encoding. */
static enum scope scope_of(const struct event *event)
{
	enum scope scope = SCOPE_THREAD;
	for (size_t i = 0; i < event->encodings.count; i++) {
		const struct event_encoding *encoding = &event->encodings.items[i];
		if (!encoding->per_cpu_only && opens(event, i, 0, -1))
			continue;
		if (!opens(event, i, -1, encoding->cpus.count ? encoding->cpus.items[0] : 0))
			return SCOPE_NONE;
		scope = SCOPE_CPU;
	}
	return scope;
}

/** Empties the list. @return How many of its events the kernel refused. */
static size_t print_section(const char *title, string_list *names)
{
	bool has_title = false;
	size_t refused = 0;
	array_for_each (name, names) {
		struct event event;
		AUTO_FREE char *error = event_resolve_in(PMU_FOLDER, *name, &event);
		enum scope scope = error ? SCOPE_NONE : scope_of(&event);
		if (!error && !scope)
			refused++;
		if (scope && !has_title) {
			printf("%s:\n", title);
			has_title = true;
		}
		if (scope == SCOPE_CPU)
			printf("  %-*s only per CPU\n", REMARK_COLUMN, *name);
		else if (scope)
			printf("  %s\n", *name);
		event_deinit(&event);
	}
	if (has_title)
		putchar('\n');
	string_list_free(names);
	return refused;
}

bool event_print_list(void)
{
	string_list names = { 0 };
	generic_names(&names);
	size_t refused = print_section("Generic events", &names);
	sysfs_names(PMU_FOLDER, false, &names);
	refused += print_section("Events of the kernel's PMUs", &names);
	libpfm_names(false, &names);
	refused += print_section("libpfm4's events", &names);
	preset_names(&names);
	refused += print_section("PAPI's presets", &names);
	if (refused)
		printf("Left out: %zu that this machine or user cannot open; see lo2s-run "
		       "--check.\n",
		       refused);
	return true;
}
