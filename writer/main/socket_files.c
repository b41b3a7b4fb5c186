#include "writer/main/socket_files.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/memory.h"

bool socket_file_bind(int fd, const char *session, enum session_socket which)
{
	struct sockaddr_un address;
	socklen_t size = socket_file_address(session, which, &address);
	if (bind(fd, (struct sockaddr *)&address, size) != 0)
		return false;
	/* As open as the abstract name, as the program may run as another user. */
	chmod(address.sun_path, 0666);
	return true;
}

void socket_files_remove(const char *session)
{
	for (enum session_socket which = 0; which < SESSION_SOCKET_COUNT; which++) {
		struct sockaddr_un address;
		socket_file_address(session, which, &address);
		unlink(address.sun_path);
	}
}

static bool is_stale(const struct sockaddr_un *address)
{
	struct stat file;
	if (lstat(address->sun_path, &file) != 0)
		return false;
	if (!S_ISSOCK(file.st_mode) || file.st_uid != geteuid())
		return false;
	/* No writer has a socket of this type, so a living one notices nothing. */
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int result = connect(probe, (const struct sockaddr *)address, sizeof(*address));
	return result != 0 && errno == ECONNREFUSED;
}

void socket_files_remove_stale(void)
{
	DIR *folder = opendir(SOCKET_FOLDER);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (strncmp(entry->d_name, SOCKET_FILE_PREFIX, strlen(SOCKET_FILE_PREFIX)) != 0)
			continue;
		struct sockaddr_un address = { .sun_family = AF_UNIX };
		int length = snprintf(address.sun_path, sizeof(address.sun_path),
				      SOCKET_FOLDER "%s", entry->d_name);
		if ((size_t)length < sizeof(address.sun_path) && is_stale(&address))
			unlink(address.sun_path);
	}
	closedir(folder);
}
