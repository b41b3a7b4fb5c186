#include "launcher/writer.h"

#include <linux/perf_event.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/syscall.h"
#include "launcher/child.h"

static char **prepend(const char *first, char **arguments)
{
	size_t count = 0;
	while (arguments[count])
		count++;
	char **all = xcalloc(count + 2, sizeof(*all));
	all[0] = (char *)first;
	memcpy(all + 1, arguments, count * sizeof(*all));
	return all;
}

void writer_exec(const char *path, char **arguments)
{
	/* What the user preloads is meant for the program. */
	unsetenv("LD_PRELOAD");
	execv(path, prepend(path, arguments));
	log_error("cannot run %s: %m; build or install lo2s again", path);
	_exit(EXIT_TRACER_ERROR);
}

struct child writer_fork(const char *path, pid_t program, char **arguments)
{
	struct child writer = child_fork();
	if (writer.pid)
		return writer;
	descriptors_keep_only(writer.socket);
	arguments = prepend(xasprintf("%d", program), arguments);
	writer_exec(path, prepend(WRITER_LAUNCHED, arguments));
}

/** The first event on an idle machine waits for the kernel; this waits while the writer loads. */
static void wake_perf(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER0,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1 };
	long fd = sys(perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	sys(close, fd);
}

bool writer_await_ready(struct child *writer, struct writer_ready *ret)
{
	wake_perf();
	if (child_receive(writer, ret, sizeof(*ret)))
		return true;
	close(writer->socket);
	child_wait(writer);
	if (WIFSIGNALED(writer->wait_status))
		log_error("lo2s-writer ended by signal %d (%s) before the program was started; run "
			  "again with -v to see how far it gets",
			  WTERMSIG(writer->wait_status), strsignal(WTERMSIG(writer->wait_status)));
	return false;
}
