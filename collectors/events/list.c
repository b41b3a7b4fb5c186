#include "collectors/events/list.h"

#include "base/syscall.h"
#include "collectors/events/lookup.h"

#define REMARK_COLUMN 46

enum reach {
	REACH_NONE,
	REACH_CPU,
	REACH_THREAD,
};

static bool opens(const struct event *event, size_t encoding, int tid, int cpu)
{
	/* An ordinary user must exclude the kernel, but some PMUs can exclude nothing. */
	for (int excludes = 1; excludes >= 0; excludes--) {
		struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5, .disabled = 1 };
		attr.exclude_kernel = attr.exclude_hv = excludes != 0;
		event_apply(event, encoding, &attr);
		AUTO_CLOSE int fd = (int)sys(perf_event_open, &attr, tid, cpu, -1, 0);
		if (fd >= 0)
			return true;
	}
	return false;
}

/** That of its weakest encoding. */
static enum reach reach_of(const struct event *event)
{
	enum reach reach = REACH_THREAD;
	for (size_t i = 0; i < event->encodings.count; i++) {
		const struct event_encoding *encoding = &event->encodings.items[i];
		if (!encoding->per_cpu_only && opens(event, i, 0, -1))
			continue;
		if (!opens(event, i, -1, encoding->cpus.count ? encoding->cpus.items[0] : 0))
			return REACH_NONE;
		reach = REACH_CPU;
	}
	return reach;
}

/** Empties the list. @return How many of its events the kernel refused. */
static size_t print_section(const char *title, name_list *names)
{
	size_t printed = 0, refused = 0;
	array_for_each (name, names) {
		struct event event;
		AUTO_FREE char *error = event_resolve_in(EVENT_SOURCES, *name, &event);
		enum reach reach = error ? REACH_NONE : reach_of(&event);
		refused += !error && !reach;
		if (reach && !printed++)
			printf("%s:\n", title);
		if (reach == REACH_CPU)
			printf("  %-*s only per CPU\n", REMARK_COLUMN, *name);
		else if (reach)
			printf("  %s\n", *name);
		event_deinit(&event);
	}
	if (printed)
		putchar('\n');
	name_list_free(names);
	return refused;
}

void event_print_list(void)
{
	name_list names = { 0 };
	generic_names(&names);
	size_t refused = print_section("Generic events", &names);
	sysfs_names(EVENT_SOURCES, false, &names);
	refused += print_section("Events of the kernel's PMUs", &names);
	libpfm_names(false, &names);
	refused += print_section("libpfm4's events", &names);
	preset_names(&names);
	refused += print_section("PAPI's presets", &names);
	if (refused)
		printf("Left out: %zu that this machine or user cannot open; see lo2s-run "
		       "--check.\n",
		       refused);
}
