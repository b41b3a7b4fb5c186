#include "collectors/counters/plan.h"

#include "base/clock.h"
#include "base/log.h"
#include "collectors/counters/options.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"

#define DEFAULT_FREQUENCY 10
#define PACING_EVENT "cpu-clock"
/** Many turns of the kernel's multiplexing, which rotates every few milliseconds. */
#define TRIAL_NS (100 * NS_PER_MS)
/* Linux 5.13 */
#define SW_CGROUP_SWITCHES 11
/** In place of an errno. */
#define NEVER_SCHEDULED (-1)

/** The most useful first, as later ones may find the PMU full. */
static const char *const standard_events[] = {
	"instructions", "cycles",     "cache-misses", "cache-references", "branch-misses",
	"branches",	"task-clock", "page-faults",  "context-switches", "cpu-migrations",
};

/** Counts on the writer's own thread. @return 0, an errno or NEVER_SCHEDULED. */
static int try_group(const struct counter_group *group)
{
	struct open_group open;
	int error = open_group_init(&open, group, 0, -1, START_NOW);
	uint64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + TRIAL_NS;
	/* An event of one kind of core cannot run while the writer is on another. */
	bool is_tied = false;
	array_for_each (counter, &group->counters)
		is_tied |= counter->event.encodings.count == 1 &&
			   counter->event.encodings.items[0].cpus.count;
	while (!error && !is_tied && !open_group_poll(&open, false))
		error = clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline ? NEVER_SCHEDULED : 0;
	open_group_deinit(&open);
	return error;
}

static bool is_software(const struct counter *counter, uint64_t config)
{
	const struct event_encoding *encoding = counter->event.encodings.items;
	return encoding->type == PERF_TYPE_SOFTWARE && encoding->config == config;
}

static enum derivation derivation_of(const struct counter *counter)
{
	if (is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return DERIVED_SWITCHES;
	return is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS) ? DERIVED_MIGRATIONS : COUNTED;
}

static bool happens_in_kernel(const struct counter *counter)
{
	return derivation_of(counter) != COUNTED || is_software(counter, SW_CGROUP_SWITCHES) ||
	       counter->event.encodings.items[0].type == PERF_TYPE_TRACEPOINT;
}

/** A counter of user mode would give zeros. @return NULL if there is another way, or why not. */
static char *replace_blind_counter(struct counter *counter, bool leads)
{
	if (counter->event.has_levels)
		return xstrdup("it happens only in the kernel; leave out the :u");
	counter->derivation = derivation_of(counter);
	bool derivable = counter->derivation != COUNTED && !leads;
	if (derivable && run_options.scheduling != CHOICE_OFF)
		return NULL;
	AUTO_FREE char *cause = perf_explain(EACCES, true);
	return xasprintf("it happens only in the kernel, and %s%s", cause,
			 derivable ? "; or leave out --no-process-recording" : "");
}

/** With the group's slots, if it has them. @return As try_group(). */
static int try_alone(const struct counter *counter, const struct counter_group *group, bool leads)
{
	struct counter members[2] = { *counter };
	struct counter_group alone = { .counters = { .items = members, .count = 1 },
				       .period = leads ? group->period : 0,
				       .clock = group->clock };
	array_for_each (other, &group->counters) {
		if (!other->is_slots)
			continue;
		members[1] = *other;
		alone.counters.count = 2;
	}
	return try_group(&alone);
}

/** Tries an event by itself, and settles its levels. @return NULL, or the cause and the remedy. */
static char *choose_levels(struct counter *counter, const struct counter_group *group)
{
	const struct event *event = &counter->event;
	if (event->encodings.items[0].per_cpu_only)
		return xstrdup("it belongs to a package or a device, and cannot follow a thread; "
			       "choose one that --list-events shows for threads");
	bool leads = group->period && !group->counters.count;
	int error = try_alone(counter, group, leads);
	bool needs_kernel = event->has_levels && event->kernel;
	if (is_denial(error) && !event->has_levels) {
		counter->user_only = true;
		int second = try_alone(counter, group, leads);
		/* Some PMUs cannot tell the levels apart. */
		needs_kernel = second == EINVAL;
		error = needs_kernel ? error : second;
	}
	if (error == NEVER_SCHEDULED)
		return xstrdup("the processor never had a counter free for it; end other users of "
			       "perf, or have an administrator set kernel.nmi_watchdog=0");
	if (leads && (error == EINVAL || error == EOPNOTSUPP))
		return xstrdup("it cannot trigger readings; choose another --metric-leader, or use "
			       "--metric-frequency");
	if (error)
		return perf_explain(error, needs_kernel);
	bool blind = counter->user_only || (event->has_levels && !event->kernel);
	if (blind && happens_in_kernel(counter))
		return replace_blind_counter(counter, leads);
	return NULL;
}

