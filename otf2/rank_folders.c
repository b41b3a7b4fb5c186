#include "otf2/rank_folders.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "protocol/output_folder.h"
#include "protocol/spool_format.h"

/** A link such as that of --output-link would name a rank twice. */
static bool is_link_to_sibling(const char *path, const char *folder)
{
	struct stat entry;
	if (lstat(path, &entry) || !S_ISLNK(entry.st_mode))
		return false;
	AUTO_FREE char *above = xasprintf("%s/..", path);
	struct stat ours, theirs;
	return !stat(folder, &ours) && !stat(above, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

string_list list_subfolders(const char *folder)
{
	string_list paths = { 0 };
	AUTO_FREE char *base = without_final_slashes(folder);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(base, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = xasprintf("%s/%s", base, entry->d_name);
		struct stat file;
		if (*entry->d_name != '.' && !stat(path, &file) && S_ISDIR(file.st_mode) &&
		    !is_link_to_sibling(path, base))
			array_append(&paths, xstrdup(path));
	}
	return paths;
}

static bool holds_recording(const char *folder)
{
	return folder_has(folder, ANCHOR_NAME) || folder_has(folder, SPOOL_FILE_NAME);
}

string_list list_rank_folders(const char *folder)
{
	string_list ranks = { 0 };
	if (holds_recording(folder))
		return ranks;
	AUTO_FREE char *base = without_final_slashes(folder);
	AUTO_FREE char *unmerged = xasprintf("%s/" UNMERGED_NAME, base);
	AUTO_STRINGS string_list all = list_subfolders(access(unmerged, F_OK) ? base : unmerged);
	array_for_each (path, &all)
		if (holds_recording(*path) && strcmp(basename(*path), MERGE_STAGING_NAME))
			array_append(&ranks, xstrdup(*path));
	return ranks;
}
