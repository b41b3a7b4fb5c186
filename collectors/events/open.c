#include "collectors/events/open.h"

#include "base/procfs.h"

int perf_open_with(const struct perf_event_attr *attr, int target, int cpu, int group_fd,
		   unsigned long flags)
{
	/* The kernel writes to it if it finds the size wrong. */
	struct perf_event_attr copy = *attr;
	return (int)sys(perf_event_open, &copy, target, cpu, group_fd,
			flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_open(const struct perf_event_attr *attr, int tid, int cpu)
{
	return perf_open_with(attr, tid, cpu, -1, 0);
}

int perf_open_on_cpu(const struct perf_event_attr *attr, int cgroup_fd, int cpu)
{
	return perf_open_with(attr, cgroup_fd, cpu, -1, cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

struct perf_event_attr perf_dummy_event(void)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	return perf_without_samples(attr);
}

struct perf_event_attr perf_without_samples(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.precise_ip = 0;
	return attr;
}

long long perf_paranoid_level(void)
{
	return read_number("/proc/sys/kernel/perf_event_paranoid", 0);
}

char *perf_explain(int error, bool needs_kernel)
{
	long long paranoid = perf_paranoid_level();
	int allowed = needs_kernel ? 1 : 2;

	if (is_denial(error) && paranoid > allowed)
		return xasprintf(
			"kernel.perf_event_paranoid is %lld; an administrator can allow it "
			"with: sysctl kernel.perf_event_paranoid=%d",
			paranoid, allowed);
	if (is_denial(error) || error == ENOSYS)
		return xasprintf("perf_event_open is forbidden (%s), as by a container's seccomp "
				 "profile; allow that call, in Docker with --cap-add PERFMON",
				 strerror(error));
	if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
		return xstrdup("this machine cannot count it, as is usual in a virtual machine; "
			       "cpu-clock works everywhere");
	return xasprintf("perf_event_open failed: %s", strerror(error));
}