static char *join(struct counter_group *group, const struct counter *counter)
{
	if (group->counters.count == MAX_COUNTERS)
		return xasprintf("a group holds at most %d events; give the rest with "
				 "--userspace-metric-event",
				 MAX_COUNTERS);
	array_append(&group->counters, *counter);
	int error = group->counters.count > 1 ? try_group(group) : 0;
	if (!error)
		return NULL;
	group->counters.count--;
	if (error == EMFILE || error == ENFILE)
		return xstrdup("the writer is out of descriptors; raise ulimit -Hn");
	return xstrdup("it does not fit into one group with the events before it; leave some out, "
		       "or give it with --userspace-metric-event, which lets events take turns");
}

static bool is_planned(const struct counter_plan *plan, const char *name)
{
	array_for_each (group, &plan->groups) {
		for (size_t i = group->first_shown; i < group->counters.count; i++) {
			if (!strcasecmp(group->counters.items[i].event.name, name))
				return true;
		}
	}
	return false;
}

/** @return NULL if the group has taken the counter, or the cause and the remedy. */
static char *add_to_group(struct counter_group *group, struct counter *counter)
{
	uint64_t period = group->period;
	if (period && event_takes_counter(&counter->event) &&
	    !perf_clock_suits_hardware(group->clock)) {
		if (counters_settings.leader)
			return xstrdup(PERF_CLOCK_REFUSAL);
		/* The writer then polls the group, which takes no clock of perf's. */
		group->period = 0;
	}
	char *cause = choose_levels(counter, group);
	if (!cause)
		cause = join(group, counter);
	if (cause)
		group->period = period;
	return cause;
}

/** Adds the leader that a topdown event needs. @return NULL, or the cause and the remedy. */
static char *provide_slots(struct counter_group *group, const struct event *event)
{
	struct counter slots = { .is_slots = true };
	if (!event_resolve_topdown_leader(event, &slots.event))
		return NULL;
	bool is_there = false;
	array_for_each (counter, &group->counters) {
		counter->is_slots |= !strcasecmp(counter->event.name, slots.event.name);
		is_there |= counter->is_slots;
	}
	char *cause = is_there ? NULL : add_to_group(group, &slots);
	if (is_there || cause)
		event_deinit(&slots.event);
	else if (group->counters.count == 1)
		group->first_shown = 1;
	return cause;
}

/** Adds to the newest group, unless the plan has that name. @return NULL, or the error. */
static char *add(struct counter_plan *plan, const char *name)
{
	struct counter_group *group = &plan->groups.items[plan->groups.count - 1];
	struct counter counter = { 0 };
	char *error = event_resolve_in(PMU_FOLDER, name, &counter.event);
	if (!error && !is_planned(plan, counter.event.name)) {
		bool sets_pace = group->period && !group->counters.count;
		AUTO_FREE char *cause = sets_pace ? NULL : provide_slots(group, &counter.event);
		if (!cause)
			cause = add_to_group(group, &counter);
		if (!cause)
			return NULL;
		error = xasprintf("cannot count '%s': %s", counter.event.name, cause);
	}
	event_deinit(&counter.event);
	return error;
}

static bool require(struct counter_plan *plan, const char *name)
{
	AUTO_FREE char *error = add(plan, name);
	if (error)
		log_error("%s", error);
	return !error;
}

static void add_standard_events(struct counter_plan *plan, string_list *notes)
{
	AUTO_FREE char *missing = NULL;
	for (size_t i = 0; i < COUNT_OF(standard_events); i++) {
		AUTO_FREE char *error = add(plan, standard_events[i]);
		if (!error)
			continue;
		log_verbose("%s", error);
		append_text(&missing, ", ", standard_events[i]);
	}
	if (missing)
		array_append(notes,
			     xasprintf("--standard-metrics leaves out %s; -v says why", missing));
}

static bool plan_kernel_group(struct counter_plan *plan, string_list *notes)
{
	const char *leader = counters_settings.leader;
	uint64_t frequency = counters_settings.frequency;
	uint64_t period = NS_PER_S / (frequency ? frequency : DEFAULT_FREQUENCY);
	struct counter_group empty = {
		.first_shown = leader ? 0 : 1,
		.period = leader ? counters_settings.count : period,
		.poll_interval = leader ? run_options.readout_interval_ns : period,
		.clock = run_options.clock,
	};
	array_append(&plan->groups, empty);
	if (!require(plan, leader ? leader : PACING_EVENT))
		return false;
	array_for_each (name, &counters_settings.events) {
		if (!require(plan, *name))
			return false;
	}
	if (counters_settings.standard)
		add_standard_events(plan, notes);
	struct counter_group *group = plan->groups.items;
	if (counter_group_kinds(group) == 1)
		return true;
	group->period = 0;
	if (leader)
		log_error("--metric-leader cannot follow a thread over several kinds of core; name "
			  "one kind, as in cpu_core/instructions/, or use --metric-frequency");
	return !leader;
}

