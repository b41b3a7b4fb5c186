/* Tells the writer what each descriptor is, once. */
#pragma once

#include "preload/runtime/state.h"

void descriptor_describe(int fd);
void descriptor_set_known(int fd, bool known);
/** The writer learns of the copy from the record of the call. */
void descriptor_duplicated(int fd, int copy);
/** Tells the writer that the call in progress has created it. */
void descriptor_created(enum io_call name, int fd, int flags);

static inline bool descriptor_is_known(int fd)
{
	const struct process_state *process = library.process;
	unsigned index = (unsigned)fd;
	return index < KNOWN_FD_LIMIT &&
	       process->fd_invalidations == process->fd_invalidations_seen &&
	       self.tls_sharing == TLS_PRIVATE && process->known_fds[index / 64] >> index % 64 & 1;
}

/** Call it before a record names @p fd, which may have come from anywhere. */
static inline void descriptor_make_known(int fd)
{
	if (unlikely(!descriptor_is_known(fd)))
		descriptor_describe(fd);
}

/** A hash of the name that the writer knows it by, or 0. */
static inline uint64_t descriptor_name(int fd)
{
	return (unsigned)fd < NAMED_FD_LIMIT && descriptor_is_known(fd)
		       ? library.process->file_names[fd]
		       : 0;
}
