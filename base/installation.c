#include "base/installation.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/strings.h"

char *installed_path(const char *relative_path)
{
	AUTO_FREE char *prefix = realpath("/proc/self/exe", NULL);
	if (!prefix)
		return NULL;
	for (int level = 0; level < 2; level++) {
		char *slash = strrchr(prefix, '/');
		if (slash)
			*slash = '\0';
	}
	return xasprintf("%s/%s", prefix, relative_path);
}

char *list_without(const char *variable, const char *separators, const char *file_name)
{
	char *kept = xstrdup("");
	const char *list = getenv(variable);
	AUTO_FREE char *entries = xstrdup(list ? list : "");
	char *rest = entries;
	for (const char *entry; (entry = strsep(&rest, separators));) {
		if (!*entry || !strcmp(basename(entry), file_name))
			continue;
		append_text(&kept, *kept ? ":" : "", entry);
	}
	return kept;
}

#define SEPARATORS " :"

/** Whoever could write to it could put code into the program. */
static bool make_own_folder(const char *path)
{
	/* Readable for all whatever the umask, as the program may run as another user. */
	if (mkdir(path, 0755) == 0)
		chmod(path, 0755);
	struct stat folder;
	if (lstat(path, &folder) != 0)
		return false;
	return S_ISDIR(folder.st_mode) && folder.st_uid == geteuid() &&
	       !(folder.st_mode & (S_IWGRP | S_IWOTH));
}

/** The link is shared by all runs, and stays: a process that outlives its run still loads it. */
static char *link_in(const char *base, const char *target)
{
	AUTO_FREE char *folder = xasprintf("%s/lo2s-%u", base, geteuid());
	if (!make_own_folder(folder))
		return NULL;
	AUTO_FREE char *link = xasprintf("%s/%016" PRIx64, folder, hash_text(target));
	if (symlink(target, link) != 0 && errno != EEXIST)
		return NULL;
	char found[PATH_MAX] = "";
	if (readlink(link, found, sizeof(found) - 1) < 0 || strcmp(found, target) != 0)
		return NULL;
	return xstrdup(link);
}

char *loadable_path(const char *path)
{
	if (!strpbrk(path, SEPARATORS))
		return xstrdup(path);
	const char *name = basename(path);
	AUTO_FREE char *folder = xasprintf("%.*s", (int)(name - path - 1), path);
	const char *bases[] = { getenv("TMPDIR"), "/tmp", "/dev/shm" };
	for (size_t i = 0; i < COUNT_OF(bases); i++) {
		if (!bases[i] || *bases[i] != '/' || strpbrk(bases[i], SEPARATORS))
			continue;
		AUTO_FREE char *link = link_in(bases[i], folder);
		if (link)
			return xasprintf("%s/%s", link, name);
	}
	log_error("the loader cannot take '%s', and no link to it can be made; set TMPDIR to a "
		  "folder that you may write to, without spaces and colons",
		  path);
	return NULL;
}
