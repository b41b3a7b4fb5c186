/* Says why --python has named nothing, from the binaries that the samples were in. */
#include "base/strings.h"
#include "writer/convert/code/code.h"

#define FUNCTION_PREFIX "py::"
#define FIRST_ABLE_MINOR 12

static bool has_python_function(const struct trace *trace)
{
	array_for_each (address, &trace->addresses) {
		if (strcmp(trace->dsos.items[address->dso].path, JIT_DSO))
			continue;
		uint32_t name = id_map_get(&trace->jit_names, address->offset);
		if (name != NONE && starts_with(trace_text(trace, name), FUNCTION_PREFIX))
			return true;
	}
	return false;
}

/** @return What follows "python" in the name of an interpreter or its library, or NULL. */
static const char *python_version(const char *path)
{
	const char *name = basename(path);
	if (starts_with(name, "lib"))
		name += strlen("lib");
	return starts_with(name, "python") ? name + strlen("python") : NULL;
}

static bool is_too_old(const char *version)
{
	char *rest;
	unsigned long major = strtoul(version, &rest, 10);
	return major == 2 ||
	       (major == 3 && *rest == '.' && strtoul(rest + 1, NULL, 10) < FIRST_ABLE_MINOR);
}

void trace_check_python(struct trace *trace)
{
	if (!trace_property(trace, PROPERTY_PREFIX "PYTHON") || has_python_function(trace))
		return;
	bool has_python = false;
	array_for_each (dso, &trace->dsos) {
		const char *version = python_version(dso->path);
		if (!version)
			continue;
		has_python = true;
		messages_printf(
			&trace->notes, 0, "--python named no functions: %s %s", dso->path,
			is_too_old(version)
				? "is older than Python 3.12; use a later one"
				: "showed none in its call stacks; it needs Python 3.12 or "
				  "later, started by lo2s without -E and -I, and call stacks");
	}
	if (!has_python)
		messages_printf(
			&trace->notes, 0,
			"--python named no functions: no sample was in a Python interpreter");
}
