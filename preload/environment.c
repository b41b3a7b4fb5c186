#include "preload/environment.h"

#include <link.h>
#include <sys/mman.h>

#include "preload/state.h"
#include "preload/text.h"

#define PREFIX SESSION_VARIABLE "="
#define PYTHON_PREFIX "PYTHONPERFSUPPORT="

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

/** @param initial The list that the auxiliary vector follows. @return Which that is now. */
static char **set_variable(char **initial, const char *prefix, char *variable)
{
	size_t count = 0;
	for (; environ && environ[count]; count++) {
		if (text_after(environ[count], prefix)) {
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

void environment_add_session(char **initial)
{
	static char variable[sizeof(PREFIX) + SESSION_NAME_SIZE] = PREFIX;
	static char python[] = PYTHON_PREFIX "1";
	text_append(variable + sizeof(PREFIX) - 1, variable + sizeof(variable), library.session);
	initial = set_variable(initial, PREFIX, variable);
	if (library.settings.python)
		set_variable(initial, PYTHON_PREFIX, python);
}
