#include "collectors/nec/host_task.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/procfs.h"

#define VE_MACHINE 251
/** The program comes after the few options of ve_exec. */
#define MAX_ARGUMENTS 32

int host_task_process(int task)
{
	AUTO_FREE char *status = read_text("/proc/%d/status", task);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;
	return line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static bool is_for_engine(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Ehdr header;
	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == VE_MACHINE;
}

char *host_task_program(int task)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/cmdline", task), *argument = NULL;
	AUTO_FCLOSE FILE *arguments = fopen(name, "re");
	size_t capacity = 0;
	for (int i = 0;
	     arguments && i < MAX_ARGUMENTS && getdelim(&argument, &capacity, '\0', arguments) > 0;
	     i++) {
		AUTO_FREE char *path = *argument == '/'
					       ? xstrdup(argument)
					       : xasprintf("/proc/%d/cwd/%s", task, argument);
		if (is_for_engine(path))
			return realpath(path, NULL);
	}
	return NULL;
}
