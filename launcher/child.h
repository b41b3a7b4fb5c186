/* A process that lo2s-run has forked, and the socket to it. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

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
