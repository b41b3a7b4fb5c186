#include "report/analysis/core/short_names.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/memory.h"
#include "base/strings.h"

#define ANONYMOUS "(anonymous namespace)"
#define OMITTED_FOLDERS ".../"

/** The length of the next token: 1, or that of a name whose brackets and spaces are its own. */
static size_t token_length(const char *name, const char *at)
{
	if (starts_with(at, ANONYMOUS))
		return strlen(ANONYMOUS);
	bool starts_word = at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
	if (!starts_word || !starts_with(at, "operator"))
		return 1;
	const char *end = at + strlen("operator");
	if (starts_with(end, "()") || starts_with(end, "[]"))
		return (size_t)(end - at) + 2;
	end += strspn(end, "<>=!+-*/%&|^~,");
	return (size_t)(end - at) + (*end == ' ');
}

/** Leaves out each part between a pair of brackets, with the brackets. */
static char *without_brackets(const char *name, char opening, char closing)
{
	char *result = xcalloc(strlen(name) + 1, 1), *end = result;
	size_t depth = 0;
	for (const char *at = name; *at;) {
		size_t length = token_length(name, at);
		if (length == 1 && *at == opening)
			depth++;
		else if (length == 1 && *at == closing && depth)
			depth--;
		else if (!depth)
			end = mempcpy(end, at, length);
		at += length;
	}
	return result;
}

static void remove_all(char *name, const char *word)
{
	for (char *at = name; (at = strstr(at, word));) {
		const char *rest = at + strlen(word);
		if (isalnum((unsigned char)*rest) || *rest == '_')
			at++;
		else
			memmove(at, rest, strlen(rest) + 1);
	}
}

/** Others, such as "<kernel>" and "py::run:a (1).py", have no parameters to leave out. */
static bool is_of_cxx(const char *name)
{
	bool is_artificial = *name == '<' || *name == '!' || starts_with(name, "py::");
	return !is_artificial && strpbrk(name, "(<:");
}

char *without_parameters(const char *name)
{
	if (!is_of_cxx(name))
		return xstrdup(name);
	if (starts_with(name, "void "))
		name += strlen("void ");
	char *result = without_brackets(name, '(', ')');
	remove_all(result, "[abi:cxx11]");
	remove_all(result, " const");
	remove_all(result, " &&");
	remove_all(result, " &");
	return result;
}

/** What follows the last space that divides a type from the name. */
static const char *after_type(const char *name)
{
	const char *start = name;
	size_t depth = 0;
	for (const char *at = name; *at;) {
		size_t length = token_length(name, at);
		/* As in "operator unsigned int". */
		if (length > 1 && *at == 'o')
			break;
		if (*at == '{')
			depth++;
		else if (*at == '}' && depth)
			depth--;
		else if (*at == ' ' && !depth && at[1])
			start = at + 1;
		at += length;
	}
	return start;
}

static char *without_signature(const char *name)
{
	AUTO_FREE char *bare = without_parameters(name);
	AUTO_FREE char *plain = without_brackets(bare, '<', '>');
	return xstrdup(*plain ? after_type(plain) : name);
}

/** A method needs its class, and a lambda's also the function that holds it. */
static const char *without_outer_scopes(const char *name, size_t room)
{
	size_t scopes = 0, kept = strstr(name, "{lambda") ? 2 : 1;
	for (const char *at = name; (at = strstr(at, "::")); at += strlen("::"))
		scopes++;
	for (; scopes > kept && strlen(name) > room; scopes--)
		name = strstr(name, "::") + strlen("::");
	return name;
}

char *shorten_function(const char *name, size_t room)
{
	if (strlen(name) <= room || !is_of_cxx(name))
		return xstrdup(name);
	AUTO_FREE char *bare = without_parameters(name);
	if (*bare && strlen(bare) <= room)
		return xstrdup(bare);
	AUTO_FREE char *plain = without_signature(name);
	return xstrdup(without_outer_scopes(plain, room));
}

char *shorten_folders(const char *folders, size_t room)
{
	if (strlen(folders) <= max_u64(room, strlen(OMITTED_FOLDERS)))
		return xstrdup(folders);
	while (*folders && strlen(OMITTED_FOLDERS) + strlen(folders) > room) {
		folders += strcspn(folders, "/");
		if (*folders)
			folders++;
	}
	return xasprintf(OMITTED_FOLDERS "%s", folders);
}

/** How many last characters two texts share. */
static size_t shared_ending(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b), shared = 0;
	while (shared < min_u64(a_length, b_length) &&
	       a[a_length - 1 - shared] == b[b_length - 1 - shared])
		shared++;
	return shared;
}

const char *distinct_ending(const char *path, const char *const *others, size_t count)
{
	size_t length = strlen(path);
	const char *start = base_name(path);
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(path, others[i]))
			continue;
		const char *differs = path + length - shared_ending(path, others[i]);
		while (start > path && differs < start) {
			for (start--; start > path && start[-1] != '/';)
				start--;
		}
	}
	return start;
}

bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}
