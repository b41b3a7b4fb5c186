/* I/O's share of the drain's model. All zeros is the state before any record. */
#pragma once

#include "base/hash_map.h"
#include "protocol/records.h"

struct io_thread {
	char *named_path;    /**< Of its last call that had one. */
	int64_t copy_offset; /**< In the file that its last copy writes to. */
};

struct io_process {
	struct hash_map descriptors; /**< By number. */
	struct hash_map inherited;   /**< What the parent had open at the fork, by number. */
	struct hash_map submitted;   /**< Asynchronous operations, by their control blocks. */
	char *working_folder;	     /**< For where it is too long for getcwd. May be NULL. */
};

struct io_model {
	uint32_t regions[IO_CALL_COUNT];
	uint32_t handle_count;
	uint64_t submissions;
	struct hash_map open_files; /**< The newest of each file, by its id. */
};
