#include "collectors/events/event.h"

#include <fcntl.h>

void event_deinit(struct event *event)
{
	array_for_each (encoding, &event->encodings) {
		free(encoding->pmu);
		array_free(&encoding->cpus);
	}
	array_free(&event->encodings);
	free(event->name);
	free(event->unit);
	*event = (struct event){ 0 };
}

void event_apply(const struct event *event, size_t encoding, struct perf_event_attr *attr)
{
	const struct event_encoding *chosen = &event->encodings.items[encoding];
	attr->type = chosen->type;
	attr->config = chosen->config;
	attr->config1 = chosen->config1;
	attr->config2 = chosen->config2;
	attr->precise_ip = event->precision & MAX_PRECISION;
	if (event->has_levels) {
		attr->exclude_user = !event->user;
		attr->exclude_kernel = !event->kernel;
		attr->exclude_hv = !event->hypervisor;
	}
}

/** One descriptor for both uses, as a lock is invisible through the descriptor that holds it. */
static int folder(void)
{
	static int fd = -1;
	if (fd < 0)
		fd = open(PMU_FOLDER, O_RDONLY | O_CLOEXEC);
	return fd;
}

static bool takes_counter(const struct event_encoding *encoding)
{
	static const char *const in_software[] = { "software", "tracepoint", "breakpoint",
						   "kprobe",   "uprobe",     "msr" };
	if (!encoding->pmu)
		return encoding->type != PERF_TYPE_SOFTWARE &&
		       encoding->type != PERF_TYPE_TRACEPOINT &&
		       encoding->type != PERF_TYPE_BREAKPOINT;
	for (size_t i = 0; i < COUNT_OF(in_software); i++)
		if (!strcmp(encoding->pmu, in_software[i]))
			return false;
	return true;
}

bool event_takes_counter(const struct event *event)
{
	array_for_each (encoding, &event->encodings)
		if (takes_counter(encoding))
			return true;
	return false;
}

void pmu_claim_for(const struct event *event)
{
	if (event_takes_counter(event))
		fcntl(folder(), F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
}

bool pmu_is_claimed_by_another(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	return !fcntl(folder(), F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}
