/* Each process's table of descriptors, and the trace's handles for them. */
#pragma once

#include "writer/drain/model.h"

struct descriptor {
	char *path;
	int fd, flags;
	int64_t offset;	 /**< NO_OFFSET if it is unknown, or the file has none. */
	uint32_t handle; /**< 0 until the trace needs one. */
};

static inline struct descriptor *descriptor_find(const struct process *process, int fd)
{
	return table_get_pointer(&process->descriptors, (uint64_t)fd, 0);
}

/** For a descriptor whose opening was not seen. Keeps the handle if it is known already. */
void descriptor_learn(struct thread *thread, uint64_t time, int fd, const char *path, int flags,
		      int64_t offset);
void descriptor_open(struct thread *thread, uint64_t time, int fd, const char *path, int flags);
/** Accepts a number that is not open. */
void descriptor_close(struct thread *thread, uint64_t time, int fd);
/** Defines a pre-created handle for a descriptor that has none. @return 0 while muted. */
uint32_t descriptor_handle(struct thread *thread, struct descriptor *descriptor);
void descriptors_forget_all(struct process *process);
