#include "collectors/perf/plan.h"

#include <sys/sysinfo.h>

#include "base/log.h"
#include "collectors/counters/options.h"
#include "collectors/events/open.h"
#include "collectors/events/resolve.h"
#include "collectors/perf/native_clock.h"

#define DEFAULT_EVENT "cpu-clock"
#define DEFAULT_COUNT UINT64_C(11010113)
/* Just off 1 kHz, so that sampling does not fall into step with the kernel's tick. */
#define DEFAULT_PERIOD_NS UINT64_C(1003001)
#define SHORTEST_PERIOD_NS (10 * NS_PER_US)
/* At 1 kHz, as many milliseconds may pass before the writer gets a CPU. */
#define SAMPLES_PER_BUFFER 16
#define FEWEST_SAMPLES_PER_BUFFER 4
#define SMALLEST_BUFFER (64 * KIB)
/* A wake-up costs a busy thread as much as several samples. */
#define BYTES_PER_WAKEUP (768 * KIB)

static struct perf_event_attr silent_event(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_dummy_event();
	attr.use_clockid = plan->options->clock_choice != CLOCK_FOR_PEBS;
	attr.clockid = plan->options->clock;
	attr.task = 1;
	return attr;
}

static bool choose_period(struct perf_plan *plan, struct perf_event_attr *attr)
{
	plan->period_is_time = event_counts_time(attr);
	/* For another event than a clock, the kernel varies the period to reach a frequency. */
	if (plan->settings.frequency)
		plan->period = plan->period_is_time ? NS_PER_S / plan->settings.frequency : 0;
	else if (plan->settings.count)
		plan->period = plan->settings.count;
	else
		plan->period = plan->period_is_time ? DEFAULT_PERIOD_NS : DEFAULT_COUNT;
	if (plan->period_is_time && plan->period < SHORTEST_PERIOD_NS) {
		plan->period = SHORTEST_PERIOD_NS;
		array_append(plan->notes, xstrdup("the sampling period was raised to the kernel's "
						  "shortest, 10 microseconds"));
	}
	attr->freq = plan->settings.frequency && !plan->period_is_time;
	attr->sample_period = attr->freq ? plan->settings.frequency : plan->period;
	long long top_rate = read_number("/proc/sys/kernel/perf_event_max_sample_rate", LLONG_MAX);
	if (plan->settings.frequency <= (uint64_t)top_rate)
		return true;
	return log_fail(
		"--frequency is above kernel.perf_event_max_sample_rate; choose %lld or less",
		top_rate);
}

static void ask_for_stacks(const struct perf_plan *plan, struct perf_event_attr *attr)
{
	if (!plan->settings.call_graph)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (plan->settings.frame_pointers)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = 1;
	attr->sample_regs_user = PERF_USER_REGISTERS;
	attr->sample_stack_user = (uint32_t)plan->settings.stack_bytes;
}

enum {
	ALREADY_REPORTED = -1
};

static size_t count_common(const id_list *cpus, const id_list *allowed)
{
	size_t count = 0;
	array_for_each (cpu, cpus)
		if (id_list_has(allowed, *cpu))
			count++;
	return count;
}

/** A thread has one sampler, and so can be sampled on only one kind of core. */
static size_t choose_encoding(struct perf_plan *plan, const struct event *event)
{
	const struct event_encoding *all = event->encodings.items;
	AUTO_ARRAY id_list allowed = list_allowed_cpus(plan->pid);
	size_t best = 0;
	for (size_t i = 1; i < event->encodings.count; i++)
		if (count_common(&all[i].cpus, &allowed) > count_common(&all[best].cpus, &allowed))
			best = i;
	if (all[best].cpus.count && all[best].cpus.count < (size_t)get_nprocs())
		array_append(plan->notes,
			     xasprintf("'%s' was sampled only on the cores of %s; -e " DEFAULT_EVENT
				       " samples on all",
				       event->name, all[best].pmu));
	return best;
}

/** @return 0 or ALREADY_REPORTED. */
static int resolve_sampler(struct perf_plan *plan, const char *name, struct perf_event_attr *attr)
{
	struct event event;
	if (!event_resolve(name, &event))
		return ALREADY_REPORTED;
	int error = 0;
	if (event.encodings.items[0].per_cpu_only) {
		log_error("cannot sample '%s': it belongs to a package or device, not to a thread; "
			  "choose another from lo2s-run --list-events",
			  name);
		error = ALREADY_REPORTED;
	} else {
		event_apply(&event, choose_encoding(plan, &event), attr);
		/* Counts can be scaled up after taking turns on the PMU, but samples cannot. */
		attr->pinned = event_takes_counter(&event) &&
			       (counters_have_group() || counters_settings.polled_events.count);
	}
	event_deinit(&event);
	return error;
}

