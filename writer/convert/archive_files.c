#include "writer/convert/archive_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/memory.h"

#define DEFINITIONS_NAME ARCHIVE_NAME ".def"

struct walk {
	void (*visit)(struct walk *walk, int folder_fd, const char *name);
	struct progress *progress;
	uint64_t size;
};

static int open_folder(int parent_fd, const char *name)
{
	return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* The anchor comes first, so that a half-removed archive does not look complete. */
static void walk_archive(struct walk *walk, int folder_fd)
{
	walk->visit(walk, folder_fd, ANCHOR_NAME);
	walk->visit(walk, folder_fd, DEFINITIONS_NAME);
	int fd = open_folder(folder_fd, ARCHIVE_NAME);
	if (fd < 0)
		return;
	DIR *locations = fdopendir(fd);
	if (!locations) {
		close(fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(locations));) {
		if (!fnmatch("+([0-9]).@(evt|def)", entry->d_name, FNM_EXTMATCH))
			walk->visit(walk, fd, entry->d_name);
		progress_advance(walk->progress, 0);
	}
	closedir(locations);
}

static void remove_file(struct walk *walk, int folder_fd, const char *name)
{
	(void)walk;
	unlinkat(folder_fd, name, 0);
}

static void remove_archive_in(int folder_fd, struct progress *progress)
{
	walk_archive(&(struct walk){ .visit = remove_file, .progress = progress }, folder_fd);
	unlinkat(folder_fd, ARCHIVE_NAME, AT_REMOVEDIR);
}

void archive_files_remove(int folder_fd, struct progress *progress)
{
	remove_archive_in(folder_fd, progress);
	AUTO_CLOSE int staging_fd = open_folder(folder_fd, STAGING_NAME);
	if (staging_fd < 0)
		return;
	remove_archive_in(staging_fd, progress);
	unlinkat(folder_fd, STAGING_NAME, AT_REMOVEDIR);
}

bool archive_files_publish(int folder_fd)
{
	static const char *const names[] = { ARCHIVE_NAME, DEFINITIONS_NAME, ANCHOR_NAME };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *staged = xasprintf(STAGING_NAME "/%s", names[i]);
		if (renameat(folder_fd, staged, folder_fd, names[i]) < 0)
			return false;
	}
	unlinkat(folder_fd, STAGING_NAME, AT_REMOVEDIR);
	return true;
}

static void add_size(struct walk *walk, int folder_fd, const char *name)
{
	struct stat file;
	if (!fstatat(folder_fd, name, &file, AT_SYMLINK_NOFOLLOW))
		walk->size += (uint64_t)file.st_size;
}

uint64_t archive_files_size(int folder_fd, struct progress *progress)
{
	struct walk walk = { .visit = add_size, .progress = progress };
	walk_archive(&walk, folder_fd);
	return walk.size;
}
