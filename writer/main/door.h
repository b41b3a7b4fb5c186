/* The sockets at which the program's threads introduce themselves. */
#pragma once

#include "base/procfs.h"
#include "collectors/bpf_io/syscall_io.h"
#include "collectors/perf/watcher.h"
#include "protocol/sockets.h"

struct door {
	struct watcher *watcher;
	struct syscall_io *syscall_io;
	int shm_fd;
	clockid_t clock;
	int first_pid;
	bool first_waits; /**< No launcher does. */

	int epoll_fd; /**< Readable when door_serve() is due. */
	id_list sockets[SESSION_SOCKET_COUNT];
	struct shm *shm;     /**< Its header only. */
	id_list connections; /**< Those whose hello has not come yet, oldest first. */
	size_t max_connections;
	uint64_t opened_at; /**< On CLOCK_BOOTTIME. */
	bool warned_of_release;
	char name[SESSION_NAME_SIZE];
};

/** Set the first group of fields before. @return false after printing an error. */
bool door_open(struct door *door);
/** From now on, programs that come run unrecorded. */
void door_close(struct door *door);
void door_serve(struct door *door);
