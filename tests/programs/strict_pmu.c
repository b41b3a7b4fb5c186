/*
 * Runs a command on a kernel whose two kinds of page fault have the rules of hardware events.
 * PERF_COUNT_SW_PAGE_FAULTS takes only the monotonic clocks, and with a precision it excludes
 * nothing, like AMD's IBS. PERF_COUNT_SW_PAGE_FAULTS_MIN cannot lead, like Intel's topdown events.
 */
// build: -D_GNU_SOURCE
#include "work.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

static int is_refused(const struct perf_event_attr *attr, int leader)
{
	if (attr->type != PERF_TYPE_SOFTWARE)
		return 0;
	if (attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		return leader < 0;
	if (attr->config != PERF_COUNT_SW_PAGE_FAULTS)
		return 0;
	if (attr->precise_ip && (attr->exclude_hv || attr->exclude_kernel))
		return 1;
	return attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
	       attr->clockid != CLOCK_MONOTONIC_RAW;
}

static void *answer(void *argument)
{
	int listener = *(int *)argument;
	for (;;) {
		struct seccomp_notif call = { 0 };
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		struct perf_event_attr attr = { 0 };
		struct iovec here = { &attr, PERF_ATTR_SIZE_VER5 };
		struct iovec there = { (void *)call.data.args[0], PERF_ATTR_SIZE_VER5 };
		process_vm_readv((pid_t)call.pid, &here, 1, &there, 1, 0);
		struct seccomp_notif_resp reply = { .id = call.id };
		if (is_refused(&attr, (int)call.data.args[3]))
			reply.error = -EINVAL;
		else
			reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };
	REQUIRE(argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	static int listener;
	listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	REQUIRE(listener >= 0);
	pid_t child = fork();
	if (!child) {
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	pthread_t thread;
	REQUIRE(!pthread_create(&thread, NULL, answer, &listener));
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}
