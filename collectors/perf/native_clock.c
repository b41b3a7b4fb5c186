#include "collectors/perf/native_clock.h"

#include <sys/prctl.h>

#include "base/procfs.h"
#include "collectors/events/buffer.h"
#include "collectors/events/open.h"

static struct perf_buffer buffer;
static char thread_name[TASK_NAME_SIZE];

int native_clock_open(void)
{
	if (buffer.header)
		return 0;
	struct perf_event_attr attr = perf_dummy_event();
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.comm = attr.sample_id_all = 1;
	/* The mapping keeps the event alive. Being unwritable, it is never full. */
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1);
	if (fd < 0)
		return -fd;
	if (!perf_buffer_map(&buffer, fd, 1, false))
		return errno;
	prctl(PR_GET_NAME, thread_name);
	return native_clock_read() ? 0 : ENODATA;
}

uint64_t native_clock_read(void)
{
	/* Setting the name that it has already makes a record, whose last word is the time. */
	prctl(PR_SET_NAME, thread_name);
	uint64_t head = __atomic_load_n(&buffer.header->data_head, __ATOMIC_ACQUIRE), time;
	size_t page = (size_t)getpagesize();
	memcpy(&time, (char *)buffer.header + page + (head - sizeof(time)) % page, sizeof(time));
	return time;
}
