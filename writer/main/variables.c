#include "writer/main/variables.h"

#include "base/installation.h"
#include "base/loadable_path.h"
#include "base/log.h"
#include "collectors/accelerators/backend.h"

static bool add_variable(struct writer_ready *ready, const char *name, const char *value)
{
	char *end = ready->variables;
	while (*end)
		end += strlen(end) + 1;
	size_t room = (size_t)(ready->variables + sizeof(ready->variables) - 1 - end);
	if ((size_t)snprintf(end, room, "%s=%s", name, value) < room)
		return true;
	log_error("%s would be longer than %zu bytes; shorten it", name, room);
	return false;
}

/** What the variable names already, without a library of ours that an outer run has put there. */
static char *other_tools(const struct backend *backend)
{
	const char *inherited = getenv(backend->variable);
	return list_without(inherited ? inherited : "", ":", basename(backend->library));
}

char *backend_obstacle(const struct backend *backend)
{
	char *obstacle = backend->obstacle();
	if (obstacle || !backend->variable)
		return obstacle;
	AUTO_FREE char *library = installed_path(backend->library);
	if (!library || access(library, R_OK))
		return xasprintf("cannot use %s: %m; build lo2s again, and keep bin/ and lib/ side "
				 "by side",
				 library ? library : backend->library);
	AUTO_FREE char *others = other_tools(backend);
	if (*others && !backend->variable_is_list)
		return xasprintf("%s loads another tool, %s; unset it", backend->variable, others);
	return NULL;
}

static bool add_backend(const struct backend *backend, bool is_attached, struct writer_ready *ready)
{
	AUTO_FREE char *obstacle =
		is_attached ? xstrdup("it works inside the program; let lo2s-run start that")
			    : backend_obstacle(backend);
	if (obstacle) {
		log_error("cannot use --accel %s: %s", backend->name, obstacle);
		return false;
	}
	if (!backend->variable)
		return true;
	AUTO_FREE char *installed = installed_path(backend->library);
	AUTO_FREE char *library = loadable_path(installed);
	if (!library)
		return false;
	AUTO_FREE char *others = other_tools(backend);
	/* rocprofiler-sdk skips what follows the last colon of a list. */
	AUTO_FREE char *value = *others ? xasprintf("%s:%s:", others, library) : xstrdup(library);
	return add_variable(ready, backend->variable, value);
}

bool choose_variables(const struct options *options, bool is_attached, struct writer_ready *ready)
{
	for (const struct backend *const *backend = backend_table; *backend; backend++) {
		if (options->collectors.accelerators & 1U << (*backend)->source &&
		    !add_backend(*backend, is_attached, ready))
			return false;
	}
	return !options->python || add_variable(ready, "PYTHONPERFSUPPORT", "1");
}