/** AMD's IBS serves cycles:p, and can exclude neither the kernel nor the hypervisor. */
static bool has_ibs(void)
{
	return !access(PMU_FOLDER "/ibs_op", F_OK);
}

/** Includes the hypervisor if the PMU cannot exclude it. @return 0 or an errno. */
static int probe_sampler(struct perf_event_attr *attr)
{
	int error = perf_probe(*attr, 0, -1);
	if (error != EINVAL && error != EOPNOTSUPP)
		return error;
	struct perf_event_attr with_hypervisor = *attr;
	with_hypervisor.exclude_hv = 0;
	error = perf_probe(with_hypervisor, 0, -1);
	if (!error)
		*attr = with_hypervisor;
	return error;
}

static bool refuses_only_the_clock(struct perf_event_attr attr)
{
	if (!attr.use_clockid || perf_clock_suits_hardware(attr.clockid))
		return false;
	attr.clockid = CLOCK_MONOTONIC_RAW;
	return probe_sampler(&attr) != EINVAL;
}

/** @return 0, an errno, or ALREADY_REPORTED. */
static int try_sampling(struct perf_plan *plan, const char *name, bool *needs_kernel_ret)
{
	struct perf_event_attr attr = plan->events[EVENT_SAMPLER];
	attr.exclude_kernel = plan->settings.kernel == CHOICE_OFF;
	int error = resolve_sampler(plan, name, &attr);
	if (error)
		return error;
	if (!choose_period(plan, &attr))
		return ALREADY_REPORTED;
	*needs_kernel_ret = plan->settings.kernel == CHOICE_ON || attr.exclude_user;
	attr.sample_type |= PERF_SAMPLE_IP;
	ask_for_stacks(plan, &attr);
	error = probe_sampler(&attr);
	bool is_denied = is_denial(error);
	if (is_denied && !*needs_kernel_ret) {
		attr.exclude_kernel = attr.exclude_callchain_kernel = 1;
		error = probe_sampler(&attr);
		if (!error)
			log_verbose("time in the kernel is not sampled; see lo2s-run --check");
	}
	if (error == EINVAL && refuses_only_the_clock(attr)) {
		log_error("cannot sample '%s': " PERF_CLOCK_REFUSAL, name);
		return ALREADY_REPORTED;
	}
	if (error == EINVAL && is_denied && attr.precise_ip && has_ibs()) {
		*needs_kernel_ret = true;
		return EACCES;
	}
	if (!error) {
		plan->events[EVENT_SAMPLER] = attr;
		plan->event_name = name;
		plan->sampling = true;
	}
	return error;
}

static bool plan_sampling(struct perf_plan *plan)
{
	const char *name = plan->settings.event ? plan->settings.event : DEFAULT_EVENT;
	bool needs_kernel = false;
	int error = try_sampling(plan, name, &needs_kernel);
	if (error == EINVAL) {
		log_error(
			"cannot sample '%s': its PMU refuses these terms or modifiers, or can only "
			"count; try it with --metric-event",
			name);
	} else if (error > 0) {
		AUTO_FREE char *cause = perf_explain(error, needs_kernel);
		log_error("cannot sample '%s'%s: %s", name, needs_kernel ? " in the kernel" : "",
			  cause);
	}
	return !error;
}

