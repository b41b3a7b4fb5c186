#include "options/kernel_metrics.h"

#include "base/log.h"
#include "options/option_text.h"
#include "protocol/kernel_metrics.h"

static const char *const packages[] = {
	"count",
	"busy_time",
	"total_time",
	"idle_time",
	"context_switch",
	"accumulator_sock_send",
	"accumulator_sock_recv",
	"bandwidth",
	"tcpbandwidth",
};

static bool choose(struct kernel_choice *choice, const char *spelling, const char *name)
{
	const char *package = strcasecmp(name, "TAU_count") ? name : "count";
	bool is_known = false;
	for (enum kernel_value value = 0; value < KERNEL_VALUES; value++) {
		const char *member = kernel_value_name(value);
		size_t length = strcspn(member, ":");
		if (strlen(package) != length || strncasecmp(package, member, length))
			continue;
		is_known = true;
		if (!kernel_has(choice, value))
			choice->order[choice->count++] = (uint8_t)value;
		choice->mask |= 1U << value;
	}
	if (is_known)
		return true;
	const char *nearest = nearest_name(name, packages, COUNT_OF(packages));
	if (nearest)
		log_error("%s: unknown kernel metric '%s'; did you mean %s?", spelling, name,
			  nearest);
	else
		log_error("%s: unknown kernel metric '%s'; lo2s-run --help lists them", spelling,
			  name);
	return false;
}

/** Chooses the names of the list from @p first on. */
static bool choose_from(struct options *options, const char *spelling, size_t first)
{
	for (size_t i = first; i < options->kernel_metrics.count; i++) {
		if (!choose(&options->kernel_choice, spelling, options->kernel_metrics.items[i]))
			return false;
	}
	return true;
}

static bool read_variable(struct options *options, const char *name)
{
	const char *text = getenv(name);
	size_t first = options->kernel_metrics.count;
	if (text)
		split_list(&options->kernel_metrics, text);
	return choose_from(options, name, first);
}

static bool read_numbered_variables(struct options *options, const char *prefix)
{
	for (int i = 0; i < 10; i++) {
		AUTO_FREE char *name = xasprintf("%s%d", prefix, i);
		if (!read_variable(options, name))
			return false;
	}
	return true;
}

bool choose_kernel_metrics(struct options *options)
{
	if (options->kernel_metrics.count)
		return choose_from(options, "--kernel-metric", 0);
	bool valid = read_variable(options, "TAU_MUSE_PACKAGE");
	valid = valid && read_numbered_variables(options, "TAU_MUSE_PACKAGE");
	return valid && read_numbered_variables(options, "TAU_MUSE_EVENT_PACKAGE");
}
