#include "writer/session/check.h"

#include "common/procfs.h"
#include "writer/perf/event_names.h"
#include "writer/perf/plan.h"

static void print_row(bool available, const char *subject, const char *remark)
{
	printf("%-4s%-30s%s\n", available ? "yes" : "no", subject, remark);
}

static void check_event(const char *subject, const char *event, bool in_kernel)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5,
					.disabled = 1,
					.exclude_hv = 1,
					.exclude_kernel = !in_kernel };
	event_resolve(event, &attr);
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

static void check_locked_memory(const struct options *options)
{
	struct options quiet = *options;
	quiet.sampling = quiet.scheduling = quiet.kernel = CHOICE_DEFAULT;
	struct perf_plan plan;
	if (perf_plan_init(&plan, &quiet) && plan.available) {
		size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN), page = (size_t)getpagesize();
		size_t wanted = (cpus + 1) * (plan.most_pages + 1);
		bool ample = perf_lockable_pages(&plan, cpus) >= wanted;
		AUTO_FREE char *remedy = xasprintf(
			"smaller ones lose samples sooner; allow them with: ulimit -l %zu",
			wanted * page / KIB);
		print_row(ample, "perf buffers of full size", ample ? "" : remedy);
	}
	perf_plan_deinit(&plan);
}

void check_print(const struct options *options)
{
	check_event("samples, stacks, scheduling", "cpu-clock", false);
	check_event("hardware events", "instructions", false);
	check_event("samples in the kernel", "cpu-clock", true);
	check_kernel_names();
	check_locked_memory(options);
	print_row(HAVE_OMPT, "OpenMP through OMPT",
		  HAVE_OMPT ? "" : "install libomp-dev, then build lo2s again");
	print_row(true, "file I/O", "");
}
