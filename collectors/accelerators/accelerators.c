/* --accel, for the back ends that work inside the program: checks them and has them loaded. */
#include "base/installation.h"
#include "base/loadable_path.h"
#include "base/log.h"
#include "collectors/accelerators/backend.h"
#include "collectors/accelerators/options.h"
#include "collectors/collector.h"

/* Whether the program's runtime reports its targets shows only in the run. */
static char *check_openmp(void)
{
	return HAVE_OMPT ? NULL : xstrdup("install libomp-dev, then build lo2s again");
}

static const struct backend openmp_backend = { .accelerator = ACCELERATOR_OPENMP,
					       .check = check_openmp };
static const struct backend *const backends[] = { &nvidia_backend, &amd_backend, &openmp_backend };

static const char *name_of(const struct backend *backend)
{
	return keyword_name(accelerator_names, (int)backend->accelerator);
}

/** What the variable names already, without a library of ours that an outer run has put there. */
static char *other_tools(const struct backend *backend)
{
	const char *inherited = getenv(backend->variable);
	return list_without(inherited ? inherited : "", ":", basename(backend->library));
}

static char *check_backend(const struct backend *backend)
{
	char *reason = backend->check();
	if (reason || !backend->variable)
		return reason;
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

static bool add_backend(const struct backend *backend, bool is_attached, struct run_plan *plan)
{
	AUTO_FREE char *reason =
		is_attached ? xstrdup("it works inside the program; let lo2s-run start that")
			    : check_backend(backend);
	if (reason) {
		log_error("cannot use --accel %s: %s", name_of(backend), reason);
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
	array_append(&plan->variables,
		     *others ? xasprintf("%s=%s:%s:", backend->variable, others, library)
			     : xasprintf("%s=%s", backend->variable, library));
	return true;
}

static bool prepare(void *state, const struct collector_context *context, struct run_plan *plan)
{
	(void)state;
	plan->accelerators = accelerators_settings.chosen;
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		if (!accelerator_is_chosen(backends[i]->accelerator))
			continue;
		if (!add_backend(backends[i], context->mode == MODE_ATTACHED, plan))
			return false;
	}
	return true;
}

static void check(check_printer *print)
{
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		AUTO_FREE char *subject = xasprintf("--accel %s", name_of(backends[i]));
		AUTO_FREE char *remedy = check_backend(backends[i]);
		print(subject, remedy);
	}
}

const struct collector accelerators_collector = {
	.name = "accelerators",
	.check = check,
	.prepare = prepare,
};
