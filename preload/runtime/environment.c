#include "preload/runtime/environment.h"

#include <link.h>

#include "preload/runtime/state.h"
#include "preload/runtime/str.h"

#define PREFIX SESSION_VARIABLE "="

const char *environment_value(const char *name)
{
	for (char **entry = environ; entry && *entry; entry++) {
		const char *rest = str_skip_prefix(*entry, name);
		if (rest && *rest == '=')
			return rest[1] ? rest + 1 : NULL;
	}
	return NULL;
}

static size_t auxiliary_vector_size(const ElfW(auxv_t) * vector)
{
	size_t count = 1;
	while (vector[count - 1].a_type != AT_NULL)
		count++;
	return count * sizeof(*vector);
}

static bool have_same_name(const char *a, const char *b)
{
	for (; *a && *a == *b; a++, b++) {
		if (*a == '=')
			return true;
	}
	return false;
}

/** @param initial The list that the auxiliary vector follows. @return That list now. */
static char **set_variable(char **initial, char *variable)
{
	size_t count = 0;
	for (; environ && environ[count]; count++) {
		if (have_same_name(environ[count], variable)) {
			environ[count] = variable;
			return initial;
		}
	}
	/* Programs find the auxiliary vector by walking past the environment's end. */
	const void *vector = environ && environ == initial ? environ + count + 1 : NULL;
	size_t vector_size = vector ? auxiliary_vector_size(vector) : 0;
	long memory = map_anonymous((count + 2) * sizeof(char *) + vector_size);
	/* Descendants then find the writer by its second name. */
	if (memory < 0)
		return initial;
	char **entries = (char **)memory;
	for (size_t i = 0; i < count; i++)
		entries[i] = environ[i];
	entries[count] = variable;
	if (vector)
		memcpy(entries + count + 2, vector, vector_size);
	environ = entries;
	return vector ? entries : initial;
}

void environment_join_run(char **initial)
{
	static char session[sizeof(PREFIX) + SESSION_NAME_SIZE] = PREFIX;
	str_append(session + sizeof(PREFIX) - 1, session + sizeof(session), library.session);
	initial = set_variable(initial, session);
	for (char *next = library.new_variables; *next; next += strnlen(next, PTRDIFF_MAX) + 1)
		initial = set_variable(initial, next);
}
