#include "preload/environment.h"

#include <link.h>
#include <sys/mman.h>

#include "preload/state.h"
#include "preload/text.h"

#define PREFIX SESSION_VARIABLE "="

const char *environment_value(const char *name)
{
	for (char **entry = environ; entry && *entry; entry++) {
		const char *rest = text_after(*entry, name);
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

/** @param initial The list that the auxiliary vector follows. @return Which that is now. */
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
	long memory = sys(mmap, NULL, (count + 2) * sizeof(char *) + vector_size,
			  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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

void environment_join_run(char **initial, char *others)
{
	static char session[sizeof(PREFIX) + SESSION_NAME_SIZE] = PREFIX;
	text_append(session + sizeof(PREFIX) - 1, session + sizeof(session), library.session);
	initial = set_variable(initial, session);
	for (; *others; others++) {
		initial = set_variable(initial, others);
		while (*others)
			others++;
	}
}
