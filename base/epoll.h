#pragma once

#include <sys/epoll.h>

#include "base/util.h"

/** The events carry @p fd. Closing it undoes this. @return false with errno set. */
static inline bool epoll_watch(int epoll_fd, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/** Takes the pending events of an edge-triggered set, for a caller that reads all it watches. */
static inline void epoll_clear(int epoll_fd)
{
	struct epoll_event events[64];
	while (epoll_wait(epoll_fd, events, COUNT_OF(events), 0) == COUNT_OF(events))
		continue;
}