static void plan_buffers(struct perf_plan *plan)
{
	struct perf_event_attr *sampler = &plan->events[EVENT_SAMPLER];
	size_t page = (size_t)getpagesize();
	/* A sample takes the whole --stack-bytes in the buffer, however short the stack is. */
	size_t sample_size = align_up(sampler->sample_stack_user + 1, 256);
	plan->samples_per_buffer =
		plan->options->mmap_pages ? FEWEST_SAMPLES_PER_BUFFER : SAMPLES_PER_BUFFER;
	size_t least = 32 * KIB, most = 256 * KIB;
	while (least < plan->samples_per_buffer * sample_size)
		least *= 2;
	while (most < 32 * sample_size)
		most *= 2;
	plan->least_pages = max_u64(least / page, 1);
	plan->smallest_pages = min_u64(max_u64(SMALLEST_BUFFER / page, 1), plan->least_pages);
	plan->most_pages = most / page;
	if (plan->options->mmap_pages) {
		plan->most_pages = plan->least_pages;
		while (plan->most_pages < plan->options->mmap_pages)
			plan->most_pages *= 2;
		if (plan->options->mmap_pages < plan->least_pages)
			array_append(
				plan->notes,
				xasprintf("--mmap-pages was raised to %zu, to hold stack copies",
					  plan->most_pages));
	}
	/* The kernel also wakes the writer when a buffer is half full. */
	sampler->wakeup_events = (uint32_t)max_u64(BYTES_PER_WAKEUP / sample_size, 1);
	/* Counting samples for that rules out large PEBS, as a stack copy does anyway. */
	if (!sampler->use_clockid && !sampler->sample_stack_user)
		sampler->wakeup_events = 0;
}

static bool asked_for_perf(const struct perf_plan *plan)
{
	return plan->settings.sampling == CHOICE_ON || plan->options->scheduling == CHOICE_ON ||
	       plan->settings.kernel == CHOICE_ON || plan->settings.event || plan->settings.count ||
	       plan->settings.frequency || plan->options->pid;
}

bool perf_plan_complete(struct perf_plan *plan)
{

	struct perf_event_attr *forks = &plan->events[EVENT_FORKS];
	*forks = silent_event(plan);
	forks->watermark = 1;
	forks->wakeup_watermark = 1;

	struct perf_event_attr *sampler = &plan->events[EVENT_SAMPLER];
	*sampler = silent_event(plan);
	sampler->sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
	sampler->sample_id_all = sampler->mmap = sampler->mmap2 = 1;
	sampler->comm = sampler->comm_exec = 1;
	sampler->context_switch = plan->options->scheduling != CHOICE_OFF;
	sampler->read_format = FORMAT_LOST;
	int error = perf_probe(*sampler, 0, -1);
	if (error == EINVAL) {
		sampler->read_format = 0;
		error = perf_probe(*sampler, 0, -1);
	}
	if (error) {
		AUTO_FREE char *cause = perf_explain(error, false);
		if (asked_for_perf(plan))
			return log_fail("cannot record samples or scheduling: %s", cause);
		array_append(plan->notes, xasprintf("no samples and no scheduling: %s", cause));
		return true;
	}
	error = sampler->use_clockid ? 0 : native_clock_open();
	if (error)
		return log_fail("-k pebs cannot read perf's own clock, which takes two locked "
				"pages: %s; use -k monotonic-raw",
				strerror(error));
	plan->available = true;
	if (plan->settings.sampling != CHOICE_OFF && !plan_sampling(plan))
		return false;

	plan_buffers(plan);
	bool has_stacks = plan->sampling && plan->settings.call_graph;
	plan->reads_blocked_stacks =
		has_stacks && plan->settings.blocked_stacks && sampler->context_switch;
	plan->samples_faults =
		has_stacks && plan->period_is_time && plan->settings.kernel != CHOICE_OFF;
	/* Both samplers' records then have one layout, in which only a fault has an address. */
	if (plan->samples_faults)
		sampler->sample_type |= PERF_SAMPLE_ADDR;
	return true;
}

struct perf_event_attr perf_fault_sampler(const struct perf_event_attr *sampler)
{
	struct perf_event_attr attr = *sampler;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.sample_period = PAGE_FAULT_PERIOD;
	/* A fault inside a system call is a part of that call's time. */
	attr.exclude_kernel = attr.exclude_callchain_kernel = 1;
	attr.exclude_user = attr.pinned = 0;
	attr.precise_ip = 0;
	attr.task = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.context_switch = 0;
	return attr;
}

void perf_plan_publish(const struct perf_plan *plan, struct run_plan *run)
{
	run->stack_bytes = plan->events[EVENT_SAMPLER].sample_stack_user;
	run->needs_ptracer = plan->reads_blocked_stacks && read_number(YAMA_SCOPE_PATH, 0) == 1;
	run->sampled_event = plan->event_name;
	run->sampling_period = plan->period;
	run->period_is_time = plan->period_is_time;
	run->period_is_default = !plan->settings.frequency && !plan->settings.count;
}
