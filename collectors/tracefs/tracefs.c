#include "collectors/tracefs/tracefs.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>

#include "base/log.h"
#include "base/nearest.h"
#include "base/procfs.h"
#include "base/shell_word.h"

/** Takes the first mount of a type that can be read. @param denied_ret The first that cannot. */
static void search_mounts(struct tracefs *tracefs, const char *type, const char *subfolder,
			  char **denied_ret)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[2 * PATH_MAX];
	while (mounts && !tracefs->listing && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, type) != 0)
			continue;
		tracefs->listing = read_text("%s%s/available_events", mount.mnt_dir, subfolder);
		if (tracefs->listing)
			tracefs->folder = xasprintf("%s%s", mount.mnt_dir, subfolder);
		else if (errno != ENOENT && denied_ret && !*denied_ret)
			*denied_ret = xstrdup(mount.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *tracefs_init(struct tracefs *tracefs)
{
	*tracefs = (struct tracefs){ 0 };
	AUTO_FREE char *denied = NULL;
	search_mounts(tracefs, "tracefs", "", &denied);
	/* A look into debugfs makes the kernel mount tracefs there. */
	if (!tracefs->listing)
		search_mounts(tracefs, "debugfs", "/tracing", NULL);
	if (tracefs->listing) {
		for (char *rest = tracefs->listing, *line; (line = strsep(&rest, "\n"));) {
			if (strchr(line, ':'))
				array_append(&tracefs->names, line);
		}
		if (tracefs->names.count)
			qsort(tracefs->names.items, tracefs->names.count, sizeof(char *),
			      compare_names);
		return NULL;
	}
	if (!denied)
		return xstrdup("tracefs is not mounted; as root, run: mount -t tracefs tracefs "
			       "/sys/kernel/tracing");
	AUTO_FREE char *word = shell_word(denied);
	return xasprintf("this user cannot read tracefs; use sudo lo2s-run -u, or an administrator "
			 "can allow it with: mount -o remount,mode=750,gid=%u %s",
			 getgid(), word);
}

void tracefs_deinit(struct tracefs *tracefs)
{
	free(tracefs->folder);
	free(tracefs->listing);
	array_free(&tracefs->names);
}

static char *as_listed(const char *word)
{
	char *name = xstrdup(word), *end = name;
	for (; *word; word++) {
		if (!strchr(" \t\r\n", *word))
			*end++ = (char)(*word == '/' ? ':' : *word);
	}
	*end = '\0';
	return name;
}

const char *tracefs_find(const struct tracefs *tracefs, const char *word)
{
	AUTO_FREE char *wanted = as_listed(word);
	const char *found = NULL;
	array_for_each (name, &tracefs->names) {
		if (!strcmp(*name, wanted) || (!found && !strcasecmp(*name, wanted)))
			found = *name;
	}
	return found;
}

const char *tracefs_suggest(const struct tracefs *tracefs, const char *word)
{
	AUTO_FREE char *wanted = as_listed(word);
	const char *colon = strchr(wanted, ':');
	array_for_each (name, &tracefs->names) {
		if (!strcasecmp(strchr(*name, ':') + 1, colon ? colon + 1 : wanted))
			return *name;
	}
	return nearest_name(wanted, tracefs->names.items, tracefs->names.count);
}

bool tracefs_print_list(void)
{
	struct tracefs tracefs;
	AUTO_FREE char *reason = tracefs_init(&tracefs);
	if (reason)
		log_error("cannot list tracepoints: %s", reason);
	array_for_each (name, &tracefs.names)
		puts(*name);
	tracefs_deinit(&tracefs);
	return !reason;
}
