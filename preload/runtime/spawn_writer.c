/* These calls come before any seccomp filter of the program's, which need not allow them. */
#undef LIST_SYSTEM_CALLS

#include "preload/runtime/spawn_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "preload/runtime/log.h"
#include "preload/runtime/objects.h"
#include "preload/runtime/str.h"
#include "preload/runtime/writer.h"
#include "protocol/sockets.h"

#define UNRECORDED "the program runs unrecorded: "

/** A fork without handlers. With @p exit_signal 0, only a wait with __WALL sees the child. */
static long plain_fork(int exit_signal)
{
	long pid = sys(clone, exit_signal);
	if (pid < 0)
		print_error(UNRECORDED "cannot start the writer", (int)-pid);
	return pid;
}

static void find_writer_path(char path[static PATH_MAX])
{
	struct object ours;
	object_find((const void *)spawn_writer, &ours);
	/* The library may have been reached through a symbolic link from another folder. */
	long fd = sys(openat, AT_FDCWD, ours.path, O_PATH | O_CLOEXEC);
	char link[32];
	append_number(stpcpy(link, "/proc/self/fd/"), (uint64_t)fd);
	long length = fd < 0 ? fd : sys(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
	if (length < 0)
		length = str_append(path, path + PATH_MAX, ours.path) - path;
	while (length > 0 && path[length - 1] != '/')
		length--;
	str_append(path + length, path + PATH_MAX, "../" WRITER_PATH);
}

static _Noreturn void become_writer(int control, long program)
{
	static char path[PATH_MAX];
	find_writer_path(path);
	if (control == WRITER_CONTROL_FD)
		sys(fcntl, control, F_SETFD, 0);
	else
		sys(dup3, control, WRITER_CONTROL_FD, 0);

	char **kept = environ;
	for (char **entry = environ; entry && *entry; entry++) {
		if (!str_skip_prefix(*entry, "LD_PRELOAD="))
			*kept++ = *entry;
	}
	if (kept)
		*kept = NULL;
	char pid[24];
	append_number(pid, (uint64_t)program);
	char *arguments[] = { path, WRITER_PRELOADED, pid, NULL };
	long error = -sys(execve, path, arguments, environ);
	print_error(UNRECORDED "cannot start " WRITER_PATH
			       "; keep bin/ beside the library's folder",
		    (int)error);
	exit_group(EXIT_TRACER_ERROR);
}

/** A writer that exits has said why. One that is stopped would keep the program from starting. */
static void await_writer_ready(long writer, int control)
{
	struct pollfd answer = { .fd = control, .events = POLLIN };
	for (;;) {
		struct timespec slice = timespec_from_ns(WAIT_SLICE_NS);
		if (sys(ppoll, &answer, 1, &slice) != 0)
			break;
		sys(kill, writer, SIGCONT);
	}
	bool has_ended = sys(recvfrom, control, &(char){ 0 }, 1, MSG_PEEK) == 0;
	int status = 0;
	if (has_ended)
		sys(wait4, writer, &status, __WALL);
	if (WIFSIGNALED(status))
		print_error(UNRECORDED "lo2s-writer was killed as it started", 0);
}

/**
 * The middle of a double fork. The writer becomes an orphan, which the program never waits for.
 * The first process of a PID namespace would adopt it, so there this process stays as its parent.
 */
static _Noreturn void run_intermediate(const int control[static 2], long program)
{
	sys(setsid);
	long writer = plain_fork(SIGCHLD);
	if (writer == 0)
		become_writer(control[1], program);
	sys(close, control[1]);
	if (writer > 0)
		await_writer_ready(writer, control[0]);
	if (writer > 0 && program == 1) {
		close_descriptors_from(0);
		sys(wait4, writer, NULL, 0, NULL);
	}
	exit_group(0);
}

bool spawn_writer(struct writer_ready *ret)
{
	int control[2] = { -1, -1 };
	long result = sys(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control);
	if (result < 0) {
		print_error(UNRECORDED "cannot create a socket", (int)-result);
		return false;
	}
	int subreaper = 0;
	sys(prctl, PR_GET_CHILD_SUBREAPER, &subreaper);
	if (subreaper)
		sys(prctl, PR_SET_CHILD_SUBREAPER, 0);
	long program = sys(getpid);
	long intermediate = plain_fork(0);
	if (intermediate == 0)
		run_intermediate(control, program);
	sys(close, control[1]);
	if (intermediate > 0 && program != 1)
		sys(wait4, intermediate, NULL, __WCLONE, NULL);
	if (subreaper)
		sys(prctl, PR_SET_CHILD_SUBREAPER, 1);

	do
		result = sys(read, control[0], ret, sizeof(*ret));
	while (result == -EINTR);
	sys(close, control[0]);
	ret->session[sizeof(ret->session) - 1] = '\0';
	return result == sizeof(*ret);
}