static bool plan_polled_event(struct counter_plan *plan, const char *name)
{
	struct counter_group empty = {
		.poll_interval = interval_or_default(run_options.userspace_readout_interval_ns),
		.clock = run_options.clock,
	};
	array_append(&plan->groups, empty);
	bool added = require(plan, name);
	struct counter_group *group = &plan->groups.items[plan->groups.count - 1];
	if (!group->counters.count) {
		counter_group_deinit(group);
		plan->groups.count--;
	}
	return added;
}

static void note_levels(const struct counter_plan *plan, string_list *notes)
{
	AUTO_FREE char *names = NULL;
	array_for_each (group, &plan->groups) {
		array_for_each (counter, &group->counters) {
			if (counter->user_only && counter->derivation == COUNTED &&
			    !event_is_clock(&counter->event))
				append_text(&names, ", ", counter->event.name);
		}
	}
	if (names)
		array_append(notes, xasprintf("counted in user mode only, as "
					      "kernel.perf_event_paranoid is above 1: %s",
					      names));
}

static bool plan_groups(struct counter_plan *plan, string_list *notes)
{
	if (counters_have_group()) {
		if (!plan_kernel_group(plan, notes))
			return false;
	} else if (counters_settings.frequency) {
		array_append(notes, xstrdup("--metric-frequency has no effect without -E or "
					    "--standard-metrics"));
	}
	array_for_each (name, &counters_settings.polled_events) {
		if (!plan_polled_event(plan, *name))
			return false;
	}
	return true;
}

static struct metric_member describe(const struct counter *counter)
{
	const struct event *event = &counter->event;
	const char *description = "Counted by perf, and scaled for multiplexing";
	if (counter->derivation != COUNTED)
		description = "Counted from the thread's switch records";
	else if (counter->user_only && !event_is_clock(event))
		description = "Counted by perf in user mode only, and scaled for multiplexing";
	return (struct metric_member){ .name = event->name,
				       .unit = event_unit(event),
				       .description = description,
				       .mode = METRIC_ACCUMULATED_START,
				       .type = METRIC_DOUBLE };
}

static struct metric_member time_member(const char *name, const char *description)
{
	return (struct metric_member){ .name = name,
				       .unit = "ns",
				       .description = description,
				       .mode = METRIC_ACCUMULATED_START,
				       .type = METRIC_UNSIGNED };
}

static struct group_layout lay_out(const struct counter_group *group)
{
	struct group_layout layout = { 0 };
	for (size_t i = group->first_shown; i < group->counters.count; i++) {
		layout.members[layout.counter_count] = describe(&group->counters.items[i]);
		layout.derivations[layout.counter_count++] = group->counters.items[i].derivation;
	}
	layout.members[layout.counter_count] =
		time_member("time_enabled", "Time that was to be counted");
	layout.members[layout.counter_count + 1] =
		time_member("time_running", "Time that was counted");
	return layout;
}

bool counter_plan_init(struct counter_plan *plan, const struct perf_event_attr *sampler,
		       string_list *notes)
{
	*plan = (struct counter_plan){ 0 };
	if (!counters_settings.leader != !counters_settings.count)
		return log_fail("--metric-leader and --metric-count need each other; give both, or "
				"use --metric-frequency");
	/*
	 * A hardware sampler takes a counter, so the trials must see the PMU with it, as the
	 * program's threads will. The NMI watchdog has taken its own.
	 */
	int sampler_fd = sampler->pinned ? perf_open(sampler, 0, -1) : -1;
	bool planned = plan_groups(plan, notes);
	cleanup_close(&sampler_fd);
	if (!planned)
		return false;
	array_for_each (group, &plan->groups) {
		array_for_each (counter, &group->counters)
			pmu_claim_for(&counter->event);
		array_append(&plan->layout, lay_out(group));
	}
	note_levels(plan, notes);

	return true;
}

void counter_plan_deinit(struct counter_plan *plan)
{
	array_for_each (group, &plan->groups)
		counter_group_deinit(group);
	array_free(&plan->groups);
	array_free(&plan->layout);
}
