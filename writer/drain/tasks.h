/* The life cycle of processes and threads. */
#pragma once

#include "protocol/observation.h"
#include "writer/drain/model.h"

/** Finds a thread, or begins it if nothing has told of it yet. */
struct thread *thread_get(struct model *model, int pid, int tid, uint64_t time);

static inline struct thread *thread_find(const struct model *model, int tid)
{
	return hash_map_get_pointer(&model->threads, (uint64_t)tid, 0);
}

static inline struct mapping mapping_of(const struct observation *seen)
{
	return (struct mapping){
		seen->mapping.start,  seen->mapping.size,  seen->mapping.file_offset,
		seen->mapping.device, seen->mapping.inode, (const char *)seen->data,
	};
}

#define model_for_each_thread(thread, model)                                                       \
	hash_map_for_each (entry, &(model)->threads)                                               \
		for (struct thread * (thread) = (void *)(uintptr_t)entry->value; (thread);         \
		     (thread) = NULL)

/** Gives the thread and its process their ids, and tells the spool of them. */
void thread_define(struct thread *thread);
/** Where the call that returns to @p address is. */
struct site process_call_site(struct process *process, uint64_t address, uint64_t time);

/** For every kind but samples, I/O, losses and notes. */
void tasks_observe(struct model *model, const struct observation *seen);
void tasks_end_all(struct model *model, uint64_t time);
