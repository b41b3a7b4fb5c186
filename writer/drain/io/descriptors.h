/* Each process's table of descriptors, and the trace's handles for them. */
#pragma once

#include "writer/drain/io/io.h"

/** What duplicates of a descriptor share, also across fork. */
struct open_file {
	char *path;
	uint32_t file; /**< The path's id. */
	uint32_t references;
	int flags;
	int64_t offset; /**< NO_OFFSET if it is unknown, or the file has none. */
};

struct descriptor {
	struct open_file *open;
	int fd;
	bool close_on_exec;
	uint32_t handle; /**< 0 until the trace needs one. */
};

static inline struct descriptor *descriptor_find(const struct process *process, int fd)
{
	return hash_map_get_pointer(&process->io.descriptors, (uint64_t)fd, 0);
}

/** For a descriptor whose creation was not seen. Keeps the handle if it is known already. */
void descriptor_learn(struct thread *thread, const struct io_record *record);
/** @param named_path What the call has named, for where the record has no path. May be NULL. */
void descriptor_create(struct thread *thread, const struct io_record *record,
		       const char *named_path);
void descriptor_duplicate(struct thread *thread, uint64_t time, int old_fd, int new_fd,
			  bool close_on_exec);
/** Accepts a number that is not open. */
void descriptor_close(struct thread *thread, uint64_t time, int fd);
void descriptors_close_range(struct thread *thread, const struct io_record *record);
/** Defines a pre-created handle for a descriptor that has none. @return 0 while muted. */
uint32_t descriptor_handle(struct thread *thread, struct descriptor *descriptor);
