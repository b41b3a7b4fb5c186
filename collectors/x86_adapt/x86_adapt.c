/* -x: the values of x86_adapt's knobs, for each CPU or package. */
#include <errno.h>

#include "base/log.h"
#include "base/nearest.h"
#include "base/procfs.h"
#include "collectors/polling.h"
#include "collectors/x86_adapt/knobs.h"
#include "collectors/x86_adapt/options.h"
#include "options/option_text.h"

static const struct {
	const char *name;
	enum metric_mode mode;
} modes[] = {
	{ "absolute_point", METRIC_ABSOLUTE_POINT },
	{ "point", METRIC_ABSOLUTE_POINT },
	{ "p", METRIC_ABSOLUTE_POINT },
	{ "absolute_last", METRIC_ABSOLUTE_LAST },
	{ "last", METRIC_ABSOLUTE_LAST },
	{ "l", METRIC_ABSOLUTE_LAST },
	{ "accumulated_start", METRIC_ACCUMULATED_START },
	{ "accumulated", METRIC_ACCUMULATED_START },
};

/** One knob on one device. */
struct channel {
	const struct knob *knob;
	enum metric_mode mode;
	int number, fd;
	uint32_t metric;
	bool has_value;
	uint64_t last, total;
};

struct adapt {
	knob_list knobs;
	ARRAY(struct channel) channels;
	struct polling polling;
};

static char *find_mode(const char *text, enum metric_mode *ret)
{
	AUTO_FREE char *name = trimmed(text, strlen(text));
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		*ret = modes[i].mode;
		if (!strcasecmp(name, modes[i].name))
			return NULL;
	}
	return xasprintf("unknown mode '%s'; choose point, last or accumulated", name);
}

static const struct knob *find_knob(const knob_list *knobs, const char *name)
{
	array_for_each (knob, knobs)
		if (!strcasecmp(name, knob->name))
			return knob;
	return NULL;
}

static char *explain_unknown(const knob_list *knobs, const char *name)
{
	ARRAY(const char *) names = { 0 };
	array_for_each (knob, knobs)
		array_append(&names, knob->name);
	const char *nearest = nearest_name(name, names.items, names.count);
	array_free(&names);
	return nearest ? xasprintf("unknown knob '%s'; did you mean '%s'?", name, nearest)
		       : xasprintf("unknown knob '%s'; lo2s-run --list-knobs shows the names",
				   name);
}

/** @return 0, or an error number. */
static int read_channel(const struct channel *channel, uint64_t *ret)
{
	ssize_t size = pread(channel->fd, ret, sizeof(*ret), channel->knob->id);
	if (size < 0)
		return errno;
	return size == sizeof(*ret) ? 0 : EIO;
}

static char *add_channel(struct adapt *adapt, struct channel channel, uint32_t class)
{
	const struct knob *knob = channel.knob;
	char *reason = knob_open(knob, channel.number, &channel.fd);
	if (reason)
		return reason;
	channel.metric = polling_define(&adapt->polling, class,
					knob->is_of_node ? METRIC_OF_PACKAGE : METRIC_OF_CPU,
					channel.number);
	array_append(&adapt->channels, channel);
	int error = read_channel(&channel, &(uint64_t){ 0 });
	return error ? xasprintf("%s cannot be read: %s; choose another from lo2s-run --list-knobs",
				 knob->name, strerror(error))
		     : NULL;
}

