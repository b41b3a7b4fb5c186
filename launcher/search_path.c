#include "launcher/search_path.h"

#include <sys/stat.h>

#define DEFAULT_PATH "/bin:/usr/bin"

static bool is_program(const char *path)
{
	struct stat file;
	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

char *find_program(const char *name, const char *folders)
{
	if (strchr(name, '/'))
		return is_program(name) ? xstrdup(name) : NULL;
	AUTO_FREE char *copy = xstrdup(folders ? folders : DEFAULT_PATH);
	for (char *rest = copy, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		if (is_program(path))
			return xstrdup(path);
	}
	return NULL;
}

char *find_rank_program(const char *name)
{
	/* Open MPI's --path. */
	const char *preferred = getenv("OMPI_exec_path");
	char *path = preferred ? find_program(name, preferred) : NULL;
	if (!path)
		path = find_program(name, getenv("PATH"));
	return path ? path : find_program(name, ".");
}
