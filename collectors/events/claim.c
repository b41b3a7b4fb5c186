#include "collectors/events/claim.h"

#include <fcntl.h>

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
