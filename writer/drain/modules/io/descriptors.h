/* Each process's table of descriptors, and the trace's handles for them. */
#pragma once

#include "base/string_set.h"
#include "writer/drain/core/state.h"

/** What duplicates of a descriptor share, also across fork. */
struct open_file {
	char *path;
	uint32_t file; /**< The path's id. */
	uint32_t references;
	int flags;
	int64_t offset;		    /**< NO_OFFSET if it is unknown, or the file has none. */
	bool has_folded_calls;	    /**< They move the offset unseen. */
	uint64_t folded_files_seen; /**< How many there were when that was last checked. */
};

struct descriptor {
	struct open_file *open;
	int fd;
	bool close_on_exec;
	uint32_t handle; /**< 0 until the trace needs one. */
	bool is_folded;	 /**< The call that has created it is. */
};

struct io_thread {
	bool has_folded_call; /**< The one whose end is next, when it created a descriptor. */
	int last_fd;	      /**< Of its last call. */
	char *named_path;     /**< Of its last call that had one. */
	int64_t copy_offset;  /**< In the file that its last copy writes to. */
};

struct io_process {
	struct hash_map descriptors; /**< By number. */
	struct hash_map inherited;   /**< What the parent had open at the fork, by number. */
	struct hash_map submitted;   /**< Asynchronous operations, by their control blocks. */
	char *working_folder;	     /**< For where it is too long for getcwd. May be NULL. */
};

struct io_run {
	uint32_t regions[IO_CALL_COUNT];
	uint64_t submissions;
	/** The paths that threads fold calls on. Past a limit, any may be one. */
	struct string_set folded_files;
	struct hash_map open_files; /**< The newest of each file, by its id. */
};

static inline struct descriptor *descriptor_find(const struct process *process, int fd)
{
	return hash_map_get_pointer(&process->io->descriptors, (uint64_t)fd, 0);
}

/** For a descriptor whose creation was not seen. Keeps the handle if it is known already. */
void descriptor_learn(struct thread *thread, const void *data);
/** For one that the call in progress has created. Both take a struct io_record. */
void descriptor_create(struct thread *thread, const void *data);
void descriptor_duplicate(struct thread *thread, uint64_t time, int old_fd, int new_fd,
			  bool close_on_exec);
/** Accepts a number that is not open. */
void descriptor_close(struct thread *thread, uint64_t time, int fd);
void descriptors_close_range(struct thread *thread, const struct io_record *record);
/** Defines a pre-created handle for a descriptor that has none. @return 0 while nothing is written.
 */
uint32_t descriptor_handle(struct thread *thread, struct descriptor *descriptor);

/** The child learns its descriptors anew, as it uses them. */
void io_inherit(struct process *child, const struct process *parent);
/** Closes what is to be closed on exec. */
void io_exec(struct process *process);
void io_forget_process(struct process *process);