static char *add_knob(struct adapt *adapt, const struct knob *knob, enum metric_mode mode)
{
	array_for_each (channel, &adapt->channels)
		if (channel->knob == knob)
			return channel->mode == mode
				       ? NULL
				       : xasprintf("%s has two modes; choose one", knob->name);
	struct metric_member member = { .name = knob->name,
					.unit = "#",
					.description = knob->description,
					.mode = mode,
					.type = METRIC_SIGNED };
	uint32_t class = sink_metric(adapt->polling.sink, &member, 1);
	id_list cpus = { 0 };
	list_online_cpus(&cpus);
	id_list seen = { 0 };
	char *reason = NULL;
	for (size_t i = 0; !reason && i < cpus.count; i++) {
		int number = knob->is_of_node ? cpu_package(cpus.items[i]) : cpus.items[i];
		if (id_list_has(&seen, number))
			continue;
		array_append(&seen, number);
		struct channel channel = { .knob = knob, .mode = mode, .number = number };
		reason = add_channel(adapt, channel, class);
	}
	array_free(&seen);
	array_free(&cpus);
	return reason;
}

static char *add_request(struct adapt *adapt, const char *request)
{
	const char *mark = strchrnul(request, '#');
	enum metric_mode mode = METRIC_ABSOLUTE_POINT;
	char *reason = *mark ? find_mode(mark + 1, &mode) : NULL;
	if (reason)
		return reason;
	AUTO_FREE char *name = trimmed(request, (size_t)(mark - request));
	const struct knob *knob = find_knob(&adapt->knobs, name);
	return knob ? add_knob(adapt, knob, mode) : explain_unknown(&adapt->knobs, name);
}

static void close_adapt(void *state)
{
	struct adapt *adapt = state;
	array_for_each (channel, &adapt->channels)
		close(channel->fd);
	array_free(&adapt->channels);
	knobs_free(&adapt->knobs);
}

static bool open_adapt(void *state, const struct collector_context *context)
{
	struct adapt *adapt = state;
	adapt->polling =
		polling_start(context, "x86_adapt knobs", general_options.readout_interval_ns);
	AUTO_FREE char *reason = knobs_load(&adapt->knobs);
	const string_list *requests = &x86_adapt_settings.knobs;
	for (size_t i = 0; !reason && i < requests->count; i++)
		reason = add_request(adapt, requests->items[i]);
	if (reason)
		log_error("cannot record knobs (-x): %s", reason);
	return !reason;
}

static void record_channel(const struct polling *polling, struct channel *channel)
{
	const struct knob *knob = channel->knob;
	uint64_t value;
	int error = read_channel(channel, &value);
	if (error) {
		sink_loss(polling->sink, 1,
			  "readings of the knob %s on %s %d failed (%s); see dmesg, and whether a "
			  "CPU went offline",
			  knob->name, knob->is_of_node ? "package" : "cpu", channel->number,
			  strerror(error));
		return;
	}
	uint64_t mask =
		knob->bits && knob->bits < 64 ? (UINT64_C(1) << knob->bits) - 1 : UINT64_MAX;
	if (channel->has_value)
		channel->total += (value - channel->last) & mask;
	channel->has_value = true;
	channel->last = value;
	bool accumulates = channel->mode == METRIC_ACCUMULATED_START;
	polling_write(polling, channel->metric,
		      (union metric_value){ .count = accumulates ? channel->total : value });
}

static uint64_t read_adapt(void *state, uint64_t now, bool is_last)
{
	struct adapt *adapt = state;
	if (polling_begin_round(&adapt->polling, now, is_last)) {
		array_for_each (channel, &adapt->channels)
			record_channel(&adapt->polling, channel);
	}
	return adapt->polling.due;
}

static void check_adapt(check_printer *print)
{
	knob_list knobs = { 0 };
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *reason = knobs_load(&knobs);
	if (!reason && knobs.count)
		reason = knob_open(knobs.items, 0, &fd);
	knobs_free(&knobs);
	print("x86_adapt knobs, -x", reason);
}

static bool is_wanted(void)
{
	return x86_adapt_settings.knobs.count;
}

const struct collector x86_adapt_collector = {
	.name = "x86_adapt knobs",
	.state_size = sizeof(struct adapt),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.list_option = "list-knobs",
	.print_list = knobs_print_list,
	.open = open_adapt,
	.read = read_adapt,
	.close = close_adapt,
	.check = check_adapt,
};
