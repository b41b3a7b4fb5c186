#include "options/kernel_metrics.h"

#include "base/log.h"
#include "options/value.h"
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

static bool choose(struct kernel_choice *choice, const char *source, const char *name)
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
		log_error("%s: unknown kernel metric '%s'; did you mean %s?", source, name,
			  nearest);
	else
		log_error("%s: unknown kernel metric '%s'; lo2s-run --help lists them", source,
			  name);
	return false;
}

/** Chooses the names of the list from @p first on. */
static bool choose_from(struct options *options, const char *source, size_t first)
{
	for (size_t i = first; i < options->kernel_metrics.count; i++) {
		if (!choose(&options->kernel_choice, source, options->kernel_metrics.items[i]))
			return false;
	}
	return true;
}

static bool read_variable(struct options *options, const char *name)
{
	static const struct option_row list = { .type = OPTION_LIST };
	const char *text = getenv(name);
	size_t first = options->kernel_metrics.count;
	return !text || (value_store(&list, name, text, &options->kernel_metrics) &&
			 choose_from(options, name, first));
}

bool choose_kernel_metrics(struct options *options)
{
	if (options->kernel_metrics.count)
		return choose_from(options, "--kernel-metric", 0);
	bool valid = read_variable(options, "TAU_MUSE_PACKAGE");
	for (int i = 0; valid && i < 20; i++) {
		AUTO_FREE char *name =
			xasprintf("TAU_MUSE_%sPACKAGE%d", i < 10 ? "" : "EVENT_", i % 10);
		valid = read_variable(options, name);
	}
	return valid;
}
