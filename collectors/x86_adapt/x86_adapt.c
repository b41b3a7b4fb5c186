/* -x: the values of x86_adapt's knobs, for each CPU or package. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/log.h"
#include "base/procfs.h"
#include "collectors/polling.h"
#include "collectors/x86_adapt/options.h"
#include "options/option_text.h"

/* The knobs that the x86_adapt driver defines, and its devices. Nothing is opened for writing. */

struct knob {
	char *name, *description;
	uint32_t id;
	uint8_t bits;
	bool is_of_node; /**< A package has one of it; otherwise each CPU has. */
};

typedef ARRAY(struct knob) knob_list;

#define DEVICES "/dev/x86_adapt"
#define MAX_DEFINITIONS (16 * MIB)

static void knobs_free(knob_list *knobs)
{
	array_for_each (knob, knobs) {
		free(knob->name);
		free(knob->description);
	}
	array_free(knobs);
}

static bool take_text(FILE *list, char **ret)
{
	uint32_t size;
	if (!fread(&size, sizeof(size), 1, list) || size > MAX_DEFINITIONS)
		return false;
	*ret = xcalloc(size + 1, 1);
	size_t length = fread(*ret, 1, size, list);
	for (char *letter = *ret; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = ' ';
	return length == size;
}

static bool take_knob(FILE *list, struct knob *ret)
{
	if (!fread(&ret->id, sizeof(ret->id), 1, list))
		return false;
	if (!fread(&ret->bits, sizeof(ret->bits), 1, list))
		return false;
	return take_text(list, &ret->name) && take_text(list, &ret->description);
}

static char *open_device(const char *path, int *ret)
{
	*ret = open(path, O_RDONLY | O_CLOEXEC);
	if (*ret >= 0)
		return NULL;
	int error = errno;
	const char *remedy = "an administrator can install x86_adapt and load it with: modprobe "
			     "x86_adapt_driver";
	if (error == EMFILE)
		remedy = "raise ulimit -n";
	else if (error == EACCES || error == EPERM)
		remedy = "an administrator can allow it with: chmod -R a+rX " DEVICES;
	return xasprintf("cannot open %s: %s; %s", path, strerror(error), remedy);
}

/** The driver answers only at offset 0: first with the size, then with all of it. */
static bool read_definitions(int fd, bool is_of_node, knob_list *knobs)
{
	uint32_t size;
	if (pread(fd, &size, sizeof(size), 0) != sizeof(size) || size < sizeof(size) ||
	    size > MAX_DEFINITIONS)
		return false;
	AUTO_FREE char *bytes = xcalloc(size, 1);
	if (pread(fd, bytes, size, 0) != size)
		return false;
	AUTO_FCLOSE FILE *list = fmemopen(bytes + sizeof(size), size - sizeof(size), "r");
	while (list && (size_t)ftell(list) < size - sizeof(size)) {
		struct knob knob = { .is_of_node = is_of_node };
		bool is_whole = take_knob(list, &knob);
		array_append(knobs, knob);
		if (!is_whole)
			return false;
	}
	return list;
}

static const char *folder_of(bool is_of_node)
{
	return is_of_node ? "node" : "cpu";
}

static char *load_kind(knob_list *knobs, bool is_of_node)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/definitions", folder_of(is_of_node));
	AUTO_CLOSE int fd = -1;
	char *reason = open_device(path, &fd);
	if (reason || read_definitions(fd, is_of_node, knobs))
		return reason;
	return xasprintf(
		"%s holds no whole list of knobs; have x86_adapt built anew for this kernel", path);
}

/** The nodes' come first. @return NULL, or the cause and the remedy, which the caller frees. */
static char *knobs_load(knob_list *knobs)
{
	char *reason = load_kind(knobs, true);
	return reason ? reason : load_kind(knobs, false);
}

/** Opens the device of that package or CPU. @return As knobs_load(). */
static char *knob_open(const struct knob *knob, int number, int *ret)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/%d", folder_of(knob->is_of_node), number);
	return open_device(path, ret);
}

/** --list-knobs. @return false after printing an error. */
static bool knobs_print_list(void)
{
	knob_list knobs = { 0 };
	AUTO_FREE char *reason = knobs_load(&knobs);
	for (size_t i = 0; !reason && i < knobs.count; i++)
		printf("%-48s %-4s  %s\n", knobs.items[i].name,
		       folder_of(knobs.items[i].is_of_node), knobs.items[i].description);
	knobs_free(&knobs);
	if (reason)
		log_error("cannot list the knobs: %s", reason);
	return !reason;
}

static const struct keyword modes[] = {
	{ "absolute_point", METRIC_ABSOLUTE_POINT },
	{ "point", METRIC_ABSOLUTE_POINT },
	{ "p", METRIC_ABSOLUTE_POINT },
	{ "absolute_last", METRIC_ABSOLUTE_LAST },
	{ "last", METRIC_ABSOLUTE_LAST },
	{ "l", METRIC_ABSOLUTE_LAST },
	{ "accumulated_start", METRIC_ACCUMULATED_START },
	{ "accumulated", METRIC_ACCUMULATED_START },
	{ 0 },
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

static const struct knob *find_knob(const knob_list *knobs, const char *name)
{
	array_for_each (knob, knobs)
		if (!strcasecmp(name, knob->name))
			return knob;
	return NULL;
}

static char *explain_unknown(const knob_list *knobs, const char *name)
{
	AUTO_ARRAY ARRAY(const char *) names = { 0 };
	array_for_each (knob, knobs)
		array_append(&names, knob->name);
	const char *nearest = nearest_name(name, names.items, names.count);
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
	AUTO_ARRAY id_list cpus = list_online_cpus();
	AUTO_ARRAY id_list seen = { 0 };
	char *reason = NULL;
	for (size_t i = 0; !reason && i < cpus.count; i++) {
		int number = knob->is_of_node ? cpu_package(cpus.items[i]) : cpus.items[i];
		if (id_list_has(&seen, number))
			continue;
		array_append(&seen, number);
		struct channel channel = { .knob = knob, .mode = mode, .number = number };
		reason = add_channel(adapt, channel, class);
	}
	return reason;
}

static char *add_request(struct adapt *adapt, const char *request)
{
	const char *mark = strchrnul(request, '#');
	AUTO_FREE char *word = *mark ? trimmed(mark + 1, strlen(mark + 1)) : xstrdup("point");
	const struct keyword *mode = keyword_find(modes, word);
	if (!mode)
		return xasprintf("unknown mode '%s'; choose point, last or accumulated", word);
	AUTO_FREE char *name = trimmed(request, (size_t)(mark - request));
	const struct knob *knob = find_knob(&adapt->knobs, name);
	return knob ? add_knob(adapt, knob, (enum metric_mode)mode->value)
		    : explain_unknown(&adapt->knobs, name);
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
	adapt->polling = polling_start(context, "x86_adapt knobs", run_options.readout_interval_ns);
	AUTO_FREE char *reason = knobs_load(&adapt->knobs);
	for (size_t i = 0; !reason && i < chosen_knobs.count; i++)
		reason = add_request(adapt, chosen_knobs.items[i]);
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
	return chosen_knobs.count;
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
