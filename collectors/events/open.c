#include "collectors/events/open.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <mntent.h>

#include "base/log.h"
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

int perf_probe(struct perf_event_attr attr, int tid, int cpu)
{
	attr.disabled = 1;
	AUTO_CLOSE int fd = perf_open(&attr, tid, cpu);
	return fd < 0 ? -fd : 0;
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

/** Where a version 1 hierarchy has perf's controller, the unified one lacks it. */
static char *find_hierarchy(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return NULL;
	char *root = NULL, line[4 * KIB];
	for (struct mntent mount; getmntent_r(mounts, &mount, line, sizeof(line));) {
		bool is_own = !strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");
		if (is_own || (!root && !strcmp(mount.mnt_type, "cgroup2"))) {
			free(root);
			root = xstrdup(mount.mnt_dir);
		}
		if (is_own)
			break;
	}
	endmntent(mounts);
	return root;
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_by_last_part(char *root, const char *name)
{
	AUTO_FREE char *found = NULL;
	AUTO_FREE char *other = NULL;
	FTS *tree =
		fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (const FTSENT *entry; tree && !other && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || !entry->fts_level ||
		    strcmp(entry->fts_name, name) != 0)
			continue;
		/* A second one ends the search. */
		other = found;
		found = xstrdup(entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	int fd = found && !other ? open_folder(found) : -1;
	if (other)
		log_error("several cgroups are named '%s', such as %s and %s; give the whole path",
			  name, other, found);
	else if (fd < 0)
		log_error("there is no cgroup '%s' under %s; /proc/PID/cgroup names a process's",
			  name, root);
	return fd;
}

int cgroup_open(const char *name)
{
	AUTO_FREE char *root = find_hierarchy();
	if (!root) {
		log_error("--cgroup finds no cgroup hierarchy for perf; mount one with: mount -t "
			  "cgroup2 none /sys/fs/cgroup");
		return -1;
	}
	size_t length = strlen(root);
	bool is_whole = !strncmp(name, root, length) && (name[length] == '/' || !name[length]);
	AUTO_FREE char *path = is_whole ? xstrdup(name) : xasprintf("%s/%s", root, name);
	int fd = open_folder(path);
	if (fd < 0 && errno == ENOENT)
		return open_by_last_part(root, name);
	if (fd < 0)
		log_error("cannot open the cgroup %s: %m; name a folder that this user can read",
			  path);
	return fd;
}
