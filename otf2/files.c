#include "otf2/files.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/shell_word.h"
#include "otf2/rank_folders.h"
#include "protocol/output_folder.h"

/* The anchor has these two bytes and its magic first; the other files have these two last. */
#define ANCHOR_START "\003BOTF2"
#define FILE_END "\002\001"

/** Other tools name the anchor after the program. */
static char *only_anchor(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *pattern = xasprintf("/proc/self/fd/%d/*" ANCHOR_SUFFIX, fd);
	glob_t found = { 0 };
	char *path = NULL;
	if (!glob(pattern, 0, NULL, &found) && found.gl_pathc == 1)
		path = xasprintf("%s/%s", folder, basename(found.gl_pathv[0]));
	globfree(&found);
	return path;
}

char *find_anchor(const char *path)
{
	struct stat file;
	if (stat(path, &file)) {
		log_error("cannot open '%s': %m; name the folder that lo2s-run has written", path);
		return NULL;
	}
	if (!S_ISDIR(file.st_mode))
		return xstrdup(path);
	if (folder_has(path, ANCHOR_NAME))
		return xasprintf("%s/" ANCHOR_NAME, path);
	char *anchor = only_anchor(path);
	AUTO_FREE char *word = shell_word(path);
	if (!anchor && folder_has(path, "spool"))
		log_error("the trace in '%s' is unfinished; finish it with: lo2s-run --recover %s",
			  path, word);
	else if (!anchor)
		log_error("'%s' holds no " ANCHOR_NAME "; name a trace's folder or its anchor file",
			  path);
	return anchor;
}

bool find_rank_traces(const char *path, string_list *ret)
{
	AUTO_FREE char *anchor = only_anchor(path);
	if (anchor)
		return true;
	*ret = list_rank_folders(path);
	array_for_each (folder, ret) {
		if (folder_has(*folder, ANCHOR_NAME))
			continue;
		AUTO_FREE char *word = shell_word(path);
		return log_fail("the trace in '%s' is unfinished; finish all ranks with: lo2s-run "
				"--recover %s",
				*folder, word);
	}
	return true;
}

bool is_anchor(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return log_fail("cannot read '%s': %m; ask its owner for access", path);
	char start[sizeof(ANCHOR_START)] = "";
	const char *suffix = strrchr(path, '.');
	bool is_read = pread(fd, start, sizeof(start), 0) == sizeof(start);
	/* The second byte tells the byte order, so it may be anything. */
	start[1] = ANCHOR_START[1];
	if (is_read && !memcmp(start, ANCHOR_START, sizeof(start)) && suffix &&
	    !strcmp(suffix, ANCHOR_SUFFIX))
		return true;
	return log_fail("'%s' is not the anchor of an OTF2 trace; name a trace's folder or "
			"its " ANCHOR_SUFFIX " file",
			path);
}

char *check_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return xasprintf("cannot read '%s': %m; copy the trace's folder as a whole", path);
	char end[sizeof(FILE_END) - 1];
	off_t offset = lseek(fd, -(off_t)sizeof(end), SEEK_END);
	bool is_read = offset > 0 && read(fd, end, sizeof(end)) == sizeof(end);
	if (is_read && !memcmp(end, FILE_END, sizeof(end)))
		return NULL;
	return xasprintf("'%s' is cut short; copy the trace again, to a disk with room for it",
			 path);
}

bool file_is_whole(const char *path)
{
	AUTO_FREE char *error = check_file(path);
	return !error || log_fail("%s", error);
}

uint64_t file_most_records(const char *path)
{
	/* A record takes at least its kind and one more byte. */
	struct stat file;
	return stat(path, &file) ? 0 : (uint64_t)file.st_size / 2;
}

char *location_file(const struct trace *trace, const struct location *location, const char *suffix)
{
	return xasprintf("%s/%" PRIu64 ".%s", trace->stem, location->reference, suffix);
}
