/* The ranks that a job's folder holds, and those that it lacks. */
#pragma once

#include "base/procfs.h"

struct rank {
	char *folder;
	int number;
	int job_size; /**< 0 where the launcher has not told it. */
};

typedef ARRAY(struct rank) rank_list;

/** In rising order. */
rank_list ranks_read(const char *unmerged_folder);
void ranks_free(rank_list *ranks);

/** @param chosen The job's --ranks, or NULL. */
id_list ranks_missing(const rank_list *ranks, const char *chosen);

/** Like "rank 3" or "ranks 0-2,5". The caller frees it. @param numbers In rising order. */
char *ranks_text(const id_list *numbers);
