#include "writer/symbols/source_path.h"

#include "base/memory.h"
#include "base/strings.h"

/* Removes "." and resolves ".." in place, so that one file has one name. */
static void simplify_path(char *path)
{
	char *end = *path == '/' ? path + 1 : path;
	const char *floor = end; /* What lies before it cannot be removed. */
	for (const char *part = end; *part;) {
		size_t length = strcspn(part, "/"), step = part[length] ? length + 1 : length;
		bool is_parent = length == 2 && starts_with(part, "..");
		if (is_parent && end > floor) {
			for (end--; end > floor && end[-1] != '/';)
				end--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			end = (char *)memmove(end, part, step) + step;
			floor = is_parent ? end : floor;
		}
		part += step;
	}
	*end = '\0';
}

/* Stays relative only where the build folder is, as in Debian's packages. */
char *source_path(const char *folder, const char *name)
{
	bool is_complete = *name == '/' || !folder || !*folder ||
			   (starts_with(name, folder) && name[strlen(folder)] == '/');
	char *path = is_complete ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	/* Past a symbolic link, ".." leads elsewhere than the text suggests. */
	char *real_path = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
	if (real_path) {
		free(path);
		return real_path;
	}
	simplify_path(path);
	return path;
}
