#include "base/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/syscall.h"

#define MAX_PROCESS_DEPTH 4096
#define TASK_FLAG_EXITING 4
#define MAX_CPU (1 << 16)

char *read_text(const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	ARRAY(char) text = { 0 };
	for (;;) {
		array_reserve(&text, text.count + 2 * KIB);
		ssize_t size = read(fd, text.items + text.count, text.capacity - text.count - 1);
		if (size == 0)
			return text.items;
		if (size < 0 && errno != EINTR) {
			free(text.items);
			return NULL;
		}
		text.count += size > 0 ? (size_t)size : 0;
	}
}

long long read_number(const char *path, long long fallback)
{
	AUTO_FREE char *text = read_text("%s", path);
	char *end = text;
	long long number = text ? strtoll(text, &end, 10) : 0;
	return end == text ? fallback : number;
}

bool task_status_read(int pid, int tid, struct task_status *ret)
{
	*ret = (struct task_status){ 0 };
	AUTO_FREE char *text = tid == WHOLE_PROCESS ? read_text("/proc/%d/stat", pid)
						    : read_text("/proc/%d/task/%d/stat", pid, tid);
	char *name = text ? strchr(text, '(') : NULL;
	char *rest = name ? strrchr(name, ')') : NULL;
	if (!rest || !rest[1])
		return false;
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(rest - name - 1), name + 1);
	ret->state = rest[2];
	/* Fields are numbered as in proc(5). */
	long long fields[53] = { 0 };
	for (size_t field = 3; field < COUNT_OF(fields) && (rest = strchr(rest + 1, ' ')); field++)
		fields[field] = strtoll(rest, NULL, 10);
	ret->parent_pid = (int)fields[4];
	ret->exiting = fields[9] & TASK_FLAG_EXITING;
	ret->page_faults = (uint64_t)(fields[10] + fields[12]);
	ret->thread_count = (int)fields[20];
	uint64_t tick = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	ret->start_time = (uint64_t)fields[22] * tick;
	ret->children_time = (uint64_t)(fields[16] + fields[17]) * tick;
	ret->cpu = (int)fields[39];
	ret->wait_status = (int)fields[52];
	return true;
}

uint64_t task_cpu_time(int pid, int tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/schedstat", pid, tid);
	return (uint64_t)read_number(path, 0);
}

bool task_exists(int pid, int tid)
{
	long result = sys(tgkill, pid, tid, 0);
	return !result || result == -EPERM;
}

bool process_runs(int pid)
{
	struct task_status status;
	if (!task_status_read(pid, pid, &status))
		return task_exists(pid, pid);
	return (status.state != 'Z' && status.state != 'X') || status.thread_count > 1;
}

bool process_descends_from(int pid, int ancestor)
{
	struct task_status status;
	for (int depth = 0; depth < MAX_PROCESS_DEPTH; depth++, pid = status.parent_pid) {
		if (pid == ancestor)
			return true;
		if (pid <= 0 || !task_status_read(pid, pid, &status))
			break;
	}
	return false;
}

bool process_is_older(int pid, uint64_t age)
{
	struct task_status status;
	/* The caller's clock may run a little faster than this one. */
	return task_status_read(pid, pid, &status) &&
	       status.start_time + age - age / 1000 <= clock_read(CLOCK_BOOTTIME);
}

uint64_t namespace_id(const char *kind)
{
	AUTO_FREE char *path = xasprintf("/proc/self/ns/%s", kind);
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static id_list list_numbered(const char *path)
{
	id_list list = { 0 };
	DIR *folder = opendir(path);
	if (!folder)
		return list;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			array_append(&list, (int)strtol(entry->d_name, NULL, 10));
	}
	closedir(folder);
	return list;
}

id_list list_processes(void)
{
	return list_numbered("/proc");
}

id_list process_list_threads(int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	return list_numbered(path);
}

void task_list_children(int pid, int tid, id_list *list)
{
	AUTO_FREE char *text = read_text("/proc/%d/task/%d/children", pid, tid);
	char *rest = text;
	for (long child; rest && (child = strtol(rest, &rest, 10)) > 0;)
		array_append(list, (int)child);
}

id_list list_cpus(const char *text)
{
	id_list list = { 0 };
	for (char *rest = (char *)text; *rest >= '0' && *rest <= '9';) {
		long first = strtol(rest, &rest, 10);
		long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
		for (long cpu = first; cpu <= last && cpu < MAX_CPU; cpu++)
			array_append(&list, (int)cpu);
		if (*rest == ',')
			rest++;
	}
	return list;
}

id_list list_online_cpus(void)
{
	AUTO_FREE char *text = read_text("/sys/devices/system/cpu/online");
	if (!text)
		text = xasprintf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	return list_cpus(text);
}

static int innermost_id(int pid, int tid)
{
	AUTO_FREE char *text = read_text("/proc/%d/task/%d/status", pid, tid);
	char *rest = text ? strstr(text, "\nNSpid:") : NULL;
	long id = 0;
	for (rest = rest ? rest + strlen("\nNSpid:") : NULL; rest && *rest == '\t';)
		id = strtol(rest + 1, &rest, 10);
	return (int)id;
}

int task_outer_id(int pid, int inner_tid)
{
	AUTO_ARRAY id_list threads = process_list_threads(pid);
	/* From the end, as it is usually the newest. */
	for (size_t i = threads.count; i-- > 0;)
		if (innermost_id(pid, threads.items[i]) == inner_tid)
			return threads.items[i];
	return 0;
}

int64_t process_clock_offset(int pid, clockid_t clock)
{
	if (clock == CLOCK_REALTIME || clock == CLOCK_TAI)
		return 0;
	const char *name = clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
	AUTO_FREE char *text = read_text("/proc/%d/timens_offsets", pid);
	char *rest = text ? strstr(text, name) : NULL;
	if (!rest)
		return 0;
	int64_t seconds = strtoll(rest + strlen(name), &rest, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

int cpu_topology(int cpu, const char *name, int fallback)
{
	AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name);
	long long number = read_number(path, fallback);
	return number < 0 ? fallback : (int)number;
}

bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	sys(capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective >> capability % 32 & 1;
}

id_list list_allowed_cpus(int tid)
{
	size_t size = CPU_ALLOC_SIZE(MAX_CPUS);
	AUTO_FREE cpu_set_t *allowed = xcalloc(size, 1);
	size_t count =
		sched_getaffinity(tid, size, allowed) ? 0 : (size_t)CPU_COUNT_S(size, allowed);
	id_list list = { 0 };
	for (size_t cpu = 0; list.count < count; cpu++) {
		if (CPU_ISSET_S(cpu, size, allowed))
			array_append(&list, (int)cpu);
	}
	return list;
}
