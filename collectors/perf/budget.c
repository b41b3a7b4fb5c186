#include "collectors/perf/budget.h"

#include <linux/capability.h>
#include <sys/utsname.h>

#include "base/procfs.h"
#include "collectors/events/open.h"

#define UNLIMITED_PAGES ((size_t)1 << 30)
#define SHORTEST_STACK (4 * KIB)

/** Capabilities in a nested user namespace do not lift it. */
static bool exempt_from_limit(void)
{
	bool nested = namespace_id("user") && namespace_id("user") != INITIAL_USER_NAMESPACE;
	return (has_capability(CAP_IPC_LOCK) && !nested) || perf_paranoid_level() < 0;
}

/**
 * Before Linux 5.4, each buffer costs a process all that the user has beyond the allowance by then,
 * so a few buffers use up any limit.
 */
static bool kernel_charges_repeatedly(void)
{
	struct utsname system = { 0 };
	uname(&system);
	return strverscmp(system.release, "5.4") < 0;
}

struct perf_allowance perf_allowance(size_t cpu_count)
{
	size_t page = (size_t)getpagesize();
	struct rlimit limit = resource_limit(RLIMIT_MEMLOCK);
	size_t per_cpu = (size_t)read_number("/proc/sys/kernel/perf_event_mlock_kb", 516) * KIB;
	size_t of_process = exempt_from_limit() ? UNLIMITED_PAGES
						: min_u64(limit.rlim_cur / page, UNLIMITED_PAGES);
	if (of_process < UNLIMITED_PAGES && kernel_charges_repeatedly())
		of_process = 0;
	return (struct perf_allowance){ per_cpu / page * cpu_count, of_process };
}

struct perf_budget perf_budget(const struct perf_plan *plan, size_t cpu_count,
			       struct perf_allowance allowance)
{
	/* The buffers per CPU serve any number of threads, so their share is set aside first. */
	size_t total = allowance.of_user + allowance.of_process, pages = plan->most_pages;
	while (pages > plan->smallest_pages && cpu_count * (pages + 1) > total)
		pages /= 2;
	size_t for_cpus = min_u64(total, cpu_count * (pages + 1));
	size_t useful = (cpu_count + 8) * (plan->most_pages + OWN_EXTRA_PAGES);
	/* Another run may take the CPUs' memory first. Then each thread needs some of its own. */
	bool uncertain = for_cpus > allowance.of_process;
	return (struct perf_budget){ .cpu_pages = pages,
				     .own_pages = min_u64(total - for_cpus, useful),
				     .own_share = uncertain ? 4 : 2,
				     .least_own_pages = min_u64(pages, plan->least_pages),
				     .most_own_pages = plan->most_pages };
}

size_t perf_budget_next_own(const struct perf_budget *budget)
{
	size_t pages = budget->most_own_pages;
	while (pages >= budget->least_own_pages &&
	       budget->own_share * (pages + OWN_EXTRA_PAGES) > budget->own_pages)
		pages /= 2;
	return pages >= budget->least_own_pages ? pages : 0;
}

size_t perf_ample_pages(const struct perf_plan *plan, size_t cpu_count)
{
	return (cpu_count + 2) * (plan->most_pages + OWN_EXTRA_PAGES);
}

char *perf_ample_limit(const struct perf_plan *plan, size_t cpu_count)
{
	if (kernel_charges_repeatedly())
		return xstrdup("unlimited");
	return xasprintf("%zu", perf_ample_pages(plan, cpu_count) * (size_t)getpagesize() / KIB);
}

struct perf_event_attr perf_sampler_for(const struct perf_plan *plan, size_t pages)
{
	struct perf_event_attr sampler = plan->events[EVENT_SAMPLER];
	size_t room = pages * (size_t)getpagesize() / plan->samples_per_buffer;
	if (pages < plan->least_pages)
		sampler.sample_stack_user =
			(uint32_t)min_u64(sampler.sample_stack_user, max_u64(room, SHORTEST_STACK));
	/* A small buffer needs most of its room for the time that the writer takes to come. */
	size_t capacity = pages * (size_t)getpagesize() / max_u64(sampler.sample_stack_user, 256);
	sampler.wakeup_events =
		(uint32_t)min_u64(sampler.wakeup_events, max_u64(capacity * 3 / 8, 1));
	return sampler;
}
