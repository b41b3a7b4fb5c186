/* Shortens names as a person would. The caller frees each result, which may still be too long. */
#pragma once

#include <stdbool.h>
#include <string.h>

/** Leaves out parameters, then the type and the template arguments, then the outer scopes. */
char *shorten_function(const char *name, size_t room);
/** Only the first of those steps. */
char *without_parameters(const char *name);
/** Leaves out the outer ones of "/a/b/". */
char *shorten_folders(const char *folders, size_t room);

/** The last parts of a path, as few as tell it from each different one of @p others. */
const char *distinct_ending(const char *path, const char *const *others, size_t count);

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

/** Whether a text matches one of fnmatch's patterns. */
bool matches_any(const char *text, const char *const *patterns, size_t count);
