#include "collectors/perf/check.h"

#include "collectors/events/open.h"
#include "collectors/events/resolve.h"
#include "collectors/perf/budget.h"

static void check_event(check_printer *print, const char *subject, const char *name, bool in_kernel)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5,
					.exclude_hv = 1,
					.exclude_kernel = !in_kernel };
	struct event event;
	if (!event_resolve(name, &event))
		return;
	event_apply(&event, 0, &attr);
	event_deinit(&event);
	int error = perf_probe(attr, 0, -1);
	AUTO_FREE char *cause = error ? perf_explain(error, in_kernel) : NULL;
	print(subject, cause);
}

static void check_kernel_names(check_printer *print)
{
	AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
	bool visible = false;
	char line[512];
	for (int i = 0; symbols && !visible && i < 4096 && fgets(line, sizeof(line), symbols); i++)
		visible = strtoull(line, NULL, 16) != 0;
	print("names of kernel functions",
	      visible ? NULL
		      : "an administrator can allow it with: sysctl kernel.kptr_restrict=0 "
			"kernel.perf_event_paranoid=1");
}

static void check_locked_memory(check_printer *print, const struct perf_plan *plan, size_t cpus)
{
	struct perf_budget budget = perf_budget(plan, cpus, perf_allowance(cpus));
	bool ample = budget.cpu_pages == plan->most_pages;
	uint32_t stack = perf_sampler_for(plan, budget.cpu_pages).sample_stack_user;
	AUTO_FREE char *wanted = perf_ample_limit(plan, cpus);
	AUTO_FREE char *remedy = xasprintf(
		"smaller ones %s; allow them with: ulimit -l %s, or memlock in "
		"/etc/security/limits.conf",
		stack < plan->events[EVENT_SAMPLER].sample_stack_user ? "hold shorter call stacks"
								      : "lose samples sooner",
		wanted);
	print("perf buffers of full size", ample ? NULL : remedy);
}

/** With -p, each thread that runs already takes a descriptor for each CPU. */
static void check_descriptors(check_printer *print, size_t cpus)
{
	struct rlimit files = resource_limit(RLIMIT_NOFILE);
	size_t wanted = 1280 * max_u64(cpus, THREAD_EVENT_COUNT);
	AUTO_FREE char *remedy = xasprintf(
		"allow it with: ulimit -Hn %zu, or nofile in /etc/security/limits.conf", wanted);
	print("-p with 1,000 threads", files.rlim_max >= wanted ? NULL : remedy);
}

/** For the other options' sizes, but with nothing that the rows above have found missing. */
static void check_limits(check_printer *print)
{
	struct options modest = { .clock = run_options.clock,
				  .mmap_pages = run_options.mmap_pages };
	AUTO_STRINGS string_list notes = { 0 };
	struct perf_plan plan = {
		.options = &modest,
		.settings = { .call_graph = perf_settings.call_graph,
			      .stack_bytes = perf_settings.stack_bytes },
		.notes = &notes,
	};
	if (perf_plan_complete(&plan) && plan.available) {
		size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
		check_locked_memory(print, &plan, cpus);
		check_descriptors(print, cpus);
	}
}

void perf_check(check_printer *print)
{
	check_event(print, "samples, stacks, scheduling", "cpu-clock", false);
	check_event(print, "hardware events", "instructions", false);
	check_event(print, "samples in the kernel", "cpu-clock", true);
	check_kernel_names(print);
	check_limits(print);
}
