/* Finds the processes that have no I/O record, for a note in the summary. */
#pragma once

#include "base/procfs.h"

#define MAX_UNRECORDED_NAMES 8

/** What a process is running, from one exec to the next. */
struct image {
	bool has_io_source;
	bool began_with_exec; /**< Otherwise it may be a child on its way to one. */
	bool is_from_proc;    /**< No record of the kernel's has told of that exec. */
	bool has_code, has_loader, has_libc, has_library;
	bool may_be_starting; /**< The trace ends so soon that it may not have joined yet. */
	uint64_t exec_time;
};

struct unrecorded {
	uint64_t out_of_reach; /**< Those that have loaded the library, and never joined. */
	uint64_t count;	       /**< The others. */
	size_t name_count;
	bool has_more_names;
	char names[MAX_UNRECORDED_NAMES][TASK_NAME_SIZE];
};

void image_observe_mapping(struct image *image, const char *path);
void unrecorded_end_image(struct unrecorded *list, const struct image *image, const char *name);
/** @return NULL if there is nothing to say. The caller frees it. */
char *unrecorded_sentence(const struct unrecorded *list, const char *remedy);
