#include "writer/symbols/names.h"

#if HAVE_LIBIBERTY
/* libiberty declares an xmemdup of its own, with other parameters. */
#define xmemdup libiberty_xmemdup
#include <demangle.h>
#undef xmemdup
#endif

#define DIGITS "0123456789"
#define FORTRAN_MODULE_MARK "_MOD_"
#define GLIBC_INTERNAL_PREFIX "__GI_"
/* libiberty stops at 1,024 bytes, which templates pass. This many fit any thread's stack. */
#define MAX_CXX_NAME 4096

const char *name_keep(struct string_set *names, const char *text)
{
	uint32_t number = string_set_add(names, text, strlen(text));
	return names->strings.items[number].text;
}

const char *name_adopt(struct string_set *names, char *text)
{
	const char *kept = name_keep(names, text);
	free(text);
	return kept;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* @return The length of the clone mark that @p text starts with, or 0. */
static size_t clone_mark_length(const char *text)
{
	static const char *const marks[] = { ".cold",	  ".part", ".isra",	  ".constprop",
					     ".lto_priv", ".llvm", ".localalias", ".__uniq" };
	for (size_t i = 0; *text == '.' && i < COUNT_OF(marks); i++) {
		if (!starts_with(text, marks[i]))
			continue;
		size_t length = strlen(marks[i]);
		if (text[length] == '.' && strspn(text + length + 1, DIGITS))
			length += 1 + strspn(text + length + 1, DIGITS);
		if (!text[length] || text[length] == '.' || text[length] == '@')
			return length;
	}
	return 0;
}

char *name_fold(const char *symbol)
{
	if (starts_with(symbol, GLIBC_INTERNAL_PREFIX))
		symbol += strlen(GLIBC_INTERNAL_PREFIX);
	char *folded = xstrdup(symbol), *end = folded;
	while (*symbol && (*symbol != '@' || end == folded)) {
		size_t mark = end == folded ? 0 : clone_mark_length(symbol);
		if (mark)
			symbol += mark;
		else
			*end++ = *symbol++;
	}
	*end = '\0';
	return folded;
}

static const char *find_fortran_mark(const char *name)
{
	return starts_with(name, "__") && name[2] ? strstr(name + 3, FORTRAN_MODULE_MARK) : NULL;
}

bool name_is_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R") || find_fortran_mark(name);
}

#if HAVE_LIBIBERTY
static char *demangle_whole(const char *name)
{
	int options = DMGL_PARAMS | DMGL_ANSI;
	/* Rust goes first: its older names are valid C++ too, but end in a hash. */
	char *text = rust_demangle(name, options);
	if (text || strlen(name) > MAX_CXX_NAME)
		return text;
	return cplus_demangle_v3(name, options | DMGL_NO_RECURSE_LIMIT);
}

/* An outlined part, such as "._omp_fn.0", reads as it does in C. */
static char *demangle_with_suffix(const char *name)
{
	const char *suffix = strchr(name, '.');
	if (suffix && !strchr(name, '$')) {
		AUTO_FREE char *stem = xmemdup(name, (size_t)(suffix - name));
		AUTO_FREE char *text = demangle_whole(stem);
		if (text)
			return xasprintf("%s%s", text, suffix);
	}
	return demangle_whole(name);
}
#endif

char *name_demangle(const char *name)
{
	const char *mark = find_fortran_mark(name);
	if (mark)
		return xasprintf("%.*s::%s", (int)(mark - name - 2), name + 2,
				 mark + strlen(FORTRAN_MODULE_MARK));
#if HAVE_LIBIBERTY
	char *text = name_is_mangled(name) ? demangle_with_suffix(name) : NULL;
	if (text)
		return text;
#endif
	return xstrdup(name);
}
