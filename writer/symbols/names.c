#include "writer/symbols/names.h"

#if HAVE_LIBIBERTY
/* libiberty declares an xmemdup of its own, with other parameters. */
#define xmemdup libiberty_xmemdup
#include <demangle.h>
#undef xmemdup
#endif

#include "base/strings.h"

#define DIGITS "0123456789"
#define CALL_OPERATOR "::operator()"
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

/** The length of the bracket, the operator's name or else the one character at @p text. */
static size_t token_length(const char *text)
{
	size_t length = 0;
	int depth = 0;
	do {
		if (starts_with(text + length, "operator")) {
			length += strlen("operator");
			length += starts_with(text + length, "()") ? 2
								   : strspn(text + length, "<>-= ");
			continue;
		}
		if (strchr("<({[", text[length]))
			depth++;
		else if (strchr(">)}]", text[length]))
			depth--;
		length++;
	} while (depth > 0 && text[length]);
	return length;
}

const char *name_without_return_type(const char *name)
{
	const char *start = name;
	for (const char *text = name; *text; text += token_length(text)) {
		if (*text == ' ')
			start = text + 1;
		if (*text == '(' && !starts_with(text, "(anonymous") &&
		    !starts_with(name, "decltype"))
			break;
		if (starts_with(text, "operator") || *text == '{')
			break;
	}
	return start;
}

/** @return The length of the lambda's class at @p text if its call operator follows, or 0. */
static size_t closure_length(const char *text)
{
	size_t length = 0;
	if (starts_with(text, "{lambda"))
		length = token_length(text);
	else if (starts_with(text, "$_"))
		length = strlen("$_") + strspn(text + strlen("$_"), DIGITS);
	return length && starts_with(text + length, CALL_OPERATOR) ? length : 0;
}

char *name_with_plain_lambdas(const char *name)
{
	/* "{lambda}" is longer than clang's "$_0", but not than that and the operator together. */
	char *plain = xcalloc(strlen(name) + 1, 2), *end = plain;
	bool has_lambda = false;
	for (const char *text = name_without_return_type(name); *text;) {
		size_t closure = closure_length(text);
		if (!closure) {
			end = mempcpy(end, text, token_length(text));
			text += token_length(text);
			continue;
		}
		has_lambda = true;
		end = stpcpy(end, LAMBDA_NAME CALL_OPERATOR);
		text += closure + strlen(CALL_OPERATOR);
		size_t arguments = *text == '<' ? token_length(text) : 0;
		end = mempcpy(end, text, arguments);
		text += arguments;
		text += *text == '(' ? token_length(text) : 0;
		text += starts_with(text, " const") ? strlen(" const") : 0;
	}
	if (has_lambda)
		return plain;
	free(plain);
	return xstrdup(name);
}

const char *name_outlined_mark(const char *name)
{
	static const char *const marks[] = { "._omp_fn.",	 "._omp_cpyfn.",    ".omp_outlined",
					     ".omp_task_",	 ".omp.reduction.", "..omp_par",
					     ".omp.copyprivate." };
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			if (starts_with(dot, marks[i]))
				return dot;
	return NULL;
}
