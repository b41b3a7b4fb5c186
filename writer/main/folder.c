#include "writer/main/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/log.h"
#include "protocol/output_folder.h"
#include "protocol/spool_format.h"

#define COPY_STEP (4 * MIB)

/** @return 0 or an errno. */
static int create(struct folder *folder, const char *wanted_name)
{
	AUTO_FREE char *base = without_final_slashes(wanted_name);
	*folder = (struct folder){ .fd = -1, .spool_copy = -1 };
	/* If all ranks counted from 1, a thousand would make half a million attempts. */
	folder->name = make_new_folder(base, own_rank() > 0 ? own_rank() : 1);
	if (!folder->name)
		return errno;
	folder->fd = open(folder->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0) {
		int error = errno;
		folder_close(folder);
		return error;
	}
	folder->taken_name = strcmp(folder->name, base) ? xstrdup(base) : NULL;
	folder->absolute_name = realpath(folder->name, NULL);
	if (!folder->absolute_name)
		folder->absolute_name = xstrdup(folder->name);
	return 0;
}

bool folder_create(struct folder *folder, const char *wanted_name)
{
	int error = create(folder, wanted_name);
	if (error)
		log_error("cannot create the trace folder '%s': %s; choose another with -o or "
			  "LO2S_OUTPUT_TRACE",
			  wanted_name, strerror(error));
	return !error;
}

void folder_close(struct folder *folder)
{
	cleanup_close(&folder->fd);
	cleanup_close(&folder->spool_copy);
	free(folder->name);
	free(folder->absolute_name);
	free(folder->taken_name);
	memset(folder, 0, sizeof(*folder));
	folder->fd = folder->spool_copy = -1;
}

void folder_discard(struct folder *folder)
{
	if (folder->fd < 0)
		return;
	unlinkat(folder->fd, SPOOL_FILE_NAME, 0);
	unlinkat(folder->fd, MESSAGES_NAME, 0);
	rmdir(folder->absolute_name);
}

bool folder_lacks_spool(const struct folder *folder)
{
	return faccessat(folder->fd, SPOOL_FILE_NAME, F_OK, 0) != 0 &&
	       (errno == ENOENT || errno == ESTALE);
}

static void copy_spool(struct folder *folder, int spool_fd, _Atomic uint32_t *heartbeat)
{
	cleanup_close(&folder->spool_copy);
	int copy = openat(folder->fd, SPOOL_FILE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	folder->spool_copy = copy;
	if (copy >= 0)
		flock(copy, LOCK_EX | LOCK_NB);
	ssize_t sent = copy < 0 ? -1 : 1;
	for (off_t offset = 0; sent > 0; ++*heartbeat)
		sent = sendfile(copy, spool_fd, &offset, COPY_STEP);
	if (sent < 0)
		log_warning("cannot put the whole spool back into '%s': %m", folder->name);
}

static bool create_again(struct folder *folder)
{
	AUTO_FREE char *name = xstrdup(folder->absolute_name);
	folder_close(folder);
	int error = create(folder, name);
	if (!error) {
		log_warning("'%s' was removed during the run, and is created again", name);
		return true;
	}
	const char *temporary = getenv("TMPDIR");
	AUTO_FREE char *fallback =
		xasprintf("%s/%s", temporary && *temporary ? temporary : P_tmpdir, basename(name));
	bool saved = create(folder, fallback) == 0;
	if (saved)
		log_warning("'%s' was removed during the run and cannot be created again: %s; the "
			    "trace goes to %s",
			    name, strerror(error), folder->name);
	else
		log_error("'%s' was removed during the run and cannot be created again: %s; record "
			  "again",
			  name, strerror(error));
	return saved;
}

static void follow_move(struct folder *folder)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", folder->fd);
	AUTO_FREE char *place = realpath(link, NULL);
	if (!place || strcmp(place, folder->absolute_name) == 0)
		return;
	log_info("'%s' was moved during the run", folder->name);
	free(folder->name);
	free(folder->absolute_name);
	folder->name = xstrdup(place);
	folder->absolute_name = xstrdup(place);
}

bool folder_restore(struct folder *folder, int spool_fd, _Atomic uint32_t *heartbeat)
{
	struct stat status;
	if (fstat(folder->fd, &status) == 0 && status.st_nlink)
		follow_move(folder);
	else if (!create_again(folder))
		return false;
	/* The open descriptor would do for converting, but not for a later --recover. */
	if (folder_lacks_spool(folder))
		copy_spool(folder, spool_fd, heartbeat);
	return true;
}
