/* The sockets at which the program's threads register. */
#pragma once

#include "base/procfs.h"
#include "collectors/collection.h"
#include "protocol/sockets.h"
#include "writer/main/shm_mapping.h"

struct listener {
	const struct collector_context *context;
	struct collection *collection;
	const struct shm_mapping *shared;
	int epoll_fd; /**< Readable when listener_handle_input() is due. */
	id_list sockets[SESSION_SOCKET_COUNT];
	id_list connections; /**< Those whose request has not come yet, oldest first. */
	size_t max_connections;
	uint64_t opened_at; /**< On CLOCK_BOOTTIME. */
	bool warned_of_release;
	char name[SESSION_NAME_SIZE];
};

/** @return false after printing an error. */
bool listener_open(struct listener *listener, const struct collector_context *context,
		   struct collection *collection, const struct shm_mapping *shared);
/** From now on, programs that come run unrecorded. */
void listener_close(struct listener *listener);
void listener_handle_input(struct listener *listener);
