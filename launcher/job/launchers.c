#include "launcher/job/launchers.h"

#include <poll.h>
#include <signal.h>

#include "base/strings.h"
#include "launcher/child.h"
#include "launcher/search_path.h"

#define VERSION_TIMEOUT_MS 10000

static const struct keyword own_names[] = {
	{ "orterun", OPEN_MPI },
	{ "prterun", OPEN_MPI },
	{ "mpiexec.hydra", HYDRA },
	{ "srun", SRUN },
	{ 0 },
};

/** Any MPI may use these, and distributions add a suffix, as in mpirun.openmpi. */
static const char *const common_names[] = { "mpirun", "mpiexec", "oshrun", "shmemrun" };

static const struct keyword version_marks[] = {
	{ "Open MPI", OPEN_MPI }, { "OpenRTE", OPEN_MPI },   { "Spectrum MPI", OPEN_MPI },
	{ "HYDRA", HYDRA },	  { "Intel(R) MPI", HYDRA }, { 0 },
};

static bool has_common_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(common_names); i++) {
		size_t length = strlen(common_names[i]);
		if (starts_with(name, common_names[i]) && (!name[length] || name[length] == '.'))
			return true;
	}
	return false;
}

static void read_version(const char *path, char *ret, size_t size)
{
	struct child child = child_fork();
	if (!child.pid) {
		descriptors_keep_only(child.socket);
		dup2(KEPT_SOCKET_FD, STDOUT_FILENO);
		dup2(KEPT_SOCKET_FD, STDERR_FILENO);
		execlp(path, path, "--version", NULL);
		_exit(EXIT_NOT_FOUND);
	}
	struct pollfd answer = { .fd = child.socket, .events = POLLIN };
	size_t length = 0;
	while (length < size - 1 && poll(&answer, 1, VERSION_TIMEOUT_MS) > 0) {
		ssize_t count = read(child.socket, ret + length, size - 1 - length);
		if (count <= 0)
			break;
		length += (size_t)count;
	}
	ret[length] = '\0';
	close(child.socket);
	child_signal(&child, SIGKILL);
	child_wait(&child);
}

static enum launcher launcher_by_version(const char *path)
{
	char version[4096];
	read_version(path, version, sizeof(version));
	for (const struct keyword *mark = version_marks; mark->name; mark++)
		if (strstr(version, mark->name))
			return (enum launcher)mark->value;
	return UNKNOWN_LAUNCHER;
}

enum launcher recognise_launcher(const char *program)
{
	const struct keyword *known = keyword_find(own_names, basename(program));
	if (!known && !has_common_name(basename(program)))
		return NO_LAUNCHER;
	/* One that is missing gets the error of any missing program. */
	AUTO_FREE char *path = find_program(program, getenv("PATH"));
	if (!path)
		return NO_LAUNCHER;
	AUTO_FREE char *target = realpath(path, NULL);
	if (!known && target)
		known = keyword_find(own_names, basename(target));
	return known ? (enum launcher)known->value : launcher_by_version(path);
}
