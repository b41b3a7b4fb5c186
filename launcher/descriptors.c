#include "launcher/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "base/memory.h"

void descriptors_fill_standard(void)
{
	for (int fd = 0; fd < FIRST_FREE_FD; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return;
}

static void close_from(int first)
{
#ifdef SYS_close_range
	if (!syscall(SYS_close_range, first, ~0U, 0))
		return;
#endif
	DIR *folder = opendir("/proc/self/fd");
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd >= first && fd != dirfd(folder))
			close(fd);
	}
	closedir(folder);
}

void descriptors_keep_only(int keep, int place)
{
	dup2(keep, place);
	for (int fd = FIRST_FREE_FD; fd < place; fd++)
		close(fd);
	close_from(place + 1);
	fcntl(place, F_SETFD, 0);
	fcntl(STDERR_FILENO, F_SETFD, 0);
	AUTO_CLOSE int null = open("/dev/null", O_RDWR);
	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}
