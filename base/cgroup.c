#include "base/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <mntent.h>

#include "base/log.h"
#include "base/memory.h"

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
