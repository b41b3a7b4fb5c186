/* From the names of TAU's MUSE packages to the values that they stand for. */
#include "protocol/kernel_metrics.h"
#include "base/log.h"
#include "options/option_text.h"
#include "options/options.h"

static char *package_of(enum kernel_value value)
{
	const char *member = kernel_value_name(value);
	return xmemdup(member, strcspn(member, ":"));
}

static bool choose(struct kernel_choice *choice, const char *spelling, const char *name)
{
	const char *package = strcasecmp(name, "TAU_count") ? name : "count";
	AUTO_STRINGS string_list packages = { 0 };
	bool is_known = false;
	for (enum kernel_value value = 0; value < KERNEL_VALUES; value++) {
		array_append(&packages, package_of(value));
		if (strcasecmp(package, packages.items[value]) != 0)
			continue;
		is_known = true;
		if (!kernel_has(choice, value))
			choice->order[choice->count++] = (uint8_t)value;
		choice->mask |= 1U << value;
	}
	const char *nearest = is_known ? NULL : nearest_in_list(name, &packages);
	if (nearest)
		log_error("%s: unknown kernel metric '%s'; did you mean %s?", spelling, name,
			  nearest);
	else if (!is_known)
		log_error("%s: unknown kernel metric '%s'; lo2s-run --help lists them", spelling,
			  name);
	return is_known;
}

/** Chooses the names of the list from @p first on. */
static bool choose_from(const char *spelling, size_t first)
{
	for (size_t i = first; i < run_options.kernel_metrics.count; i++) {
		if (!choose(&run_options.kernel_choice, spelling,
			    run_options.kernel_metrics.items[i]))
			return false;
	}
	return true;
}

static bool read_variable(const char *name)
{
	const char *text = getenv(name);
	size_t first = run_options.kernel_metrics.count;
	if (text)
		split_list(&run_options.kernel_metrics, text);
	return choose_from(name, first);
}

static bool read_numbered_variables(const char *prefix)
{
	for (int i = 0; i < 10; i++) {
		AUTO_FREE char *name = xasprintf("%s%d", prefix, i);
		if (!read_variable(name))
			return false;
	}
	return true;
}

bool choose_kernel_metrics(void)
{
	if (run_options.kernel_metrics.count)
		return choose_from("--kernel-metric", 0);
	if (!read_variable("TAU_MUSE_PACKAGE"))
		return false;
	if (!read_numbered_variables("TAU_MUSE_PACKAGE"))
		return false;
	return read_numbered_variables("TAU_MUSE_EVENT_PACKAGE");
}
