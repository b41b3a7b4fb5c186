#include "base/installation.h"

#include "base/memory.h"

char *installed_path(const char *relative_path)
{
	AUTO_FREE char *prefix = realpath("/proc/self/exe", NULL);
	if (!prefix)
		return NULL;
	for (int level = 0; level < 2; level++) {
		char *slash = strrchr(prefix, '/');
		if (slash)
			*slash = '\0';
	}
	return xasprintf("%s/%s", prefix, relative_path);
}

char *list_without(const char *list, const char *separators, const char *file_name)
{
	char *kept = xstrdup("");
	AUTO_FREE char *entries = xstrdup(list);
	char *rest = entries;
	for (const char *entry; (entry = strsep(&rest, separators));) {
		if (!*entry || !strcmp(basename(entry), file_name))
			continue;
		AUTO_FREE char *before = kept;
		kept = xasprintf("%s%s%s", before, *before ? ":" : "", entry);
	}
	return kept;
}
