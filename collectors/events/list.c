#include "collectors/events/list.h"

#include "collectors/events/lookup.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"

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
		struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5, .disabled = 1 };
		attr.exclude_kernel = attr.exclude_hv = excludes != 0;
		event_apply(event, encoding, &attr);
		AUTO_CLOSE int fd = perf_open(&attr, tid, cpu);
		if (fd >= 0)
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
