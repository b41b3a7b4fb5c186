/* A process that lo2s-run has forked, the socket to it, and the descriptors that it keeps. */
#pragma once

#include <sys/types.h>

#include "base/log.h"
#include "base/util.h"
#include "protocol/launch.h"

/** For an error of lo2s-run itself, before the program has started. */
#define exit_with_error(...) (log_error(__VA_ARGS__), _exit(EXIT_TRACER_ERROR))

struct child {
	pid_t pid; /**< 0 in the child itself. */
	int socket;
	bool stopped, ended;
	int wait_status;   /**< Once it has ended. */
	uint64_t cpu_time; /**< Likewise, where supervise() has seen that. */
};

/** Like fork(), leaving each side with its end of a socket. Exits if that fails. */
struct child child_fork(void);

/** Does nothing once the child has been reaped, as its number may belong to another by then. */
void child_signal(const struct child *child, int number);

/** Waits for a message, and continues a child that is stopped. @return false if it has ended. */
bool child_receive(const struct child *child, void *ret, size_t size);

void child_wait(struct child *child);

#define KEPT_SOCKET_FD WRITER_CONTROL_FD

/** Fills closed standard descriptors until the next exec, so that none of ours lands there. */
void descriptors_fill_standard(void);

/**
 * Closes all but standard error and @p socket, so that a pipe ends when the program closes it.
 * Standard input and output become /dev/null, and the socket moves to KEPT_SOCKET_FD. All four then
 * stay open across exec.
 */
void descriptors_keep_only(int socket);
