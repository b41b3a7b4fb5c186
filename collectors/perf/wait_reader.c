#include "collectors/perf/wait_reader.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/uio.h>

#include "base/procfs.h"

#define CALL_ARGUMENTS 6
#define LINE_SIZE 256
/** Of those that a thread polls, so many are searched for a socket. */
#define MOST_DESCRIPTORS 8

/* glibc's locks, in words of 32 bits from their futex. */
#define CONTENDED 2
#define MUTEX_OWNER 2
#define RWLOCK_OWNER_FROM_WRITERS 3
#define RWLOCK_OWNER_FROM_PHASE 4

struct call {
	int pid, tid;
	long number; /**< -1 outside a system call. */
	uint64_t arguments[CALL_ARGUMENTS];
};

/** @return How many bytes there were, up to the end of their mapping. */
static size_t read_memory(int tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec local = { bytes, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got > 0 ? (size_t)got : 0;
}

static enum wait_kind kind_of_descriptor(const struct call *call, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/task/%d/fd/%d", call->pid, call->tid, fd);
	char path[LINE_SIZE] = "";
	return readlink(link, path, sizeof(path) - 1) > 0 ? wait_kind_of_file(path) : WAIT_OTHER;
}

/** Frees the list. */
static enum wait_kind kind_of_polling(const struct call *call, id_list fds)
{
	enum wait_kind kind = WAIT_SLEEP;
	for (size_t i = 0; i < min_u64(fds.count, MOST_DESCRIPTORS) && kind != WAIT_NETWORK; i++)
		kind = kind_of_descriptor(call, fds.items[i]) == WAIT_NETWORK ? WAIT_NETWORK
									      : WAIT_PIPE;
	array_free(&fds);
	return kind;
}

static id_list list_polled(const struct call *call)
{
	struct pollfd polled[MOST_DESCRIPTORS];
	size_t size = min_u64(call->arguments[1], MOST_DESCRIPTORS) * sizeof(*polled);
	size = read_memory(call->tid, call->arguments[0], polled, size);
	id_list fds = { 0 };
	for (size_t i = 0; i < size / sizeof(*polled); i++)
		array_append(&fds, polled[i].fd);
	return fds;
}

static id_list list_selected(const struct call *call)
{
	id_list fds = { 0 };
	for (size_t argument = 1; argument <= 3; argument++) {
		fd_set set = { 0 };
		read_memory(call->tid, call->arguments[argument], &set, sizeof(set));
		for (int fd = 0; fd < (int)call->arguments[0] && fd < FD_SETSIZE; fd++)
			if (FD_ISSET(fd, &set))
				array_append(&fds, fd);
	}
	return fds;
}

static id_list list_watched(const struct call *call)
{
	int epoll_fd = (int)call->arguments[0];
	AUTO_FREE char *path =
		xasprintf("/proc/%d/task/%d/fdinfo/%d", call->pid, call->tid, epoll_fd);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	id_list fds = { 0 };
	for (char line[LINE_SIZE];
	     file && fds.count < MOST_DESCRIPTORS && fgets(line, sizeof(line), file);)
		if (starts_with(line, "tfd:"))
			array_append(&fds, (int)strtol(line + strlen("tfd:"), NULL, 10));
	/* Another thread may add some, so even an empty set makes no sleep. */
	array_append(&fds, epoll_fd);
	return fds;
}

static int find_holder(const struct call *call, int operation, uint32_t value)
{
	bool is_held = value == CONTENDED || value == CONTENDED + 1 || value & FUTEX_WAITERS ||
		       operation == FUTEX_LOCK_PI;
	int32_t words[RWLOCK_OWNER_FROM_PHASE + 1] = { 0 };
	if (is_held)
		read_memory(call->tid, call->arguments[0], words, sizeof(words));
	if (words[MUTEX_OWNER] || operation != FUTEX_WAIT_BITSET)
		return words[MUTEX_OWNER];
	return words[RWLOCK_OWNER_FROM_PHASE] ? words[RWLOCK_OWNER_FROM_PHASE]
					      : words[RWLOCK_OWNER_FROM_WRITERS];
}

static enum wait_kind describe_futex(const struct call *call, struct observation *wait)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
	uint32_t value = (uint32_t)call->arguments[2];
	/* A thread that ends clears the word with its id, and wakes it as a shared futex. */
	if (!(call->arguments[1] & FUTEX_PRIVATE_FLAG) && (int)value > CONTENDED + 1 &&
	    task_exists(call->pid, (int)value))
		return WAIT_JOIN;
	wait->wait.futex = call->arguments[0];
	wait->wait.holder = find_holder(call, operation, value);
	return call->arguments[3] ? WAIT_TIMED_FUTEX : WAIT_FUTEX;
}

static enum wait_kind describe_call(const struct call *call, struct observation *wait)
{
	switch (call->number) {
	case -1:
		return WAIT_PAGE_FAULT;
	case SYS_futex:
		return describe_futex(call, wait);
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return WAIT_SLEEP;
	case SYS_wait4:
	case SYS_waitid:
	case SYS_clone:
	case SYS_clone3:
		return WAIT_CHILD;
	case SYS_read:
	case SYS_readv:
	case SYS_write:
	case SYS_writev:
	case SYS_sendfile:
	case SYS_splice:
		return kind_of_descriptor(call, (int)call->arguments[0]);
	case SYS_pread64:
	case SYS_pwrite64:
	case SYS_preadv:
	case SYS_pwritev:
	case SYS_openat:
	case SYS_close:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_getdents64:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_msync:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_io_getevents:
		return WAIT_FILE;
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
		return WAIT_NETWORK;
#ifdef SYS_vfork /* Newer processors have only the successors of these. */
	case SYS_vfork:
		return WAIT_CHILD;
	case SYS_poll:
		return kind_of_polling(call, list_polled(call));
	case SYS_select:
		return kind_of_polling(call, list_selected(call));
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return kind_of_polling(call, list_watched(call));
	case SYS_ppoll:
		return kind_of_polling(call, list_polled(call));
	case SYS_pselect6:
		return kind_of_polling(call, list_selected(call));
	default:
		return WAIT_OTHER;
	}
}

/** The line is "running", "-1 SP PC", or "NUMBER ARGUMENTS... SP PC". */
static bool parse_line(const char *line, struct call *call, struct observation *wait)
{
	char *rest;
	call->number = strtol(line, &rest, 10);
	for (size_t i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	wait->wait.sp = strtoull(rest, &rest, 16);
	wait->wait.pc = strtoull(rest, &rest, 16);
	return wait->wait.pc;
}

int wait_read(struct observation *wait, const struct trace_clock *clock, void *stack,
	      size_t capacity)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/syscall", wait->pid, wait->tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[LINE_SIZE] = "", later[LINE_SIZE] = "";
	if (fd < 0 || pread(fd, line, sizeof(line) - 1, 0) < 0)
		return errno;
	wait->time = trace_time(clock);
	struct call call = { .pid = wait->pid, .tid = wait->tid };
	if (!parse_line(line, &call, wait))
		return EAGAIN;
	wait->wait.stack_size = (uint32_t)read_memory(wait->tid, wait->wait.sp, stack, capacity);
	/* Had the thread moved on, the copy would mix two stacks. */
	if (pread(fd, later, sizeof(later) - 1, 0) < 0 || strcmp(line, later) != 0)
		return EAGAIN;
	wait->wait.kind = (uint8_t)describe_call(&call, wait);
	return 0;
}
