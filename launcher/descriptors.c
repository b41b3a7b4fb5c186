#include "launcher/descriptors.h"

#include <fcntl.h>

#include "base/memory.h"

void descriptors_fill_standard(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return;
}

void descriptors_keep_only(int socket)
{
	dup2(socket, KEPT_SOCKET_FD);
	closefrom(KEPT_SOCKET_FD + 1);
	fcntl(KEPT_SOCKET_FD, F_SETFD, 0);
	fcntl(STDERR_FILENO, F_SETFD, 0);
	AUTO_CLOSE int null = open("/dev/null", O_RDWR);
	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}
