#include "writer/main/check.h"

#include <sys/resource.h>

#include "base/procfs.h"
#include "collectors/accelerators/backend.h"
#include "collectors/bpf_io/syscall_io.h"
#include "collectors/collector.h"
#include "collectors/events/event.h"
#include "collectors/perf/budget.h"
#include "collectors/system/system.h"
#include "writer/main/variables.h"

static void print_row(bool available, const char *subject, const char *remark)
{
	printf("%-4s%-30s%s\n", available ? "yes" : "no", subject, remark);
}

static void print_remedy(const char *subject, const char *remedy)
{
	print_row(!remedy, subject, remedy ? remedy : "");
}

static void check_event(const char *subject, const char *name, bool in_kernel)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5,
					.disabled = 1,
					.exclude_hv = 1,
					.exclude_kernel = !in_kernel };
	struct event event;
	if (!event_resolve(name, &event))
		return;
	event_apply(&event, 0, &attr);
	event_deinit(&event);
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1);
	AUTO_FREE char *cause = fd < 0 ? perf_explain(-fd, in_kernel) : NULL;
	print_row(fd >= 0, subject, cause ? cause : "");
}

static void check_kernel_names(void)
{
	AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
	bool visible = false;
	char line[512];
	for (int i = 0; symbols && !visible && i < 4096 && fgets(line, sizeof(line), symbols); i++)
		visible = strtoull(line, NULL, 16) != 0;
	print_row(visible, "names of kernel functions",
		  visible ? ""
			  : "an administrator can allow it with: sysctl kernel.kptr_restrict=0 "
			    "kernel.perf_event_paranoid=1");
}

static void check_locked_memory(const struct perf_plan *plan, size_t cpus)
{
	struct perf_budget budget = perf_budget(plan, cpus, perf_allowance(cpus));
	bool ample = budget.cpu_pages == plan->most_pages;
	uint32_t stack = perf_sampler_for(plan, budget.cpu_pages).sample_stack_user;
	size_t wanted = perf_ample_pages(plan, cpus) * (size_t)getpagesize() / KIB;
	AUTO_FREE char *remedy = xasprintf(
		"smaller ones %s; allow them with: ulimit -l %zu, or memlock in "
		"/etc/security/limits.conf",
		stack < plan->events[EVENT_SAMPLER].sample_stack_user ? "hold shorter call stacks"
								      : "lose samples sooner",
		wanted);
	print_row(ample, "perf buffers of full size", ample ? "" : remedy);
}

/** With -p, each thread that runs already takes a descriptor for each CPU. */
static void check_descriptors(size_t cpus)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t wanted = 1280 * max_u64(cpus, THREAD_EVENT_COUNT);
	AUTO_FREE char *remedy = xasprintf(
		"allow it with: ulimit -Hn %zu, or nofile in /etc/security/limits.conf", wanted);
	bool ample = files.rlim_max >= wanted;
	print_row(ample, "-p with 1,000 threads", ample ? "" : remedy);
}

/** For the other options' sizes, but with nothing that the rows above have found missing. */
static void check_limits(const struct options *options)
{
	struct options modest = { .clock = options->clock,
				  .call_graph = options->call_graph,
				  .stack_bytes = options->stack_bytes,
				  .mmap_pages = options->mmap_pages };
	struct perf_plan plan;
	if (perf_plan_init(&plan, &modest) && plan.available) {
		size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
		check_locked_memory(&plan, cpus);
		check_descriptors(cpus);
	}
	perf_plan_deinit(&plan);
}

void check_print(const struct options *options)
{
	check_event("samples, stacks, scheduling", "cpu-clock", false);
	check_event("hardware events", "instructions", false);
	check_event("samples in the kernel", "cpu-clock", true);
	check_kernel_names();
	check_limits(options);
	print_row(HAVE_OMPT, "OpenMP through OMPT",
		  HAVE_OMPT ? "" : "install libomp-dev, then build lo2s again");
	print_row(true, "file I/O", "");
	print_remedy("I/O of static programs, -p", syscall_io_check());
	AUTO_FREE char *obstacle = system_obstacle();
	print_remedy("all CPUs: -a, -A, --cgroup", obstacle);
	for (const struct backend *const *backend = backend_table; *backend; backend++) {
		AUTO_FREE char *remedy = backend_obstacle(*backend);
		AUTO_FREE char *subject = xasprintf("--accel %s", (*backend)->name);
		print_remedy(subject, remedy);
	}
	for (const struct collector *const *collector = collector_table; *collector; collector++)
		(*collector)->check(print_remedy);
}
